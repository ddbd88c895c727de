#include "traces/formats/chakra/nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

#include "models/base/text.h"
#include "traces/formats/chakra/pytorch_inputs.h"
#include "traces/formats/chakra/wire.h"
#include "traces/formats/pytorch/call_record.h"
#include "traces/io/json.h"
#include "traces/workload/communication_kernels.h"
#include "traces/workload/rank_trace.h"

namespace inflight::chakra {
namespace {

template <class Real, class Bits>
std::optional<std::int64_t> whole_number(Bits bits) {
  Real real = 0;
  std::memcpy(&real, &bits, sizeof real);
  if (!(std::abs(static_cast<double>(real)) < 9e18) || real != std::floor(real)) return {};
  return static_cast<std::int64_t>(real);
}

std::optional<std::int64_t> integer_in(const Field& value) {
  const std::uint64_t bits = value.bits;
  if (value.number == kString) return parse_integer(value.bytes);
  if (value.wire == Field::Wire::Delimited) return {};
  switch (value.number) {
    case kDouble:
      return whole_number<double>(bits);
    case kFloat:
      return whole_number<float>(static_cast<std::uint32_t>(bits));
    case kSint32:
    case kSint64:
      return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    case kSfixed32:
      return static_cast<std::int32_t>(bits);
    default:
      return static_cast<std::int64_t>(bits);
  }
}

/// A named value. Producers disagree on types, so it is converted to whichever the caller needs.
/// Everything here throws Malformed.
class Attribute {
 public:
  explicit Attribute(std::string_view message) {
    while (!message.empty()) {
      const Field field = take_field(message);
      if (field.number == kAttributeName) name_ = field.delimited();
      if (field.number >= kDouble) value_ = field;
    }
  }

  std::string_view name() const { return name_; }
  /// From any type that holds a whole number from `least` to `most`.
  std::int64_t integer(std::int64_t least, std::int64_t most) const {
    const std::optional<std::int64_t> number = integer_in(value_);
    if (!number) fail("is not a whole number");
    if (*number < least || *number > most) {
      fail(fmt::format("is {}, outside {} to {}", *number, least, most));
    }
    return *number;
  }

  bool is_zero() const { return value_.bits == 0 && value_.bytes.empty(); }
  /// A string, or the digits of a number.
  std::string text() const {
    if (value_.number == kString || value_.number == kBytes) return std::string(value_.delimited());
    if (value_.number == 0) return "";
    return std::to_string(integer(0, std::numeric_limits<std::int64_t>::max()));
  }

  /// From a list of booleans or integers, each from 0 to `most`.
  std::vector<std::int64_t> list(std::int64_t most) const {
    if (value_.number % 2 == 1) return {integer(0, most)};
    std::vector<std::int64_t> values;
    for (std::string_view rest = value_.bytes; !rest.empty();) {
      for_each_varint(take_field(rest), [&](std::uint64_t value) {
        if (value > static_cast<std::uint64_t>(most)) fail(fmt::format("lists {}", value));
        values.push_back(static_cast<std::int64_t>(value));
      });
    }
    return values;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw Malformed{fmt::format("the attribute {} {}", name_, cause)};
  }

  std::string_view name_;
  Field value_;
};

constexpr std::uint64_t kMaxRecord = 256 * kMiB;
constexpr std::size_t kMaxName = 80;
constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();

/// A file's records, each of which follows its length.
class Records {
 public:
  explicit Records(InputFile& file) : file_(file), rest_(file.chunk()) {}

  /// Valid until the next call. Throws Malformed.
  std::optional<std::string_view> next() {
    start_ = offset_;
    if (!refill()) return {};
    std::string digits;
    do {
      digits += take(1);
    } while ((digits.back() & 0x80) != 0 && digits.size() < 10);
    std::string_view unread = digits;
    const std::uint64_t length = take_varint(unread);
    if (length > kMaxRecord) throw Malformed{fmt::format("a record claims {} bytes", length)};
    return take(length);
  }

  std::uint64_t start() const { return start_; }

 private:
  bool refill() {
    if (rest_.empty()) {
      file_.advance();
      rest_ = file_.chunk();
    }
    return !rest_.empty();
  }

  std::string_view take(std::size_t count) {
    offset_ += count;
    taken_.clear();
    while (taken_.size() < count) {
      if (!refill()) throw Malformed{"the file ends inside a record"};
      const std::string_view piece = rest_.substr(0, count - taken_.size());
      taken_ += piece;
      rest_.remove_prefix(piece.size());
    }
    return taken_;
  }

  InputFile& file_;
  std::string_view rest_;
  std::string taken_;
  std::uint64_t offset_ = 0;
  std::uint64_t start_ = 0;
};

/// Files of late 2023 begin with a node, which has a type or an id.
bool is_metadata(std::string_view record) {
  while (!record.empty()) {
    if (take_field(record).wire != Field::Wire::Delimited) return false;
  }
  return true;
}

int small_integer(const Attribute& attribute, int least = 0) {
  return static_cast<int>(attribute.integer(least, kMaxRanks));
}

/// Returns how many nodes follow, if it says.
std::optional<std::int64_t> read_metadata(std::string_view record, NodeFile& file) {
  std::optional<std::int64_t> nodes;
  while (!record.empty()) {
    const Field field = take_field(record);
    if (field.number != kMetadataAttribute) continue;
    const Attribute attribute(field.bytes);
    const std::string_view name = attribute.name();
    if (name == extra::kVersion) file.is_ours = attribute.integer(1, extra::kCurrentVersion) > 0;
    if (name == extra::kWorldSize) file.world_size = small_integer(attribute);
    if (name == extra::kNodes) nodes = attribute.integer(0, kMax);
    if (name == extra::kHasTimes) file.has_times = !attribute.is_zero();
    if (name == extra::kGpu) file.gpu = attribute.text();
    if (name == extra::kHost) file.host = attribute.text();
    if (name == extra::kRanksPerHost) file.ranks_per_host = small_integer(attribute);
    if (name == extra::kAssumption) {
      const std::string text = attribute.text();
      const std::size_t space = text.find(' ');
      const std::int64_t count = parse_integer(text.substr(0, space)).value_or(1);
      file.assumptions.push_back(
          {text.substr(space + 1), std::clamp<std::int64_t>(count, 1, kMax / kMaxRanks / 1024)});
    }
  }
  return nodes;
}

void read_communication(const Attribute& attribute, Communication& into) {
  const std::string_view name = attribute.name();
  if (name == "comm_type") into.comm_type = attribute.integer(0, kCollectiveKinds.size() - 1);
  if (name == "comm_size") into.size = attribute.integer(0, kMaxCallBytes);
  if (name == "pg_name") into.group = attribute.text();
  if (name == "comm_src") into.source = small_integer(attribute, kNone);
  if (name == "comm_dst") into.destination = small_integer(attribute, kNone);
  if (name == "comm_tag") into.tag = attribute.integer(kMin, kMax);
  if (name == "involved_dim") {
    for (const std::int64_t involved : attribute.list(1))
      into.dimensions += involved != 0 ? '1' : '0';
    if (into.dimensions.find('0') == std::string::npos) into.dimensions.clear();
  }
  if (name == extra::kRoot) into.root = small_integer(attribute);
  if (name == extra::kParts) into.parts = attribute.list(kMaxCallBytes);
  if (name == extra::kGroup) into.group_title = attribute.text();
  if (name == extra::kMode) {
    const auto mode = std::find(kModeNames.begin(), kModeNames.end(), attribute.text());
    if (mode == kModeNames.end()) throw Malformed{"a message is of no known mode"};
    into.mode = static_cast<Message::Mode>(mode - kModeNames.begin());
  }
  try {
    if (name == extra::kKind) into.kind = parse_collective_kind(attribute.text());
    if (name == extra::kDataType) into.type = parse_data_type(attribute.text());
    if (name == extra::kOperator) into.op = parse_reduce_op(attribute.text());
  } catch (const InputError& error) {
    throw Malformed{error.what()};
  }
}

void read_attribute(const Attribute& attribute, Node& node) {
  const std::string_view name = attribute.name();
  if (name == "is_cpu_op") node.on_host = attribute.integer(0, 1) != 0;
  if (name == "stream") node.stream = attribute.integer(kMin, kMax);
  if (name == "num_ops" || name == "tensor_size") node.has_roofline |= !attribute.is_zero();
  if (name == extra::kPicoseconds) node.exact_duration = attribute.integer(0, kNever - 1);
  if (name == extra::kUnit) node.unit = small_integer(attribute, kNone);
  if (name == extra::kUnsimulated) node.unsimulated = attribute.text();
  if (node.communication) read_communication(attribute, *node.communication);
}

void read_inputs(std::string_view inputs, Node& node, NodeFile& file) {
  const bool lists_groups =
      node.type == NodeType::Metadata || contains(node.name, "process_group:init");
  const bool records_call = node.name == "record_param_comms";
  if (!lists_groups && !records_call && !node.communication) return;
  std::string_view values;
  std::string_view types;
  while (!inputs.empty()) {
    const Field field = take_field(inputs);
    if (field.number == kValues) values = field.bytes;
    if (field.number == kTypes) types = field.bytes;
  }
  if (lists_groups) read_process_groups(values, file);
  if (records_call) read_call_record(values, node);
  if (!lists_groups) file.device = std::max(file.device, pytorch::device_in(values));
  if (node.communication && !node.communication->type) {
    node.communication->type = data_type_in(types, node.name);
  }
}

/// Older schemas gave the same numbers other meanings, so their files would be misread.
void refuse_old_schema(const Field& field, const Node& node, bool has_header,
                       const NodeFile& file) {
  if (node.type >= NodeType::Storage) return;
  const bool is_number = field.wire == Field::Wire::Varint;
  const bool is_first = !has_header && field.number >= kInputs && is_number;
  if (!is_first && (field.number != kStorageInfo || is_number)) return;
  throw InputError(fmt::format(
      "{}: is in {}, which is incompatible with the schema of October 2023 onward; generate or "
      "convert it again with a current Chakra",
      file.path, is_first ? "Chakra's first schema (.eg)" : "a Chakra schema of mid-2023"));
}

Node read_node(std::string_view record, bool has_header, NodeFile& file) {
  Node node;
  for (std::string_view rest = record; !rest.empty();) {
    const Field field = take_field(rest);
    if (field.number != kType) continue;
    if (field.varint() > static_cast<std::uint64_t>(NodeType::DataOperation)) {
      throw Malformed{fmt::format("a node is of the unknown type {}", field.bits)};
    }
    node.type = static_cast<NodeType>(field.bits);
  }
  if (node.type >= NodeType::Send && node.type <= NodeType::Collective) {
    node.communication = std::make_unique<Communication>();
  }
  std::string_view inputs;
  std::string_view name;
  while (!record.empty()) {
    const Field field = take_field(record);
    refuse_old_schema(field, node, has_header, file);
    if (field.number == kId) node.id = field.varint();
    if (field.number == kName) name = field.delimited();
    if (field.number == kName) node.name = name.substr(0, kMaxName);
    if (field.number == kDuration) node.duration = field.varint();
    if (field.number == kInputs) inputs = field.delimited();
    if (field.number == kAttribute) read_attribute(Attribute(field.delimited()), node);
    if (field.number == kControlParents || field.number == kDataParents) {
      auto& parents = field.number == kDataParents ? node.data_parents : node.control_parents;
      for_each_varint(field, [&](std::uint64_t id) { parents.push_back(id); });
    }
  }
  // Early converters gave the type of a collective to the host operators around it.
  if (node.on_host && node.communication && !node.communication->size &&
      !node.communication->comm_type) {
    node.communication.reset();
    node.type = NodeType::Compute;
  }
  // The converter takes a kernel for compute unless it knows the name.
  if (node.type == NodeType::Compute && !node.on_host && !file.is_ours) {
    node.unsimulated =
        is_nccl_kernel(name) ? function_name(name) : communication_kernel(name).value_or("");
  }
  read_inputs(inputs, node, file);
  return node;
}

}  // namespace

std::string describe(const Node& node) { return fmt::format("node {} '{}'", node.id, node.name); }

bool starts_like_chakra(std::string_view head) {
  // Text can pass for a record by chance, but has none of the bytes that open a name or a type.
  if (head.substr(0, 256).find_first_of("\x12\x18\x05") == std::string_view::npos) return false;
  try {
    std::uint64_t length = take_varint(head);
    if (length == 0) length = take_varint(head);
    // The first field's tag is one byte. A pickle's frame could pass for a longer one.
    if (!head.empty() && (head.front() & 0x80) != 0) return false;
    if (length > head.size()) return length <= kMaxRecord && take_field(head).number <= kType;
    std::string_view record = head.substr(0, length);
    if (take_field(record).number > kType) return false;
    while (!record.empty()) take_field(record);
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

NodeFile read_nodes(InputFile& input) {
  NodeFile file;
  file.path = input.path();
  Records records(input);
  try {
    std::optional<std::string_view> record = records.next();
    const bool has_header = record && is_metadata(*record);
    std::optional<std::int64_t> promised;
    if (has_header) {
      promised = read_metadata(*record, file);
      record = records.next();
    }
    for (; record; record = records.next()) {
      // A run of zeros would otherwise make a node of each byte.
      if (record->empty()) throw Malformed{"a record is empty"};
      file.nodes.push_back(read_node(*record, has_header, file));
    }
    if (promised && *promised != static_cast<std::int64_t>(file.nodes.size())) {
      throw Malformed{fmt::format("it has {} of its {} nodes", file.nodes.size(), *promised)};
    }
  } catch (const Malformed& error) {
    throw InputError(fmt::format("{}: record at byte {}: {}; copy or convert the trace again",
                                 file.path, records.start(), error.cause));
  }
  return file;
}

}  // namespace inflight::chakra
