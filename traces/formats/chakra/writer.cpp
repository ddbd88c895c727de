#include "traces/formats/chakra/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "models/base/file_drafts.h"
#include "models/base/text.h"
#include "traces/formats/chakra/group_finder.h"
#include "traces/formats/chakra/wire.h"
#include "traces/workload/workload_shape.h"

namespace inflight::chakra {
namespace {

namespace fs = std::filesystem;
using Kind = Operation::Kind;

/// The metadata or a node.
class Record {
 public:
  explicit Record(std::uint64_t attribute_field) : attribute_field_(attribute_field) {}

  void number(std::string_view name, AttributeField type, std::int64_t value) {
    std::string attribute = named(name);
    put_number(attribute, type, value);
    put_bytes(fields, attribute_field_, attribute);
  }

  void text(std::string_view name, std::string_view value, AttributeField type = kString) {
    std::string attribute = named(name);
    put_bytes(attribute, type, value);
    put_bytes(fields, attribute_field_, attribute);
  }

  void list(std::string_view name, const std::vector<Bytes>& values) {
    std::string message;
    put_bytes(message, 1, packed(values));
    text(name, message, kInt64List);
  }

  void append_to(std::string& file) const {
    put_varint(file, fields.size());
    file += fields;
  }

  template <class List>
  static std::string packed(const List& values) {
    std::string bytes;
    for (const auto value : values) put_varint(bytes, value);
    return bytes;
  }

  std::string fields;

 private:
  static std::string named(std::string_view name) {
    std::string attribute;
    put_bytes(attribute, kAttributeName, name);
    return attribute;
  }

  std::uint64_t attribute_field_;
};

/// ASTRA-sim wants numbers, and takes "0" for the world whatever the group file says.
std::string pg_name(std::size_t group) { return std::to_string(group + 1); }

class Encoder {
 public:
  explicit Encoder(const Trace& trace) : summary_(trace.summary), workload_(trace.workload) {
    std::map<std::pair<int, int>, int> sent;
    for (const Message& message : workload_.messages) {
      tags_.push_back(sent[{message.from, message.to}]++);
      if (message.mode != Message::Mode::Eager) lose("that a send waits for its receiver");
    }
    // Groups of one name would be read back as one.
    std::set<std::string> taken;
    for (const Group& group : workload_.groups) {
      std::string title = group.name;
      while (title.empty() || !taken.insert(title).second) title += "#" + pg_name(titles_.size());
      titles_.push_back(std::move(title));
    }
    for (const Collective& collective : workload_.collectives) count_losses(collective);
    if (!summary_.has_times) lose("that compute times are unknown");
  }

  std::string rank_file(int rank) {
    const Program& program = workload_.programs[rank];
    std::string file;
    metadata(rank).append_to(file);
    for (std::size_t position = 0; position < program.size(); ++position) {
      node(rank, position, program[position]).append_to(file);
    }
    return file;
  }

  std::string group_file() const {
    std::vector<std::string> lines;
    lines.reserve(workload_.groups.size());
    for (const Group& group : workload_.groups) {
      lines.push_back(
          fmt::format("  \"{}\": [{}]", pg_name(lines.size()), fmt::join(group.ranks, ", ")));
    }
    if (lines.empty()) {
      std::vector<int> all(workload_.programs.size());
      std::iota(all.begin(), all.end(), 0);
      lines.push_back(fmt::format("  \"1\": [{}]", fmt::join(all, ", ")));
    }
    return "{\n" + join(lines, ",\n") + "\n}\n";
  }

  const std::vector<Assumption>& losses() const { return losses_.entries(); }

 private:
  void lose(std::string_view what) {
    losses_.note(fmt::format("other readers do not see {}", what));
  }

  void count_losses(const Collective& collective) {
    if (reduces(collective.kind)) lose("a reduction's data type and operator");
    if (collective.root != 0) lose("a collective's root");
    if (!collective.parts.empty()) lose("the parts of an uneven all-to-all");
    if (collective.kind == CollectiveKind::SendRecv) lose("that an all-to-all is a ring shift");
    if (collective.bytes == 0 && !collective.captured &&
        collective.kind != CollectiveKind::Barrier) {
      losses_.note("a collective with no data is written, but left out when it is read back");
    }
  }

  Record metadata(int rank) const {
    Record record(kMetadataAttribute);
    put_bytes(record.fields, kVersion, "0.0.4");
    const auto count = [](const auto& list) { return static_cast<std::int64_t>(list.size()); };
    record.number(extra::kVersion, kInt64, extra::kCurrentVersion);
    record.number(extra::kWorldSize, kInt64, count(workload_.programs));
    record.number(extra::kNodes, kInt64, count(workload_.programs[rank]));
    record.number(extra::kHasTimes, kBool, summary_.has_times ? 1 : 0);
    record.number(extra::kRanksPerHost, kInt64, summary_.ranks_per_host);
    record.text(extra::kGpu, summary_.gpu);
    if (summary_.hosts.size() == workload_.programs.size()) {
      record.number(extra::kHost, kInt64, summary_.hosts[rank]);
    }
    if (rank > 0) return record;
    for (const Assumption& assumption : summary_.assumptions) {
      record.text(extra::kAssumption, fmt::format("{} {}", assumption.count, assumption.text));
    }
    return record;
  }

  Record node(int rank, std::size_t position, const Operation& operation) {
    Record record(kAttribute);
    const auto open = [&](std::string_view name, NodeType type, std::optional<Time> duration) {
      put_number(record.fields, kId, position);
      put_bytes(record.fields, kName, fmt::format("{}_{}", name, position));
      put_number(record.fields, kType, static_cast<std::uint64_t>(type));
      if (!operation.after.empty())
        put_bytes(record.fields, kDataParents, Record::packed(operation.after));
      if (duration) {
        put_number(record.fields, kDuration, (*duration + kMicrosecond / 2) / kMicrosecond);
        record.number(extra::kPicoseconds, kInt64, *duration);
      }
      record.number("is_cpu_op", kBool, operation.kind == Kind::Gap ? 1 : 0);
    };
    if (operation.kind == Kind::Collective) {
      const Collective& collective = workload_.collectives[operation.index];
      open(name_of(collective.kind), NodeType::Collective, collective.captured);
      describe_collective(rank, collective, record);
    } else if (operation.communicates()) {
      const bool sends = operation.kind == Kind::Send;
      open(sends ? "send" : "receive", sends ? NodeType::Send : NodeType::Receive, {});
      const Message& message = workload_.messages[operation.index];
      record.number("comm_size", kInt64, message.bytes);
      record.number("comm_src", kInt32, message.from);
      record.number("comm_dst", kInt32, message.to);
      record.number("comm_tag", kInt32, tags_[operation.index]);
      record.text(extra::kMode, kModeNames[static_cast<std::size_t>(message.mode)]);
    } else if (operation.kind == Kind::Unsimulated) {
      open("unsimulated", NodeType::Compute, operation.duration);
      record.text(extra::kUnsimulated, workload_.unsimulated[operation.index]);
      lose("that a compute node is communication of unknown size");
    } else {
      const bool computes = operation.kind == Kind::Compute;
      open(computes ? "compute" : "gap", NodeType::Compute, operation.duration);
      if (computes) record.number(extra::kUnit, kInt64, operation.unit);
      if (computes && operation.unit != 0) lose("which compute may run side by side");
      if (operation.duration % kMicrosecond != 0) lose("a duration's fraction of a microsecond");
    }
    return record;
  }

  void describe_collective(int rank, const Collective& collective, Record& record) const {
    std::int64_t comm_type = kAllToAllType;
    if (collective.kind == CollectiveKind::SendRecv) {
      record.text(extra::kKind, name_of(collective.kind));
    } else if (collective.kind != CollectiveKind::AllToAll) {
      comm_type = std::find(kCollectiveKinds.begin(), kCollectiveKinds.end(), collective.kind) -
                  kCollectiveKinds.begin();
    }
    Bytes bytes = collective.bytes;
    if (!collective.parts.empty()) {
      const std::vector<Bytes>& parts =
          collective.parts[member_index(workload_.groups[collective.group].ranks, rank)];
      bytes = std::accumulate(parts.begin(), parts.end(), Bytes{0});
      record.list(extra::kParts, parts);
    }
    record.number("comm_type", kInt64, comm_type);
    record.number("comm_size", kInt64, bytes);
    record.text("pg_name", pg_name(collective.group));
    record.text(extra::kGroup, titles_[collective.group]);
    record.text(extra::kDataType, name_of(collective.type));
    record.text(extra::kOperator, name_of(collective.op));
    record.number(extra::kRoot, kInt64, collective.root);
  }

  const TraceSummary& summary_;
  const Workload& workload_;
  std::vector<int> tags_;  ///< Each message's number among those between its two ranks.
  std::vector<std::string> titles_;
  AssumptionLog losses_;
};

/// A file that would be read with ours, and that we would not replace.
void refuse_stale_files(const fs::path& prefix, int ranks) {
  std::error_code error;
  for (fs::directory_iterator entry(prefix.has_parent_path() ? prefix.parent_path() : ".", error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    const FileName parts = parse_file_name(name);
    if (parts.rank == kNone || parts.prefix != prefix.filename().string()) continue;
    if (parts.rank < ranks && name == fmt::format("{}.{}.et", parts.prefix, parts.rank)) continue;
    throw InputError(fmt::format(
        "{}: is of another trace, and would be read with these {}; remove that trace, or choose "
        "another prefix",
        entry->path().string(), counted(ranks, "rank")));
  }
}

}  // namespace

std::vector<Assumption> write(const Trace& trace, const std::string& prefix) {
  if (!trace.workload.triggers.empty()) {
    throw InputError(
        "Chakra has no dependencies between ranks, so triggers cannot be written; convert to "
        "another format");
  }
  const fs::path path(prefix);
  if (path.filename().empty() || path.filename().string().front() == '.') {
    throw InputError(
        fmt::format("'{}': gives the files no name; use a prefix like out/step", prefix));
  }
  check_workload_shape(trace.workload);
  const int ranks = static_cast<int>(trace.workload.programs.size());
  refuse_stale_files(path, ranks);
  // If this fails, so does the first draft, which reports it.
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);

  Encoder encoder(trace);
  FileDrafts drafts("prefix");
  for (int rank = 0; rank < ranks; ++rank) {
    drafts.write(fmt::format("{}.{}.et", prefix, rank), encoder.rank_file(rank));
  }
  drafts.write(prefix + std::string(kGroupFileSuffix), encoder.group_file());
  drafts.publish();
  return encoder.losses();
}

}  // namespace inflight::chakra
