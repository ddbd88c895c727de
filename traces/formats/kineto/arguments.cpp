#include "traces/formats/kineto/arguments.h"

#include <algorithm>

#include "models/base/text.h"
#include "traces/formats/pytorch/gloo.h"
#include "traces/io/json.h"

namespace inflight::kineto {
namespace {

namespace json = boost::json;
using namespace pytorch;

/// The positional arguments of record_param_comms: tensors, sequence number, group, rank, name,
/// input splits, output splits, and then the group.
CallRecord read_concrete_inputs(const json::value& inputs) {
  CallRecord record;
  const json::array& items = items_of(inputs);
  if (items.size() != 7 && items.size() != 8 && items.size() != 10) return record;
  // Seven are those of the oldest calls, or of a later wait, whose splits come one place earlier.
  if (items.size() == 7 && !read_list(items[6])) return record;
  record.local_peer = integer_of(items[3]);
  record.splits = read_list(items[5]);
  read_group_arguments(items, 7, record.group);
  return record;
}

bool is_shape(const json::value& value) {
  return value.is_array() && !item_at(value, 0).is_array();
}

}  // namespace

CallRecord read_call_arguments(const json::value& args) {
  CallRecord record;
  record.name = letters_of(text_of(member(args, "Collective name")));
  if (!record.name.empty() && !record.names_a_call()) return record;
  record.type = text_of(member(args, "dtype"));
  record.elements = read_count(args, "In msg nelems", kMaxCallBytes);
  record.out_elements = read_count(args, "Out msg nelems", kMaxCallBytes);
  if (record.out_elements &&
      (record.name == "scatter" || (record.name == "recv" && record.elements.value_or(0) == 0)))
    record.elements = share_of(record.elements.value_or(0), *record.out_elements);
  record.splits = read_list(member(args, "In split size"));
  record.group.name = label_of(member(args, "Process Group Name"));
  record.group.size = static_cast<int>(read_count(args, "Group size", kMaxRanks).value_or(0));
  record.group.ranks = read_ranks(member(args, "Process Group Ranks"));
  if (record.group.ranks.empty()) {
    record.group.ranks =
        strided_ranks(integer_of(member(args, "Global rank start")),
                      integer_of(member(args, "Global rank stride")), record.group.size);
  }
  record.group_id = integer_of(member(args, "Process Group ID"));
  record.local_peer = integer_of(member(args, "Rank"));
  record.listed_peer = integer_of(member(args, record.name == "recv" ? "Src Rank" : "Dst Rank"));
  if (const auto number = integer_of(member(args, "Seq")); number && *number >= 0) {
    record.sequence = number;
  }
  record.complete_from(read_concrete_inputs(member(args, "Concrete Inputs")));
  return record;
}

CallRecord read_call_annotation(std::string_view title, const json::value& args) {
  CallRecord record = read_title(title);
  const json::array& shapes = items_of(member(args, "Input Dims"));
  const json::array& types = items_of(member(args, "Input type"));
  // A coalesced call lists one shape for each of its tensors, and a scatter one for each share.
  for (std::size_t index = 0; index < std::min(shapes.size(), types.size()); ++index) {
    Call sized;
    const std::string_view type = text_of(types[index]);
    // A list of tensors has no type.
    if (!is_shape(shapes[index]) || (index > 0 && !set_size(type, 0, sized))) break;
    record.add_tensor(type, count_elements(shapes[index]));
    if (record.name == "scatter") break;
  }
  return record;
}

CallRecord read_call_operator(std::string_view name, const json::value& args) {
  CallRecord record = read_operator(name, member(args, "Concrete Inputs"));
  const json::value& input = item_at(member(args, "Input Dims"), input_position(name));
  const json::value& shape = is_shape(input) ? input : item_at(input, 0);
  if (is_shape(shape) && !items_of(shape).empty() &&
      (is_shape(input) || items_of(input).size() == 1)) {
    record.elements = count_elements(shape);
  }
  return record;
}

std::optional<ReduceOp> operator_in_kernel_name(std::string_view name) {
  name = name.substr(0, name.find('('));
  if (contains(name, "_Max_")) return ReduceOp::Max;
  if (contains(name, "_Min_")) return ReduceOp::Min;
  return std::nullopt;
}

}  // namespace inflight::kineto
