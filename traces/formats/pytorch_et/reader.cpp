#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <vector>

#include "models/base/containers.h"
#include "models/base/input_file.h"
#include "models/base/text.h"
#include "traces/formats/pytorch/gloo.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/formats/trace_format.h"
#include "traces/io/json.h"

namespace inflight::pytorch_et {
namespace {

namespace json = boost::json;
using namespace pytorch;

/// A record_param_comms: a call or a wait.
struct CommNode : HostAction {
  std::int64_t id = 0;
  std::int64_t parent = 0;
};

/// The part of an execution trace that a replay needs. Each list is sorted by id.
struct Nodes {
  std::vector<CommNode> comms;
  std::vector<GlooEvent> operators;
  std::vector<GlooEvent> gloo_annotations;
  std::vector<Step> steps;
  std::vector<ConfiguredGroup> groups;
  int world_size = 0;  ///< Zero if the file does not say.
  std::int64_t nccl_annotations = 0;
  /// The all-reduce that carries out a barrier, by the id of that barrier's node.
  std::map<std::int64_t, CallRecord> barriers;
  std::vector<std::int64_t> symmetric_calls;  ///< The ids of symmetric memory's operators.
  int device = kNone;                         ///< Of the calls' tensors.
};

/// A node's inputs or outputs. Schema 1.0.1 has them in flat lists.
struct Arguments {
  Arguments(const json::value& node, const std::string& side)
      : all(member(node, side + "s")),
        values(all.is_object() ? member(all, "values") : all),
        types(all.is_object() ? member(all, "types") : member(node, side + "_types")) {}

  const json::value& all;
  const json::value& values;
  const json::value& types;
};

struct Tensor {
  std::string_view type;
  std::int64_t elements = 0;
  int device = kNone;
};

/// A tensor is [id, storage, offset, elements, bytes of one, device], and may lie in nested lists.
/// `types` names them in the same order: "GenericList[Tensor(float),Tensor(int)]".
void collect_tensors(const json::value& value, std::string_view& types, std::vector<Tensor>& into) {
  if (item_at(value, 0).is_array()) {
    for (const json::value& item : items_of(value)) collect_tensors(item, types, into);
    return;
  }
  constexpr std::string_view kOpening = "Tensor(";
  const std::size_t opening = types.find(kOpening);
  if (items_of(value).size() < 5 || opening == std::string_view::npos) return;
  types.remove_prefix(opening + kOpening.size());
  const std::int64_t elements = integer_of(item_at(value, 3)).value_or(-1);
  if (elements < 0 || elements > kMaxCallBytes) {
    throw InputError("a tensor has an impossible number of elements; export the trace again");
  }
  const std::string_view type = types.substr(0, types.find(')'));
  // An undefined tensor only holds a place.
  if (!starts_with(type, "nullptr"))
    into.push_back({type, elements, device_in(text_of(item_at(value, 5)))});
}

std::vector<Tensor> tensors_at(const Arguments& arguments, std::size_t position) {
  std::string_view types = text_of(item_at(arguments.types, position));
  std::vector<Tensor> tensors;
  collect_tensors(item_at(arguments.values, position), types, tensors);
  return tensors;
}

void add_tensors(const std::vector<Tensor>& tensors, CallRecord& record) {
  for (const Tensor& tensor : tensors) {
    record.add_tensor(tensor.type, tensor.elements);
    if (record.name == "scatter") return;
  }
}

const json::value& attribute(const json::value& node, std::string_view name) {
  for (const json::value& each : items_of(member(node, "attrs"))) {
    if (text_of(member(each, "name")) == name) return member(each, "value");
  }
  return member(node, name);
}

/// From schema 1.1.0 on, these repeat the arguments.
CallRecord read_attributes(const json::value& node) {
  CallRecord record;
  record.name = letters_of(text_of(attribute(node, "collective_name")));
  record.type = text_of(attribute(node, "dtype"));
  const auto count = [&](std::string_view name, std::int64_t largest) {
    const auto number = integer_of(attribute(node, name));
    return number >= 0 && number <= largest ? number : std::nullopt;
  };
  record.elements = count("in_msg_nelems", kMaxCallBytes);
  if (record.elements && record.name == "scatter") {
    record.elements =
        share_of(*record.elements, count("out_msg_nelems", kMaxCallBytes).value_or(0));
  }
  record.splits = read_list(attribute(node, "in_split_size"));
  record.group.name = label_of(attribute(node, "pg_name"));
  record.group.size = static_cast<int>(count("pg_size", kMaxRanks).value_or(0));
  record.group.ranks = strided_ranks(count("global_rank_start", kMaxRanks),
                                     count("global_rank_stride", kMaxRanks), record.group.size);
  record.is_async = truth_of(attribute(node, "is_asynchronized_op"));
  return record;
}

/// The arguments are tensors (or none), sequence number, group, rank, name, splits in and out, and
/// then in later versions the group's size, or its start, stride and size.
void read_comm(const json::value& node, CommNode& comm) {
  const Arguments in(node, "input");
  const json::array& values = items_of(in.values);
  CallRecord& record = comm.record;
  const std::size_t name = item_at(in.values, 3).is_string() ? 3 : 4;
  if (item_at(in.values, name).is_string()) {
    record.name = letters_of(text_of(values[name]));
    const json::value& number = values[name - 3];
    comm.request = label_of(number.is_array() ? item_at(number, 0) : number);
    // Before sends and receives had numbers of their own, ranks numbered a collective differently.
    if (const auto is_message = truth_of(item_at(number, 1)); is_message == true) {
      *comm.request += " p2p";
    } else if (is_message == false) {
      record.sequence = integer_of(item_at(number, 0));
    }
    record.group.name = label_of(item_at(values[name - 2], 0));
    record.group_id = integer_of(values[name - 2]);
    record.local_peer = integer_of(values[name - 1]);
    record.splits = read_list(item_at(in.values, name + 1));
    read_group_arguments(values, name + 3, record.group);
    if (record.name == "scatter") {
      add_tensors(tensors_at(Arguments(node, "output"), 0), record);
    } else if (name == 4) {
      add_tensors(tensors_at(in, 0), record);
    }
  }
  record.complete_from(read_attributes(node));
  if (record.name.empty()) {
    throw InputError("a record_param_comms does not name its call; export the trace again");
  }
}

class Collector final : public JsonVisitor {
 public:
  Delivery on_key(std::string_view key) override {
    return key == "nodes" ? Delivery::ByElement : Delivery::Skip;
  }

  void on_value(const json::value& node) override {
    if (!node.is_object()) throw InputError("a node must be an object; export the trace again");
    const std::string_view name = text_of(member(node, "name"));
    if (name == "record_param_comms") {
      CommNode& comm = nodes.comms.emplace_back();
      comm.id = id_of(node);
      comm.parent = parent_of(node);
      read_comm(node, comm);
      for (const Tensor& tensor : tensors_at(Arguments(node, "input"), 0))
        nodes.device = std::max(nodes.device, tensor.device);
    } else if (starts_with(name, "c10d::")) {
      const Arguments in(node, "input");
      CallRecord record = read_operator(name, in.values);
      add_tensors(tensors_at(in, input_position(name)), record);
      nodes.operators.push_back({std::move(record), id_of(node), id_of(node)});
    } else if (starts_with(name, "gloo:")) {
      const Arguments in(node, "input");
      CallRecord record = read_title(name);
      const std::size_t count = record.name == "scatter" ? 1 : items_of(in.values).size();
      for (std::size_t at = 0; at < count; ++at) add_tensors(tensors_at(in, at), record);
      nodes.gloo_annotations.push_back({std::move(record), id_of(node), id_of(node)});
    } else if (starts_with(name, "nccl:")) {
      ++nodes.nccl_annotations;
      if (CallRecord record = read_title(name); record.name == kBarrierAllReduce) {
        add_tensors(tensors_at(Arguments(node, "input"), 0), record);
        nodes.barriers[parent_of(node)] = std::move(record);
      }
    } else if (starts_with(name, "symm_mem::")) {
      nodes.symmetric_calls.push_back(id_of(node));
    } else if (name == "## process_group:init ##") {
      read_groups(text_of(item_at(Arguments(node, "input").values, 0)));
    } else if (const auto number = step_number(name)) {
      nodes.steps.push_back({*number, id_of(node), std::numeric_limits<std::int64_t>::max()});
    }
  }

  Nodes nodes;

 private:
  static std::int64_t id_of(const json::value& node) {
    const std::int64_t id = integer_of(member(node, "id")).value_or(-1);
    if (id < 0) throw InputError("a node has no usable 'id'; export the trace again");
    return id;
  }

  static std::int64_t parent_of(const json::value& node) {
    const json::value& parent = member(node, "parent");
    return integer_of(parent.is_null() ? member(node, "ctrl_deps") : parent).value_or(0);
  }

  void read_groups(std::string_view text) {
    // PyTorch cuts a long list short, and the groups before the cut are whole.
    json::error_code error;
    const json::value list =
        json::parse(std::string(text.substr(0, text.rfind('}') + 1)) + "]", error);
    for (const json::value& config : items_of(list)) {
      ConfiguredGroup& group = nodes.groups.emplace_back();
      group.name = label_of(member(config, "pg_name"));
      group.size = static_cast<int>(read_count(config, "group_size", kMaxRanks).value_or(0));
      group.ranks = read_ranks(member(config, "ranks"));
      if (group.ranks.empty() && member(config, "ranks").is_array()) nodes.world_size = group.size;
      group.id = integer_of(member(config, "uid"));
      if (!group.id) group.id = integer_of(member(config, "backend_id"));
    }
  }
};

/// Throws InputError.
Nodes read_nodes(InputFile& file) {
  Collector collector;
  stream_json(file, collector);
  Nodes& nodes = collector.nodes;
  stable_sort_by(nodes.comms, &CommNode::id);
  for (std::vector<GlooEvent>* events : {&nodes.operators, &nodes.gloo_annotations}) {
    stable_sort_by(*events, &GlooEvent::start);
  }
  return std::move(nodes);
}

/// A barrier wraps the all-reduce that carries it out, and an uneven all-gather its broadcasts.
std::vector<HostAction> nccl_actions(Nodes& nodes, const std::optional<Range>& window) {
  std::set<std::int64_t> wrappers;
  for (const CommNode& comm : nodes.comms) {
    if (comm.record.names_a_call()) wrappers.insert(comm.parent);
  }
  std::map<std::int64_t, std::optional<bool>> is_async;
  for (const GlooEvent& each : nodes.operators) is_async[each.start] = each.record.is_async;
  std::vector<HostAction> actions;
  for (CommNode& comm : nodes.comms) {
    if (const auto found = is_async.find(comm.parent); found != is_async.end() && found->second) {
      comm.record.is_async = found->second;
    }
    is_async[comm.id] = comm.record.is_async;
    if (const auto inner = nodes.barriers.find(comm.id); inner != nodes.barriers.end())
      comm.record.complete_from(inner->second);
    if (wrappers.count(comm.id) > 0 || (window && !window->holds(comm.id))) continue;
    actions.push_back(std::move(comm));
  }
  return actions;
}

/// Whether the call's rank is the caller's own member index, and no root or peer.
bool records_caller(const CallRecord& record) {
  Call call;
  return record.local_peer >= 0 && classify(record.name, call) && call.fan == Call::Fan::None &&
         (call.kind == CollectiveKind::AllReduce || call.kind == CollectiveKind::AllGather ||
          call.kind == CollectiveKind::ReduceScatter || call.kind == CollectiveKind::AllToAll);
}

class Reader final : public RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    Nodes nodes = read_nodes(file);
    RankTrace& rank = add_untimed_rank(file);
    rank.world_size = nodes.world_size;
    rank.device = nodes.device;
    const auto window = choose_steps(nodes.steps, options_.steps, file.path(), rank.summary.steps);
    CallMaker maker(rank, nodes.groups, given_groups_, "capture again with a newer PyTorch",
                    assumptions_);

    std::vector<HostAction> actions;
    if (!nodes.comms.empty()) {
      actions = nccl_actions(nodes, window);
      assumptions_.note("a gloo call beside NCCL's is not replayed",
                        static_cast<std::int64_t>(nodes.gloo_annotations.size()));
      assumptions_.note(kUnseenGraphNote);
      find_rank(actions, maker, rank);
    } else if (nodes.nccl_annotations > 0) {
      maker.fail("its NCCL calls have no record_param_comms; capture again with PyTorch 2");
    } else {
      std::vector<GlooCall> calls =
          pair_gloo_events(nodes.operators, nodes.gloo_annotations, rank, assumptions_);
      place_in_world(calls, nodes.groups, given_groups_, nodes.world_size, rank);
      for (GlooCall& call : calls) {
        if (window && !window->holds(call.caller->start)) continue;
        actions.push_back({std::move(call.record), std::nullopt, std::nullopt});
      }
    }
    build_untimed_program(actions, maker, rank, assumptions_);
    const auto symmetric = count_if(nodes.symmetric_calls,
                                    [&](std::int64_t id) { return !window || window->holds(id); });
    if (symmetric > 0) {
      report_missing_calls("it communicates through symmetric memory, which is not modelled",
                           is_material(symmetric, static_cast<std::int64_t>(rank.calls.size())),
                           options_, rank, assumptions_);
    }
  }

  Reading finish() override {
    explain_no_calls(
        "it has no collective, send or receive, and an execution trace never has those that a CUDA "
        "graph replays; capture a distributed job with CUDA graphs turned off");
    Reading reading = RankReader::finish();
    if (reading.ranks.size() == 1 || options_.groups) return reading;
    for (RankTrace& rank : reading.ranks) {
      for (const std::int64_t member : members_of_unknown_groups_[rank.summary.file]) {
        if (member == rank.summary.rank || !rank.obstacle.empty()) continue;
        rank.obstacle = fmt::format(
            "rank {} is member {} of a group whose ranks are not recorded; give them with --groups",
            rank.summary.rank, member);
      }
    }
    return reading;
  }

 private:
  /// The file gives only the caller's place in each group.
  void find_rank(const std::vector<HostAction>& actions, const CallMaker& maker, RankTrace& rank) {
    for (const HostAction& action : actions) {
      if (!records_caller(action.record) || maker.has_one_rank(action.record)) continue;
      const std::int64_t member = action.record.local_peer.value_or(0);
      const RecordedGroup group = maker.group_of(action.record);
      if (member < static_cast<std::int64_t>(group.ranks.size())) {
        rank.summary.rank = group.ranks[member];
      } else if (member < group.size && group.size == rank.world_size) {
        rank.summary.rank = static_cast<int>(member);
      } else {
        members_of_unknown_groups_[rank.summary.file].insert(member);
      }
    }
  }

  std::map<std::string, std::set<std::int64_t>> members_of_unknown_groups_;  ///< By file.
};

bool recognizes(std::string_view head) {
  return trim(head).substr(0, 1) == "{" && has_key(head, "nodes") &&
         !has_key(head, "traceEvents") &&
         (has_key(head, "schema") || has_key(head, "op_schema") || has_key(head, "ctrl_deps"));
}

}  // namespace

TraceFormat format() {
  return {"pytorch_et", recognizes, new_reader<Reader>, TraceFormat::kSteps | TraceFormat::kGroups};
}

}  // namespace inflight::pytorch_et
