#include "traces/formats/chakra/group_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "models/base/text.h"
#include "traces/io/json.h"

namespace inflight::chakra {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnnamed = "unnamed";

/// Also under "4" for "4.0", as a generator that kept its names in a float writes it.
const GroupTable::value_type* look_up(const GroupTable& table, const std::string& name) {
  auto found = table.find(name);
  if (found == table.end() && name.size() > 2 && name.compare(name.size() - 2, 2, ".0") == 0) {
    found = table.find(name.substr(0, name.size() - 2));
  }
  return found == table.end() ? nullptr : &*found;
}

GroupFinder::Found found_in(const GroupTable::value_type& entry, std::string_view note = {}) {
  return {{entry.first, entry.second}, {}, note};
}

}  // namespace

std::vector<std::string> group_files_beside(const std::string& prefix) {
  std::error_code error;
  const std::string own = prefix + std::string(kGroupFileSuffix);
  if (fs::exists(own, error)) return {own};
  const fs::path folder = fs::path(prefix).parent_path();
  std::vector<std::string> files;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    // OTHER.groups.json belongs to another trace.
    if (lower_case(path.extension().string()) == ".json" && path.stem().extension() != ".groups" &&
        entry->is_regular_file(ignored) && starts_like_group_file(InputFile(path).chunk())) {
      files.push_back(path.string());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

FileName parse_file_name(const std::string& path) {
  const std::size_t end = lower_case(path).rfind(".et");
  if (end == std::string::npos || end == 0 || path.find('/', end) != std::string::npos)
    return {path};
  const std::size_t dot = path.rfind('.', end - 1);
  if (dot == std::string::npos) return {path};
  const std::int64_t rank = parse_integer(path.substr(dot + 1, end - dot - 1)).value_or(kNone);
  if (rank < 0 || rank >= kMaxRanks) return {path};
  return {path.substr(0, dot), static_cast<int>(rank)};
}

GroupFinder::GroupFinder(const TraceOptions& options, AssumptionLog& assumptions)
    : options_(options), assumptions_(assumptions) {
  if (options.groups) table_ = read_group_file(*options.groups);
}

GroupFinder::Found GroupFinder::find(const NodeFile& file, const Communication& call,
                                     CollectiveKind kind) {
  return call.group.empty() ? find_unnamed(file, call, kind) : find_named(file, call.group);
}

GroupFinder::Found GroupFinder::find_named(const NodeFile& file, const std::string& name) {
  const auto* recorded = look_up(file.groups, name);
  if (recorded != nullptr && !options_.groups) return found_in(*recorded);
  if (!table_) look_beside(file);
  if (const auto* listed = look_up(*table_, name)) {
    is_used_ = true;
    return found_in(*listed);
  }
  if (recorded != nullptr) return found_in(*recorded);
  if (!candidates_.empty()) {
    return {
        {name, {}},
        fmt::format("its groups may be in any of {}; choose one with --groups", join(candidates_)),
        {}};
  }
  if (name == "0" || name == "0.0")
    return {{"0", {}}, {}, "the group '0' is not listed, and has all ranks"};
  return {{name, {}},
          fmt::format("nothing lists the ranks of group '{0}'; give them with --groups FILE, like "
                      "{{\"{0}\": [0, 1]}}",
                      name),
          {}};
}

GroupFinder::Found GroupFinder::find_unnamed(const NodeFile& file, const Communication& call,
                                             CollectiveKind kind) {
  const std::string by_dimensions = fmt::format("{}:dims={}", kUnnamed, call.dimensions);
  if (options_.groups) {
    const int rank = parse_file_name(file.path).rank;
    for (const std::string& key :
         {fmt::format("{}:{}", kUnnamed, call.size.value_or(0)), by_dimensions,
          fmt::format("{}:{}", kUnnamed, name_of(kind)), std::string(kUnnamed)}) {
      bool is_listed = false;
      for (auto entry = table_->lower_bound(key);
           entry != table_->end() && starts_with(entry->first, key); ++entry) {
        if (entry->first != key && entry->first[key.size()] != '/') continue;
        is_listed = is_used_ = true;
        if (member_index(entry->second, rank) != kNone) return found_in(*entry);
      }
      if (!is_listed) continue;
      throw InputError(fmt::format(
          "{}: no group '{}' holds the rank of {}; add one, and name the files PREFIX.RANK.et",
          *options_.groups, key, file.path));
    }
  }
  if (call.dimensions.empty()) {
    return {{},
            {},
            "a collective's group is not recorded, and has all ranks (--groups can name others)"};
  }
  return {
      {},
      fmt::format("a collective spans only some dimensions of a simulator's topology; list "
                  "their ranks with --groups FILE, like {{\"{0}/a\": [0, 1], \"{0}/b\": [2, 3]}}",
                  by_dimensions),
      {}};
}

void GroupFinder::look_beside(const NodeFile& file) {
  table_.emplace();
  std::vector<std::string> files = group_files_beside(parse_file_name(file.path).prefix);
  if (files.size() != 1) {
    candidates_ = std::move(files);
    return;
  }
  table_ = read_group_file(files.front());
  if (file.is_ours) return;
  assumptions_.note(fmt::format("the groups are those of {}, which lies beside the trace",
                                fs::path(files.front()).filename().string()));
}

int GroupFinder::ranks_covered() const {
  int count = 0;
  if (!is_used_ || !table_) return count;
  for (const auto& [name, ranks] : *table_) {
    count = std::max(count, *std::max_element(ranks.begin(), ranks.end()) + 1);
  }
  return count;
}

void GroupFinder::require_use() const {
  if (!options_.groups || is_used_) return;
  throw InputError(fmt::format(
      "{}: lists no group that the trace names; use its pg_name values, or '{}' for collectives "
      "that have none",
      *options_.groups, kUnnamed));
}

}  // namespace inflight::chakra
