#include "traces/formats/table/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "models/base/text.h"
#include "traces/formats/table/csv.h"
#include "traces/io/words.h"
#include "traces/workload/rank_trace.h"

namespace inflight::table {
namespace {

using Kind = Operation::Kind;

constexpr int kMaxInt = std::numeric_limits<int>::max();
constexpr int kCollectiveKinds = static_cast<int>(CollectiveKind::Barrier) + 1;

template <class... Columns>
constexpr unsigned set_of(Columns... columns) {
  return ((1U << columns) | ...);
}

constexpr unsigned kOfAnyOperation = set_of(kStream, kName, kAfter, kEngine);

/// A stray cell is a shifted row or a wrong belief, so none is ignored.
void allow_only(const Row& row, unsigned columns) {
  columns |= set_of(kRanks, kOperation, kNote);
  for (unsigned column = 0; column < kColumns; ++column) {
    if (row[column].empty() || (columns & set_of(column)) != 0) continue;
    throw InputError(fmt::format(
        "{} takes no {}, but has {}; {}", cited(row[kOperation]), kColumnNames[column],
        cited(row[column]),
        column == kTime ? "the fabric decides how long communication takes, so leave it empty"
                        : "leave it empty, and quote any cell that holds the separator"));
  }
}

void require(const Row& row, Column column, std::string_view example) {
  if (!row[column].empty()) return;
  throw InputError(fmt::format("{} has no {}; write one like {}", cited(row[kOperation]),
                               kColumnNames[column], example));
}

CollectiveKind collective_named(const std::string& cell) {
  std::vector<std::string> names{"compute", "gap",     "wait",  "unsimulated",
                                 "send",    "receive", "group", "trigger"};
  const std::string word = keyword(cell);
  for (int index = 0; index < kCollectiveKinds; ++index) {
    const auto kind = static_cast<CollectiveKind>(index);
    if (keyword(names.emplace_back(name_of(kind))) == word) return kind;
  }
  throw InputError(fmt::format("unknown operation {}; choose from {}", cited(cell), join(names)));
}

Workload with_ranks(int world_size) {
  Workload workload;
  workload.programs.resize(world_size);
  return workload;
}

}  // namespace

Builder::Builder(int world_size, Notation notation, const TraceOptions& options,
                 AssumptionLog& assumptions)
    : world_size_(world_size),
      notation_(std::move(notation)),
      options_(options),
      assumptions_(assumptions),
      workload_(with_ranks(world_size)) {}

std::vector<int> Builder::ranks_in(const std::string& cell) const {
  if (means_all(cell)) {
    std::vector<int> ranks(world_size_);
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }
  const std::vector<int>* group =
      is_digits(cell.substr(0, 1)) ? nullptr : matcher_.ranks_of(lower_case(cell));
  return group != nullptr ? *group : read_ranks(cell, world_size_);
}

void Builder::add(const Row& row, std::int64_t line) {
  line_ = line;
  if (row[kOperation].empty())
    throw InputError("the row has no operation; give it one, or start it with # if it is a note");
  const std::vector<int> ranks = ranks_in(row[kRanks]);
  const std::string word = keyword(row[kOperation]);
  if (word == "compute" || word == "gap") {
    allow_only(row, kOfAnyOperation | set_of(kTime));
    require(row, kTime, "2ms");
    append(row, ranks,
           {word == "gap" ? Kind::Gap : Kind::Compute, 0, notation_.time(row, kTime), {}});
    has_times_ |= word == "compute";
  } else if (word == "unsimulated") {
    allow_only(row, kOfAnyOperation | set_of(kTime, kLabel));
    require(row, kTime, "2ms");
    require(row, kLabel, "DeepEP");
    const int label = name_index(workload_.unsimulated, restore_text(row[kLabel]));
    append(row, ranks, {Kind::Unsimulated, label, notation_.time(row, kTime), {}});
  } else if (word == "wait") {
    allow_only(row, kOfAnyOperation);
    append(row, ranks, {Kind::Gap, 0, 0, {}});
  } else if (word == "send" || word == "receive" || word == "recv") {
    add_message(row, ranks, word == "send");
  } else if (word == "group") {
    add_group(row, ranks);
  } else if (word == "trigger") {
    allow_only(row, set_of(kName, kAfter, kNeeded));
    ordering_.add_triggers(row, ranks);
  } else {
    add_collective(row, ranks, collective_named(row[kOperation]));
  }
}

void Builder::append(const Row& row, const std::vector<int>& ranks, Operation operation) {
  if (!row[kEngine].empty())
    operation.unit = static_cast<int>(whole_number("the engine", row[kEngine], 0, kMaxInt));
  for (const int rank : ranks) workload_.programs[rank].push_back(operation);
  ordering_.link(row, ranks, line_);
}

void Builder::add_group(const Row& row, const std::vector<int>& ranks) {
  allow_only(row, set_of(kGroup, kName));
  require(row, kGroup, "tp");
  if (means_all(row[kGroup]) || is_digits(row[kGroup].substr(0, 1))) {
    throw InputError(
        fmt::format("the group {} would pass for ranks; name it like tp", cited(row[kGroup])));
  }
  matcher_.define_group(lower_case(row[kGroup]),
                        row[kName].empty() ? std::nullopt : std::optional(restore_text(row[kName])),
                        ranks);
}

void Builder::add_message(const Row& row, const std::vector<int>& ranks, bool sends) {
  allow_only(row, kOfAnyOperation | set_of(kSize, kPeer, kMode, kOrder, kGroup));
  CallMatcher::End end;
  end.sends = sends;
  if (sends) require(row, kSize, "64MiB");
  if (!row[kSize].empty()) end.bytes = notation_.size(row[kSize], kSize);
  if (!row[kOrder].empty()) end.order = whole_number("the order", row[kOrder], 0, kMaxInt);
  if (!row[kMode].empty()) {
    end.mode = static_cast<Message::Mode>(
        choose("mode", row[kMode], {kModeNames.begin(), kModeNames.end()}));
  }
  const std::string group = row[kGroup].empty() ? "" : group_of(row, ranks);
  append(row, ranks, {sends ? Kind::Send : Kind::Receive, 0, 0, {}});
  for (const int rank : ranks) {
    end.peer = read_peer(row[kPeer], rank, world_size_);
    if (!group.empty()) end.group = matcher_.group_with(group, rank, end.peer);
    matcher_.add_end({rank, static_cast<int>(workload_.programs[rank].size()) - 1}, end, line_);
  }
}

std::string Builder::group_of(const Row& row, const std::vector<int>& ranks) {
  const std::string& cell = row[kGroup].empty() ? row[kRanks] : row[kGroup];
  if (!is_digits(cell.substr(0, 1)) && !means_all(cell)) {
    if (matcher_.ranks_of(lower_case(cell)) != nullptr) return lower_case(cell);
    throw InputError(fmt::format(
        "the group {} is not defined; add a row above whose operation is group", cited(cell)));
  }
  std::vector<int> members = row[kGroup].empty() ? ranks : ranks_in(cell);
  if (members.size() == 1) {
    throw InputError(
        "a collective of one rank moves nothing; list all its ranks, or name its group");
  }
  std::sort(members.begin(), members.end());
  std::string key =
      static_cast<int>(members.size()) == world_size_ ? "all" : "ranks " + write_ranks(members);
  if (matcher_.ranks_of(key) == nullptr) matcher_.define_group(key, key, members);
  return key;
}

void Builder::add_collective(const Row& row, const std::vector<int>& ranks, CollectiveKind kind) {
  allow_only(row, kOfAnyOperation | set_of(kSize, kType, kGroup, kRoot, kReduction, kCaptured) |
                      (kind == CollectiveKind::AllToAll ? set_of(kParts) : 0));
  const std::vector<Bytes> parts = notation_.parts(row[kParts]);
  if (parts.empty() && kind != CollectiveKind::Barrier) require(row, kSize, "64MiB");
  if (parts.size() > static_cast<std::size_t>(world_size_))
    throw InputError("there are more parts than ranks; write one for each rank of the group");
  const Bytes sum = std::accumulate(parts.begin(), parts.end(), Bytes{0});

  Collective collective;
  collective.kind = kind;
  collective.bytes = row[kSize].empty() ? sum : notation_.size(row[kSize], kSize);
  if (collective.bytes < sum) {
    throw InputError(
        fmt::format("the parts add up to {} bytes, more than the size; leave the size out", sum));
  }
  // Where nothing is added, the type changes no result.
  const DataType fallback = reduces(kind) ? DataType::Fp32 : DataType::Uint8;
  collective.type =
      row[kType].empty() ? options_.type.value_or(fallback) : parse_data_type(row[kType]);
  if (row[kType].empty() && !options_.type && reduces(kind)) {
    assumptions_.note("a reduction with no type is of fp32",
                      static_cast<std::int64_t>(ranks.size()));
  }
  if (!row[kReduction].empty()) collective.op = parse_reduce_op(row[kReduction]);
  if (!applies_to(collective.op, collective.type)) {
    throw InputError(fmt::format("{} does not apply to {}; give an integer type",
                                 name_of(collective.op), name_of(collective.type)));
  }
  if (!row[kRoot].empty())
    collective.root = static_cast<int>(whole_number("the root", row[kRoot], 0, world_size_ - 1));
  if (!row[kCaptured].empty()) collective.captured = notation_.time(row, kCaptured);
  const auto require_elements = [&](Bytes bytes) {
    if (bytes % size_of(collective.type) == 0) return;
    throw InputError(fmt::format("{} bytes are not whole elements of {}; write a multiple of {}",
                                 bytes, name_of(collective.type), size_of(collective.type)));
  };
  std::for_each(parts.begin(), parts.end(), require_elements);
  require_elements(collective.bytes);

  const std::string group = group_of(row, ranks);
  append(row, ranks, {Kind::Collective, 0, 0, {}});
  for (const int rank : ranks)
    workload_.programs[rank].back().index = matcher_.call(group, rank, collective, parts, line_);
}

Workload Builder::finish(const std::string& path) {
  ordering_.finish(path);
  matcher_.finish(path);
  return std::move(workload_);
}

}  // namespace inflight::table
