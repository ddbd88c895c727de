#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <vector>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/chakra/graph.h"
#include "traces/formats/chakra/group_finder.h"
#include "traces/formats/chakra/pytorch_inputs.h"
#include "traces/formats/trace_format.h"
#include "traces/workload/communication_kernels.h"
#include "traces/workload/workload_summary.h"

namespace inflight::chakra {
namespace {

using Kind = Operation::Kind;

struct BuiltRank {
  RankTrace trace;
  /// By index into RankTrace::calls. Their parts are filled in once the world size is known.
  std::vector<std::pair<std::size_t, Call::Fan>> exchanges;
  bool has_durations = false;
  bool lacks_durations = false;  ///< Whether some compute is known not to have one.
};

/// Chakra's text converter copies a text workload's cycles, of 1 ns, into the microsecond field.
Time time_unit_of(const NodeFile& file, AssumptionLog& assumptions) {
  const bool is_from_text = any_of(file.nodes, [](const Node& node) {
    return node.duration > 0 && starts_with(node.name, "COMP_NODE_") &&
           (contains(node.name, "_FWD") || contains(node.name, "_BWD"));
  });
  if (!is_from_text) return kMicrosecond;
  assumptions.note(
      "a file converted from a text workload counts cycles of 1 ns, as the text did, although "
      "ASTRA-sim reads them as microseconds (--time-unit 1us)");
  return kNanosecond;
}

class RankBuilder {
 public:
  RankBuilder(const NodeFile& file, const TraceOptions& options, GroupFinder& groups,
              AssumptionLog& assumptions)
      : file_(file),
        options_(options),
        finder_(groups),
        assumptions_(assumptions),
        graph_(build_graph(file, assumptions)),
        time_unit_(options.time_unit ? *options.time_unit : time_unit_of(file, assumptions)) {}

  BuiltRank run() {
    rank_.summary.file = file_.path;
    rank_.summary.rank = parse_file_name(file_.path).rank;
    rank_.world_size = file_.world_size;
    rank_.gpu = file_.gpu;
    rank_.host = file_.host;
    rank_.ranks_per_host = file_.ranks_per_host;
    rank_.device = file_.device;

    rank_.program.assign(file_.nodes.size() + 1, {Kind::Gap, 0, 0, {}});
    std::vector<int> operations(file_.nodes.size());
    int next = 0;
    for (const int position : graph_.order) operations[position] = ++next;
    for (const int position : graph_.order) {
      Operation& operation = rank_.program[operations[position]];
      std::vector<int>& after = operation.after;
      for (const int parent : graph_.parents[position]) after.push_back(operations[parent]);
      sort_unique(after);
      if (after.empty()) after = {0};
      const Node& node = file_.nodes[position];
      if (node.communication) {
        add_call(position, *node.communication, operations[position]);
      } else if (!node.unsimulated.empty()) {
        keep_captured_time(node, node.unsimulated, operation);
      } else {
        set_work(node, operation);
      }
    }
    assumptions_.note("communication of no recorded size or time is left out", sizeless_);
    if (is_material(sizeless_, static_cast<std::int64_t>(rank_.calls.size()))) {
      rank_.refuse_replay(
          "some of its communication has no comm_size and no duration; convert or generate it with "
          "sizes");
    }
    rank_.summary.unsimulated = unsimulated_totals(rank_.program, rank_.unsimulated);
    return std::move(built_);
  }

 private:
  [[noreturn]] void fail(const Node& node, const std::string& cause_and_remedy) const {
    throw InputError(fmt::format("{}: {} {}", file_.path, describe(node), cause_and_remedy));
  }

  Time duration_of(const Node& node) {
    const bool fits = node.duration < static_cast<std::uint64_t>(kNever / time_unit_);
    const Time duration =
        node.exact_duration.value_or(fits ? static_cast<Time>(node.duration) * time_unit_ : kNever);
    total_ += duration;
    if (total_ >= kNever)
      fail(node, "takes the rank beyond 26 days; correct it, or give --time-unit");
    return duration;
  }

  void keep_captured_time(const Node& node, std::string_view name, Operation& operation) {
    operation.kind = Kind::Unsimulated;
    operation.index = name_index(rank_.unsimulated, name);
    operation.duration = duration_of(node);
    built_.has_durations |= operation.duration > 0;
  }

  void set_work(const Node& node, Operation& operation) {
    operation.duration = duration_of(node);
    built_.has_durations |= operation.duration > 0;
    if (node.type == NodeType::Compute && !node.on_host) {
      operation.kind = Kind::Compute;
      operation.unit = node.unit;
      ++rank_.summary.kernels;
    } else if (node.type != NodeType::Compute && node.type != NodeType::Metadata) {
      assumptions_.note("a memory, storage or untyped node only takes its recorded time");
    }
    if (node.type != NodeType::Compute) return;
    if (node.has_roofline && operation.duration == 0 && !graph_.is_capture) {
      assumptions_.note("compute that gives operations and bytes but no duration takes no time");
      built_.lacks_durations = true;
    }
  }

  Bytes size_of_call(const Node& node, Bytes recorded) const {
    const double scaled = static_cast<double>(recorded) * options_.size_scale.value_or(1);
    if (scaled > static_cast<double>(kMaxCallBytes))
      fail(node, "exceeds 1 TiB; lower --size-scale");
    return std::llround(scaled);
  }

  /// The converter goes by the kernel's name, which can be that of another collective.
  std::optional<std::int64_t> annotated_type(int position) const {
    for (const int parent : graph_.parents[position]) {
      if (!file_.nodes[parent].on_host) continue;
      if (const auto type = comm_type_of_annotation(file_.nodes[parent].name)) return type;
    }
    return {};
  }

  void add_call(int position, const Communication& said, int operation) {
    const Node& node = file_.nodes[position];
    std::optional<std::int64_t> comm_type;
    if (node.type == NodeType::Collective) comm_type = said.comm_type;
    if (const auto annotated = annotated_type(position); annotated && annotated != comm_type) {
      assumptions_.note(
          "a collective is what its host operator says, not what its kernel's name does");
      comm_type = annotated;
    }
    Call call;
    call.operation = operation;
    if (comm_type) call.kind = said.kind.value_or(kCollectiveKinds[*comm_type]);
    if (!said.size && call.kind != CollectiveKind::Barrier) {
      if (node.duration == 0) {
        ++sizeless_;
        return;
      }
      const std::string name = function_name(node.name);
      return keep_captured_time(node, name.empty() ? "communication" : name,
                                rank_.program[operation]);
    }
    call.bytes = size_of_call(node, said.size.value_or(0));
    call.duration = duration_of(node);
    call.measured = call.duration > 0 || node.exact_duration;
    if (!comm_type && node.type == NodeType::Collective) {
      fail(node, "is a collective without a comm_type; convert or generate it again");
    }
    if (!comm_type) call.role = node.type == NodeType::Send ? Kind::Send : Kind::Receive;
    rank_.summary.count(summary_name(call), call.bytes);
    if (comm_type) {
      add_collective(said, *comm_type, std::move(call));
    } else {
      add_message(said, std::move(call));
    }
  }

  void add_message(const Communication& said, Call call) {
    call.kind = CollectiveKind::SendRecv;
    call.type = DataType::Uint8;
    call.tag = said.tag;
    call.peer = (call.role == Kind::Send ? said.destination : said.source).value_or(kNone);
    if (call.peer == kNone) {
      return rank_.refuse_replay(
          "a send or receive names no peer, as the converter leaves it out; replay the "
          "profiler's own files instead");
    }
    call.mode = said.mode.value_or(Message::Mode::Eager);
    if (!said.mode && call.role == Kind::Send) {
      assumptions_.note("a send does not wait for its receive, as in ASTRA-sim");
    }
    call.group = number_of({});
    rank_.calls.push_back(std::move(call));
  }

  void add_collective(const Communication& said, std::int64_t comm_type, Call call) {
    call.group = group_of(said, call.kind);
    if (rank_.groups[call.group].ranks.size() == 1 && !file_.is_ours) {
      return assumptions_.note("a call in a group of one is not replayed");
    }
    call.type = said.type.value_or(options_.type.value_or(DataType::Fp32));
    if (!said.type && !options_.type && call.bytes > 0) {
      assumptions_.note("a collective's data type is not recorded, and is fp32 (--dtype)");
    }
    call.bytes = in_whole_elements(call.bytes, call.type, assumptions_);
    call.op = said.op.value_or(ReduceOp::Sum);
    if (!said.op && reduces(call.kind)) {
      assumptions_.note("a reduction's operator is not recorded, and is a sum");
    }
    call.peer = said.root.value_or(kNone);
    call.parts = said.parts;
    const bool is_exchange = comm_type == kGatherType || comm_type == kScatterType;
    if (!said.root && (is_exchange || call.kind == CollectiveKind::Broadcast ||
                       call.kind == CollectiveKind::Reduce)) {
      assumptions_.note("a root is not recorded, and is the first member");
    }
    if (is_exchange) {
      built_.exchanges.emplace_back(
          rank_.calls.size(), comm_type == kGatherType ? Call::Fan::Gather : Call::Fan::Scatter);
    } else if (call.kind == CollectiveKind::AllToAll && !file_.is_ours) {
      assumptions_.note("an all-to-all's parts are not recorded, and are equal");
    }
    rank_.calls.push_back(std::move(call));
  }

  int group_of(const Communication& said, CollectiveKind kind) {
    // Only --groups can tell unnamed collectives apart by kind and size.
    const bool is_selected = said.group.empty() && options_.groups;
    const auto [entry, added] = known_.try_emplace(
        is_selected ? fmt::format("{} {} {}", said.dimensions, name_of(kind), said.size.value_or(0))
                    : fmt::format("{}:{}", said.dimensions, said.group));
    auto& [number, note] = entry->second;
    if (added) {
      GroupFinder::Found found = finder_.find(file_, said, kind);
      rank_.refuse_replay(found.obstacle);
      if (!said.group_title.empty()) found.group.name = said.group_title;
      number = number_of(found.group);
      note = found.note;
    }
    if (!note.empty()) assumptions_.note(note);
    return number;
  }

  int number_of(const RecordedGroup& group) {
    const auto [entry, added] = numbers_.try_emplace(group.name, rank_.groups.size());
    if (added) rank_.groups.push_back(group);
    return entry->second;
  }

  const NodeFile& file_;
  const TraceOptions& options_;
  GroupFinder& finder_;
  AssumptionLog& assumptions_;
  Graph graph_;
  Time time_unit_;
  BuiltRank built_;
  RankTrace& rank_ = built_.trace;
  std::map<std::string, std::pair<int, std::string_view>> known_;  ///< The finder's answers.
  std::map<std::string, int> numbers_;  ///< Into RankTrace::groups, by name.
  std::int64_t sizeless_ = 0;
  Time total_ = 0;
};

class Reader final : public TraceReader {
 public:
  Reader(const TraceOptions& options, AssumptionLog& assumptions)
      : TraceReader(options, assumptions), groups_(options, assumptions) {
    if (!(options.size_scale.value_or(1) > 0) || options.time_unit.value_or(1) <= 0) {
      throw InputError("--size-scale and --time-unit must be above zero");
    }
  }

  void read(InputFile& input) override {
    const NodeFile file = read_nodes(input);
    if (file.is_ours && (options_.size_scale || options_.time_unit || options_.type)) {
      throw InputError(
          fmt::format("{}: was written by inflight, with exact sizes, times and types; leave out "
                      "--size-scale, --time-unit and --dtype",
                      file.path));
    }
    for (const Assumption& earlier : file.assumptions)
      assumptions_.note(earlier.text, earlier.count);
    const BuiltRank& rank =
        ranks_.emplace_back(RankBuilder(file, options_, groups_, assumptions_).run());
    has_durations_ |= file.is_ours || rank.has_durations;
    lacks_durations_ |= !file.has_times || rank.lacks_durations;
  }

  Reading finish() override {
    groups_.require_use();
    int world_size = std::max(groups_.ranks_covered(), static_cast<int>(ranks_.size()));
    for (const BuiltRank& rank : ranks_) {
      world_size = std::max({world_size, rank.trace.world_size, rank.trace.summary.rank + 1});
    }
    if (ranks_.size() > 1) require_no_further_rank(world_size);
    if (groups_.ranks_covered() > 0 && ranks_.front().trace.world_size == 0) {
      assumptions_.note("the world size is not recorded, and is the smallest that fits the groups");
      ranks_.front().trace.world_size = world_size;
    }
    reading_.has_times = has_durations_ && !lacks_durations_;
    for (BuiltRank& rank : ranks_) {
      spread_exchanges(rank, world_size);
      reading_.ranks.push_back(std::move(rank.trace));
    }
    return std::move(reading_);
  }

 private:
  /// A last file that is too damaged to be recognized would otherwise make the job smaller.
  void require_no_further_rank(int world_size) const {
    const std::string prefix = parse_file_name(ranks_.front().trace.summary.file).prefix;
    for (const char* ending : {"", ".gz", ".zst"}) {
      const std::string next = fmt::format("{}.{}.et{}", prefix, world_size, ending);
      if (std::error_code error; std::filesystem::exists(next, error)) {
        throw InputError(next + ": is empty or no Chakra trace; copy it again, or remove it");
      }
    }
  }

  void spread_exchanges(BuiltRank& built, int world_size) {
    RankTrace& rank = built.trace;
    if (built.exchanges.empty()) return;
    if (options_.mirror || static_cast<int>(ranks_.size()) < world_size) {
      // Mirroring rotates the parts, which would spread the root's load over all ranks.
      rank.obstacle =
          "it gathers or scatters, so no rank can stand for another; give a file for each rank";
      return;
    }
    if (rank.summary.rank == kNone) {
      rank.obstacle = "a gather or scatter needs its rank; name the files PREFIX.RANK.et";
      return;
    }
    for (const auto& [index, fan] : built.exchanges) {
      Call& call = rank.calls[index];
      const std::vector<int>& ranks = rank.groups[call.group].ranks;
      const int members = ranks.empty() ? world_size : static_cast<int>(ranks.size());
      const int own = ranks.empty() ? rank.summary.rank : member_index(ranks, rank.summary.rank);
      const Bytes element = size_of(call.type);
      call.peer = kNone;
      call.kind = CollectiveKind::AllToAll;
      // The root is the first member.
      if (fan == Call::Fan::Gather) {
        call.parts.assign(members, 0);
        call.parts[0] = call.bytes;
      } else {
        const Bytes part = own == 0 ? divide_up(call.bytes / element, members) * element : 0;
        call.parts.assign(members, part);
        call.bytes = part * members;
      }
      assumptions_.note(
          "a gather or scatter is an all-to-all in which only the root receives or sends");
    }
  }

  GroupFinder groups_;
  std::vector<BuiltRank> ranks_;
  bool has_durations_ = false;
  bool lacks_durations_ = false;
};

}  // namespace

TraceFormat format() {
  return {
      "chakra", starts_like_chakra, new_reader<Reader>,
      TraceFormat::kGroups | TraceFormat::kType | TraceFormat::kSizeScale | TraceFormat::kTimeUnit};
}

}  // namespace inflight::chakra
