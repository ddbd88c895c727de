#include "traces/formats/pytorch_et/nodes.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <limits>

#include "models/base/text.h"
#include "traces/io/json_stream.h"

namespace inflight::pytorch_et {
namespace {

namespace json = boost::json;
using namespace pytorch;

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

}  // namespace

Nodes read_nodes(InputFile& file) {
  Collector collector;
  stream_json(file, collector);
  Nodes& nodes = collector.nodes;
  std::stable_sort(nodes.comms.begin(), nodes.comms.end(),
                   [](const CommNode& left, const CommNode& right) { return left.id < right.id; });
  for (std::vector<GlooEvent>* events : {&nodes.operators, &nodes.gloo_annotations}) {
    std::stable_sort(events->begin(), events->end(),
                     [](const GlooEvent& a, const GlooEvent& b) { return a.start < b.start; });
  }
  return std::move(nodes);
}

}  // namespace inflight::pytorch_et
