#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace inflight {

/// The parameters of one build of a module that bear on its ports or on what it can do. Those that
/// it does not declare are 0.
struct Shape {
  int entries = 0;
  int ports = 0;
  int iterations = 0;
  int queues = 0;
  int cells = 0;
  int bytes = 0;
  int fp64 = 0;
  int stages = 0;
  int children = 0;
  int slots = 0;
  int queue_pairs = 0;
  /// Masks of what an ALU declares, by ReduceOp and by DataType. Without a declaration it has all.
  unsigned operations = 0;
  unsigned types = 0;
};

/// By their names in the RTL.
using Parameters = std::map<std::string, std::int64_t>;

/// From "Ports=8 Iterations=2". Throws InputError.
Parameters parse_parameters(std::string_view text);
std::string text_of(const Parameters& parameters);
/// Ignores names that Shape lacks.
Shape shape_of(const Parameters& parameters);
/// The parameters of `built` that fall short, with values that would do. Only our own ALU must have
/// the depth that the settings give. A user's depth is left to its scoreboard.
Parameters shortfall(const Shape& built, const Shape& demand, bool is_ours);

/// SystemVerilog's $clog2, and at least 1.
constexpr int index_bits(std::int64_t count) {
  int bits = 1;
  while ((std::int64_t{1} << bits) < count) ++bits;
  return bits;
}

}  // namespace inflight
