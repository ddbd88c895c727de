#include "testbenches/cosim/contracts/shape.h"

#include <fmt/core.h>

#include <charconv>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

struct Dimension {
  const char* parameter;
  int Shape::*member;
  bool is_power_of_two;  ///< Whether to suggest one when it falls short.
};

constexpr Dimension kDimensions[] = {{"Entries", &Shape::entries, false},
                                     {"Ports", &Shape::ports, false},
                                     {"Iterations", &Shape::iterations, false},
                                     {"Queues", &Shape::queues, true},
                                     {"Cells", &Shape::cells, true},
                                     {"Bytes", &Shape::bytes, true},
                                     {"Fp64", &Shape::fp64, false},
                                     {"Stages", &Shape::stages, false},
                                     {"Children", &Shape::children, false},
                                     {"Slots", &Shape::slots, true},
                                     {"QueuePairs", &Shape::queue_pairs, true}};

}  // namespace

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& entry : split(std::string(text), " ;,")) {
    const std::size_t equals = entry.find('=');
    const char* const end = entry.data() + entry.size();
    const char* const digits = equals == std::string::npos ? end : entry.data() + equals + 1;
    int value = -1;
    if (std::from_chars(digits, end, value).ptr != end || value < 0) {
      throw InputError(fmt::format("'{}' is not NAME=NUMBER; write it like Ports=8", entry));
    }
    parameters[entry.substr(0, equals)] = value;
  }
  return parameters;
}

std::string text_of(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

Shape shape_of(const Parameters& parameters) {
  Shape shape;
  for (const Dimension& each : kDimensions) {
    const auto found = parameters.find(each.parameter);
    if (found != parameters.end()) shape.*each.member = static_cast<int>(found->second);
  }
  return shape;
}

Parameters shortfall(const Shape& built, const Shape& demand, bool is_ours) {
  Parameters lacking;
  for (const auto& [parameter, member, is_power_of_two] : kDimensions) {
    const int needed = demand.*member;
    const bool falls_short = member == &Shape::stages
                                 ? is_ours && needed != 0 && built.stages != needed
                                 : built.*member < needed;
    if (falls_short) lacking[parameter] = is_power_of_two ? 1 << index_bits(needed) : needed;
  }
  return lacking;
}

}  // namespace inflight
