#include "traces/formats/chakra/pytorch_inputs.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <utility>

#include "models/base/text.h"
#include "traces/formats/chakra/wire.h"
#include "traces/io/json.h"
#include "traces/workload/rank_trace.h"

namespace inflight::chakra {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

struct Spelling {
  std::string_view in_tensor;
  std::string_view in_kernel;
  DataType type;
};

constexpr std::array<Spelling, 11> kSpellings{{
    {"float", "_f32_", DataType::Fp32},
    {"double", "_f64_", DataType::Fp64},
    {"c10::Half", "_f16_", DataType::Fp16},
    {"c10::BFloat16", "_bf16_", DataType::Bf16},
    {"c10::Float8_e4m3fn", "_f8e4m3_", DataType::Fp8E4m3},
    {"c10::Float8_e5m2", "_f8e5m2_", DataType::Fp8E5m2},
    {"signed char", "_i8_", DataType::Int8},
    {"unsigned char", "_u8_", DataType::Uint8},
    {"bool", "_u8_", DataType::Uint8},
    {"int", "_u32_", DataType::Int32},
    {"long int", "_u64_", DataType::Int64},
}};

int rank_count(const boost::json::value& value) {
  const std::int64_t number = integer_of(value).value_or(kNone);
  if (number < 0 || number >= kMaxRanks) throw Malformed{"a process group has an impossible rank"};
  return static_cast<int>(number);
}

}  // namespace

std::optional<DataType> data_type_in(std::string_view input_types, std::string_view kernel_name) {
  constexpr std::string_view kTensor = "Tensor(";
  if (const std::size_t start = input_types.find(kTensor); start != kNowhere) {
    input_types.remove_prefix(start + kTensor.size());
    for (const Spelling& spelling : kSpellings) {
      if (input_types.substr(0, input_types.find(')')) == spelling.in_tensor) return spelling.type;
    }
  }
  for (const Spelling& spelling : kSpellings) {
    if (contains(kernel_name, spelling.in_kernel)) return spelling.type;
  }
  return {};
}

std::optional<std::int64_t> comm_type_of_annotation(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, int>, 8> kTypes{{{"allreduce", 0},
                                                                    {"allgather", 2},
                                                                    {"alltoall", 6},
                                                                    {"reducescatter", 7},
                                                                    {"broadcast", 5},
                                                                    {"reduce", 1},
                                                                    {"gather", 3},
                                                                    {"scatter", 4}}};
  if (name.substr(0, 5) != "nccl:") return {};
  const std::string letters = join(split(name.substr(5), "_"), "");
  for (const auto& [start, type] : kTypes) {
    if (starts_with(letters, start)) return type;
  }
  return {};
}

void read_call_record(std::string_view values, Node& node) {
  node.waits = contains(values, "'wait'");
  // A call's number follows its tensors, and a wait has none.
  std::size_t position = 1;
  for (int depth = 0; !node.waits && position < values.size(); ++position) {
    depth += (values[position] == '[' ? 1 : 0) - (values[position] == ']' ? 1 : 0);
    if (depth == 0) break;
  }
  const std::size_t first = values.find_first_of("0123456789", position);
  if (first == kNowhere) return;
  node.sequence = parse_integer(values.substr(first, values.find_first_of(",]", first) - first));
}

void read_process_groups(std::string_view values, NodeFile& file) {
  // Item by item, since PyTorch cuts a long list short.
  for (std::size_t start = values.find('{'); start != kNowhere;) {
    const std::size_t end = values.find('}', start);
    if (end == kNowhere) return;
    boost::json::error_code error;
    const boost::json::value item =
        boost::json::parse(values.substr(start, end + 1 - start), error);
    start = values.find('{', end);
    const std::string name = label_of(member(item, "pg_name"));
    const boost::json::array* listed = member(item, "ranks").if_array();
    if (name.empty() || listed == nullptr) continue;
    std::vector<int> ranks;
    for (const boost::json::value& rank : *listed) ranks.push_back(rank_count(rank));
    if (const auto& size = member(item, "group_size"); ranks.empty() && !size.is_null()) {
      file.world_size = std::max(file.world_size, rank_count(size));
    }
    file.groups[name] = std::move(ranks);
  }
}

}  // namespace inflight::chakra
