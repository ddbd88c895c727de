#include "traces/formats/chakra/rank_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "models/base/text.h"
#include "traces/formats/chakra/graph.h"
#include "traces/formats/chakra/pytorch_inputs.h"
#include "traces/workload/communication_kernels.h"
#include "traces/workload/workload_summary.h"

namespace inflight::chakra {
namespace {

using Kind = Operation::Kind;

/// Chakra's text converter copies a text workload's cycles, of 1 ns, into the microsecond field.
Time time_unit_of(const NodeFile& file, AssumptionLog& assumptions) {
  const bool is_from_text = std::any_of(file.nodes.begin(), file.nodes.end(), [](const Node& node) {
    return node.duration > 0 && starts_with(node.name, "COMP_NODE_") &&
           (contains(node.name, "_FWD") || contains(node.name, "_BWD"));
  });
  if (!is_from_text) return kMicrosecond;
  assumptions.note(
      "a file converted from a text workload counts cycles of 1 ns, as the text did, although "
      "ASTRA-sim reads them as microseconds (--time-unit 1us)");
  return kNanosecond;
}

class Builder {
 public:
  Builder(const NodeFile& file, const TraceOptions& options, GroupFinder& groups,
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
      std::sort(after.begin(), after.end());
      after.erase(std::unique(after.begin(), after.end()), after.end());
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
      obstruct(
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

  void obstruct(const std::string& obstacle) {
    if (rank_.obstacle.empty()) rank_.obstacle = obstacle;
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
      return obstruct(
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
    const Bytes element = size_of(call.type);
    if (call.bytes % element != 0) {
      assumptions_.note("a size is rounded up to whole elements");
      call.bytes = divide_up(call.bytes, element) * element;
    }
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
      built_.exchanges.emplace_back(rank_.calls.size(), comm_type == kGatherType
                                                            ? RootedExchange::Gather
                                                            : RootedExchange::Scatter);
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
      obstruct(found.obstacle);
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

}  // namespace

BuiltRank build_rank(const NodeFile& file, const TraceOptions& options, GroupFinder& groups,
                     AssumptionLog& assumptions) {
  return Builder(file, options, groups, assumptions).run();
}

}  // namespace inflight::chakra
