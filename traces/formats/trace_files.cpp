#include "traces/formats/trace_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/chakra/group_finder.h"
#include "traces/formats/group_file.h"
#include "traces/formats/trace_folder.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSkippedJsonNote =
    "a JSON file in the folder is not a trace and was skipped";

std::string lower_name(const std::string& path) {
  return lower_case(fs::path(path).filename().string());
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const TraceFormat& format : trace_formats()) names.emplace_back(format.name);
  return names;
}

std::string why_unknown(const InputFile& file) {
  if (trim(file.chunk()).empty()) return file.path() + ": is empty; capture or copy it again";
  return fmt::format("{}: does not start like a trace of any known format ({}); give one of those",
                     file.path(), join(format_names()));
}

using FilesByFormat = std::map<const TraceFormat*, std::vector<std::string>>;

/// Where each format has subfolders of its own, the job was captured in several ways. The
/// profiler's is the only one of those with times. Null otherwise.
const TraceFormat* format_with_times(const FilesByFormat& by_format) {
  const TraceFormat* profiler = nullptr;
  std::map<fs::path, const TraceFormat*> folders;
  for (const auto& [format, names] : by_format) {
    for (const std::string& name : names) {
      if (folders.try_emplace(fs::path(name).parent_path(), format).first->second != format)
        return nullptr;
    }
    if (format->name == "kineto" && names.size() > 1) profiler = format;
  }
  return profiler;
}

/// A job's output under NCCL_DEBUG=INFO has no calls, and is no rival to a trace beside it.
void drop_logs_without_calls(FilesByFormat& by_format) {
  const auto logs =
      find_if(by_format, [](const auto& entry) { return entry.first->name == "nccl_log"; });
  if (logs != by_format.end() && by_format.size() > 1 && none_of(logs->second, nccl::logs_calls))
    by_format.erase(logs);
}

/// Keeps the files of the format that the folder is read as, and returns that.
const TraceFormat& choose_among(const std::string& path, std::vector<std::string>& files,
                                const TraceFormat* wanted, AssumptionLog& assumptions) {
  FilesByFormat by_format;
  for (const std::string& name : files) {
    const InputFile file(name);
    if (starts_like_group_file(file.chunk())) continue;
    const TraceFormat* format = format_of(file);
    if (format != nullptr) {
      by_format[format].push_back(name);
    } else if (named_like_json(name)) {
      const std::string_view first = trim(file.chunk()).substr(0, 1);
      if (first != "{" && first != "[") throw InputError(why_unknown(file));
      assumptions.note(kSkippedJsonNote);
    }
  }
  if (wanted == nullptr) {
    drop_logs_without_calls(by_format);
    wanted = format_with_times(by_format);
  }
  if (wanted == nullptr && !by_format.empty()) {
    // A launcher's log or a list of groups may lie beside the files of the ranks.
    wanted = max_by(by_format, [](const auto& each) { return each.second.size(); })->first;
  }
  if (by_format.count(wanted) == 0) {
    throw InputError(fmt::format("{}: the folder holds no trace in {}", path,
                                 wanted != nullptr ? fmt::format("the format {}", wanted->name)
                                                   : "any known format: " + join(format_names())));
  }
  for (const auto& [format, names] : by_format) {
    if (format == wanted) continue;
    assumptions.note(fmt::format("a file of the format {} was skipped, which --format would choose",
                                 format->name),
                     static_cast<std::int64_t>(names.size()));
  }
  files = std::move(by_format[wanted]);
  if (wanted->is_one_file && files.size() > 1) {
    throw InputError(fmt::format("{}: holds {} whole workloads; give one of them, such as {}", path,
                                 files.size(), files.front()));
  }
  return *wanted;
}

void require_use_of(const TraceOptions& options, const TraceFormat& format,
                    const std::string& path) {
  const auto require = [&](bool is_given, TraceFormat::Option option, std::string_view flag) {
    if (!is_given || (format.options & option) != 0) return;
    throw InputError(fmt::format("{}: {} does not apply to the format {}; leave it out", path, flag,
                                 format.name));
  };
  require(options.steps.has_value(), TraceFormat::kSteps, "--steps");
  require(options.groups.has_value(), TraceFormat::kGroups, "--groups");
  require(options.type.has_value(), TraceFormat::kType, "--dtype");
  require(options.size_scale.has_value(), TraceFormat::kSizeScale, "--size-scale");
  require(options.time_unit.has_value(), TraceFormat::kTimeUnit, "--time-unit");
}

/// The number that starts at `position`, unless it is too long for a rank.
int number_at(std::string_view name, std::size_t position) {
  const std::string_view rest = name.substr(std::min(position, name.size()));
  const std::string digits(rest.substr(0, rest.find_first_not_of(kDigits)));
  return digits.empty() || digits.size() > 6 ? kNone : std::stoi(digits);
}

/// "rank3", "worker_3" or, only among several files, a number at the end: "trace_3.json".
int rank_in_name(const std::string& path, bool one_of_several) {
  const std::string name = lower_name(path);
  for (const std::string_view word : {"rank", "worker"}) {
    const std::size_t found = name.rfind(word);
    if (found == std::string::npos) continue;
    const int rank = number_at(name, name.find_first_not_of("-_. ", found + word.size()));
    if (rank != kNone) return rank;
  }
  // "name.3.et" is rank 3 even alone.
  one_of_several = one_of_several || contains(name, ".et");
  const std::size_t last_digit = name.find_last_of(kDigits);
  if (!one_of_several || last_digit == std::string::npos) return kNone;
  return number_at(name, name.find_last_not_of(kDigits, last_digit) + 1);
}

/// Where each rank has a folder of its own, the nearest folder whose name tells the files apart.
bool take_ranks_from_folders(std::vector<RankTrace>& ranks) {
  std::vector<fs::path> folders;
  folders.reserve(ranks.size());
  for (const RankTrace& rank : ranks) folders.push_back(fs::path(rank.summary.file).parent_path());
  while (folders.front().has_relative_path()) {
    std::vector<int> numbers;
    for (fs::path& folder : folders) {
      numbers.push_back(rank_in_name(folder.string(), true));
      folder = folder.parent_path();
    }
    const std::set<int> distinct(numbers.begin(), numbers.end());
    if (distinct.size() < ranks.size() || distinct.count(kNone) > 0) continue;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      if (ranks[index].summary.rank == kNone) ranks[index].summary.rank = numbers[index];
    }
    return true;
  }
  return false;
}

/// Whether several files' own names fail to give each a rank of its own.
bool names_are_ambiguous(const std::vector<RankTrace>& ranks) {
  std::set<int> numbers;
  for (const RankTrace& rank : ranks) numbers.insert(rank_in_name(rank.summary.file, true));
  return ranks.size() > 1 && (numbers.size() < ranks.size() || numbers.count(kNone) > 0);
}

double size_on_disk(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : static_cast<double>(size);
}

}  // namespace

void number_ranks(std::vector<RankTrace>& ranks, AssumptionLog& assumptions) {
  const auto unnumbered =
      count_if(ranks, [](const RankTrace& rank) { return rank.summary.rank == kNone; });
  if (unnumbered > 0 && names_are_ambiguous(ranks) && take_ranks_from_folders(ranks)) {
    assumptions.note("a file that does not record its rank has the rank in its folder's name",
                     unnumbered);
  }
  for (RankTrace& rank : ranks) {
    RankSummary& summary = rank.summary;
    if (summary.rank != kNone) continue;
    summary.rank = rank_in_name(summary.file, ranks.size() > 1);
    if (summary.rank != kNone) {
      assumptions.note("a file that does not record its rank has the rank in its name");
    } else if (ranks.size() == 1) {
      summary.rank = 0;
      assumptions.note("a file that does not record its rank is rank 0");
    } else {
      throw InputError(
          fmt::format("{}: neither its content nor its name gives its rank; name it like "
                      "rank3.json",
                      summary.file));
    }
  }
  stable_sort_by(ranks, [](const RankTrace& each) { return each.summary.rank; });
  for (std::size_t index = 1; index < ranks.size(); ++index) {
    const RankSummary& before = ranks[index - 1].summary;
    if (before.rank == ranks[index].summary.rank) {
      throw InputError(
          fmt::format("{} and {} are both rank {}; keep one capture of each rank in the folder, or "
                      "give the subfolder of one capture",
                      before.file, ranks[index].summary.file, before.rank));
    }
  }
}

std::vector<std::string> files_of_trace(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return list_trace_folder(path);
  std::vector<std::string> files =
      fs::exists(path, error) ? std::vector{path} : list_chakra_prefix(path);
  if (files.empty()) return {path};
  const std::vector<std::string> groups =
      chakra::group_files_beside(chakra::parse_file_name(files.front()).prefix);
  files.insert(files.end(), groups.begin(), groups.end());
  return files;
}

TraceFiles read_trace_files(const std::string& path, const TraceOptions& options,
                            AssumptionLog& assumptions) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  std::vector<std::string> files;
  if (is_folder || !fs::exists(path, error))
    files = is_folder ? list_trace_folder(path) : list_chakra_prefix(path);
  const TraceFormat* format =
      options.format ? &trace_formats()[choose("trace format", *options.format, format_names())]
                     : nullptr;
  if (is_folder || !files.empty()) {
    format = &choose_among(path, files, format, assumptions);
  } else {
    files = {path};
  }

  double total = 0;
  for (const std::string& file : files) total += size_on_disk(file);
  double done = 0;
  const auto report = [&](std::int64_t bytes) {
    if (options.on_progress && total > 0)
      options.on_progress(std::min((done + static_cast<double>(bytes)) / total, 1.0));
  };

  std::unique_ptr<TraceReader> reader;
  std::size_t disowned = 0;
  for (const std::string& name : files) {
    // A lone file is opened only once, so it may be a pipe.
    InputFile file(name, report);
    if (!reader) {
      if (format == nullptr) format = format_of(file);
      if (format == nullptr) throw InputError(why_unknown(file));
      require_use_of(options, *format, path);
      reader = format->make_reader(options, assumptions);
    }
    try {
      reader->read(file);
    } catch (const std::bad_alloc&) {
      reader.reset();
      throw InputError(fmt::format("{}: needs more memory than there is; give fewer ranks or steps",
                                   file.place(0)));
    } catch (const ForeignFile&) {
      if (++disowned == files.size()) throw;
      if (named_like_json(name)) assumptions.note(kSkippedJsonNote);
    }
    done += size_on_disk(name);
  }
  report(0);
  TraceFiles read{std::string(format->name), reader->finish()};
  if (!read.reading.stands_for_all) number_ranks(read.reading.ranks, assumptions);
  return read;
}

}  // namespace inflight
