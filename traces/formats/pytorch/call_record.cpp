#include "traces/formats/pytorch/call_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/io/json.h"

namespace inflight::pytorch {
namespace {

namespace json = boost::json;

struct TypeSpelling {
  /// As PyTorch's scalar types, C++ and Python name it, each between bars.
  std::string_view names;
  DataType type;
  int numbers = 1;  ///< In one element.
};

constexpr std::array<TypeSpelling, 17> kTypes{{
    {"|float|float32|", DataType::Fp32},
    {"|double|float64|", DataType::Fp64},
    {"|half|float16|", DataType::Fp16},
    {"|bfloat16|", DataType::Bf16},
    {"|float8_e4m3fn|float8_e4m3fnuz|", DataType::Fp8E4m3},
    {"|float8_e5m2|float8_e5m2fnuz|", DataType::Fp8E5m2},
    {"|char|signed char|int8|", DataType::Int8},
    {"|byte|unsigned char|uint8|bool|float8_e8m0fnu|float4_e2m1fn_x2|", DataType::Uint8},
    {"|short|short int|int16|", DataType::Int16},
    {"|uint16|short unsigned int|unsigned short|", DataType::Uint16},
    {"|int|int32|", DataType::Int32},
    {"|uint32|unsigned int|", DataType::Uint32},
    {"|long|long int|long long|int64|", DataType::Int64},
    {"|uint64|long unsigned int|unsigned long|", DataType::Uint64},
    {"|complexhalf|complex<c10::half>|complex32|", DataType::Fp16, 2},
    {"|complexfloat|complex<float>|complex64|", DataType::Fp32, 2},
    {"|complexdouble|complex<double>|complex128|", DataType::Fp64, 2},
}};

}  // namespace

void CallRecord::complete_from(const CallRecord& other) {
  if (!names_a_call() && !other.name.empty()) name = other.name;
  if (name == "barrier" && other.name == kBarrierAllReduce && other.elements) {
    name = other.name;
    type = other.type;
    elements = other.elements;
  }
  if (type.empty()) type = other.type;
  if (!out_elements) out_elements = other.out_elements;
  if (!elements) elements = other.elements;
  if (!splits) splits = other.splits;
  if (group.name.empty()) group.name = other.group.name;
  if (group.ranks.empty()) group.ranks = other.group.ranks;
  if (group.size == 0) group.size = other.group.size;
  if (!group_id) group_id = other.group_id;
  if (!local_peer) local_peer = other.local_peer;
  if (!listed_peer) listed_peer = other.listed_peer;
  if (!sequence) sequence = other.sequence;
  if (!is_root) is_root = other.is_root;
  if (!is_async) is_async = other.is_async;
  if (!op) op = other.op;
}

bool CallRecord::names_a_call() const {
  constexpr std::array<std::string_view, 6> kOthers{"",          "wait",  "init",
                                                    "coalesced", "split", "newwindow"};
  return std::find(kOthers.begin(), kOthers.end(), name) == kOthers.end();
}

void CallRecord::add_tensor(std::string_view tensor_type, std::int64_t tensor_elements) {
  if (elements.value_or(0) == 0) type = tensor_type;
  if (tensor_elements > 0 && type != tensor_type) {
    const auto bytes_of = [](std::string_view spelling, std::int64_t count) {
      Call call;
      if (set_size(spelling, count, call)) return call.bytes;
      throw InputError(fmt::format("the size of the data type '{:.40}' is not known", spelling));
    };
    elements = bytes_of(type, elements.value_or(0));
    tensor_elements = bytes_of(tensor_type, tensor_elements);
    type = "byte";
  }
  // Beyond what is accepted later, and short of an overflow.
  elements = std::min(elements.value_or(0) + tensor_elements, 2 * kMaxCallBytes);
}

std::optional<std::int64_t> read_count(const json::value& object, std::string_view key,
                                       std::int64_t largest) {
  const json::value& value = member(object, key);
  if (value.is_null()) return std::nullopt;
  const std::int64_t count = integer_of(value).value_or(-1);
  if (count < 0 || count > largest) {
    throw InputError(fmt::format(
        "'{}' must be a whole number from 0 to {}, not '{:.40}'; export the trace again", key,
        largest, label_of(value)));
  }
  return count;
}

std::vector<int> read_ranks(const json::value& list) {
  std::vector<int> ranks;
  for (const std::int64_t rank : read_list(list).value_or(std::vector<std::int64_t>{})) {
    if (rank < 0 || rank >= kMaxRanks) {
      throw InputError(fmt::format("a group lists the rank {}; export the trace again", rank));
    }
    ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
}

std::string letters_of(std::string_view text) {
  std::string letters = lower_case(text);
  const auto is_other = [](char letter) { return letter < 'a' || letter > 'z'; };
  erase_if(letters, is_other);
  return letters;
}

std::optional<std::vector<std::int64_t>> read_list(const json::value& list) {
  std::vector<std::int64_t> numbers;
  if (list.is_array()) {
    for (const json::value& item : list.get_array()) {
      const auto number = integer_of(item);
      if (!number) return std::nullopt;
      numbers.push_back(*number);
    }
    return numbers;
  }
  std::string_view text = trim(text_of(list));
  if (text.size() < 2 || text.front() != '[' || text.back() != ']') return std::nullopt;
  text = trim(text.substr(1, text.size() - 2));
  while (!text.empty()) {
    const std::size_t comma = std::min(text.find(','), text.size());
    const auto number = parse_integer(text.substr(0, comma));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
    text.remove_prefix(std::min(comma + 1, text.size()));
  }
  return numbers;
}

std::vector<int> strided_ranks(std::optional<std::int64_t> start,
                               std::optional<std::int64_t> stride, int size) {
  // A negative start or stride marks a group whose ranks are not evenly spaced.
  if (!start || !stride || *start < 0 || *stride <= 0 || *start >= kMaxRanks ||
      *stride >= kMaxRanks || *start + *stride * (size - 1) >= kMaxRanks) {
    return {};
  }
  std::vector<int> ranks(size);
  for (int index = 0; index < size; ++index) {
    ranks[index] = static_cast<int>(*start + *stride * index);
  }
  return ranks;
}

void read_group_arguments(const json::array& arguments, std::size_t first, RecordedGroup& group) {
  if (arguments.size() <= first) return;
  const bool has_stride = arguments.size() >= first + 3;
  const std::int64_t size = integer_of(arguments[has_stride ? first + 2 : first]).value_or(0);
  if (size < 1 || size > kMaxRanks) return;
  group.size = static_cast<int>(size);
  if (has_stride) {
    group.ranks =
        strided_ranks(integer_of(arguments[first]), integer_of(arguments[first + 1]), group.size);
  }
}

std::int64_t count_elements(const json::value& shape) {
  constexpr const char* kComplaint = "a tensor has an impossible shape; export the trace again";
  if (!shape.is_array()) throw InputError(kComplaint);
  std::int64_t elements = 1;
  for (const json::value& dimension : shape.get_array()) {
    const std::int64_t extent = integer_of(dimension).value_or(-1);
    if (extent < 0 || (extent > 0 && elements > kMaxCallBytes / extent)) {
      throw InputError(kComplaint);
    }
    elements *= extent;
  }
  return elements;
}

std::int64_t share_of(std::int64_t in, std::int64_t out) {
  return in > 0 && out > 0 ? std::min(in, out) : std::max(in, out);
}

CallRecord read_title(std::string_view title) {
  CallRecord record;
  title.remove_prefix(title.find(':') + 1);
  record.name = letters_of(title);
  if (const std::size_t arrow = std::min(title.find("->"), title.find("<-"));
      arrow != std::string_view::npos) {
    record.local_peer = parse_integer(title.substr(arrow + 2));
  }
  return record;
}

int device_in(std::string_view text) {
  constexpr std::string_view kPrefix = "cuda:";
  const std::size_t start = text.find(kPrefix);
  if (start == std::string_view::npos) return kNone;
  text = text.substr(start + kPrefix.size(), 4);
  const auto number = parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
  return static_cast<int>(number.value_or(kNone));
}

bool classify(std::string_view name, Call& call) {
  if (name == "gather" || name == "scatter") {
    call.kind = CollectiveKind::AllToAll;
    call.fan = name == "gather" ? Call::Fan::Gather : Call::Fan::Scatter;
    return true;
  }
  if (name == "send" || name == "recv" || name == "recvanysource") {
    call.role = name == "send" ? Operation::Kind::Send : Operation::Kind::Receive;
    call.kind = CollectiveKind::SendRecv;
    return true;
  }
  // A sparse tensor has the shape of the dense one, which says nothing of what is sent.
  if (contains(name, "sparse")) return false;
  // Names carry suffixes such as "base" and "coalesced". The first that fits wins.
  constexpr std::array<std::pair<std::string_view, CollectiveKind>, 7> kStems{{
      {"reducescatter", CollectiveKind::ReduceScatter},
      {"allreduce", CollectiveKind::AllReduce},
      {"barrier", CollectiveKind::Barrier},
      {"allgather", CollectiveKind::AllGather},
      {"alltoall", CollectiveKind::AllToAll},
      {"broadcast", CollectiveKind::Broadcast},
      {"reduce", CollectiveKind::Reduce},
  }};
  for (const auto& [stem, kind] : kStems) {
    if (contains(name, stem)) {
      call.kind = kind;
      return true;
    }
  }
  return false;
}

bool set_size(std::string_view type, std::int64_t elements, Call& call) {
  std::string spelling = lower_case(trim(type));
  for (const std::string_view prefix : {"c10::", "torch."}) {
    if (starts_with(spelling, prefix)) spelling.erase(0, prefix.size());
  }
  spelling = "|" + spelling + "|";
  for (const TypeSpelling& known : kTypes) {
    if (contains(known.names, spelling)) {
      call.type = known.type;
      call.bytes = elements * known.numbers * size_of(known.type);
      return true;
    }
  }
  return false;
}

}  // namespace inflight::pytorch
