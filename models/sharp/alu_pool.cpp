#include "models/sharp/alu_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {

BeatCycles parse_beat_cycles(const std::string& text) {
  constexpr std::int64_t kSlowest = 1024;
  BeatCycles cycles;
  cycles.fill(1);
  if (lower_case(text) == "none") return cycles;
  for (const std::string& entry : split(text, ",; ")) {
    const std::vector<std::string> parts = split(entry, ":");
    const std::int64_t count = parts.size() == 2 ? parse_quantity(parts[1], Unit::Count) : 0;
    if (count < 1 || count > kSlowest) {
      throw InputError(fmt::format(
          "'{}' is not TYPE:CYCLES with 1 to {} cycles; write it like fp64:2", entry, kSlowest));
    }
    cycles[static_cast<int>(parse_data_type(parts[0]))] = count;
  }
  return cycles;
}

AluPool::AluPool(const SharpConfig::Alus& config, int ports)
    : clock_(config.clock),
      width_(config.width),
      depth_(clock_.cycles(config.depth)),
      cycles_(parse_beat_cycles(config.cycles)),
      pooled_(config.placement == "pooled"),
      free_(pooled_ ? config.count : ports, 0),
      busy_(pooled_ ? 1 : ports, 0) {}

Booking AluPool::book(Time now, int port, DataType type, Bytes bytes) {
  const Time edge = clock_.edge_from(now);
  const Time length = std::max<Bytes>(divide_up(bytes, width_), 1) * beat_time(type);
  if (pooled_) std::pop_heap(free_.begin(), free_.end(), std::greater<>());
  Time& free = pooled_ ? free_.back() : free_[port];
  const Time start = std::max(edge, free);
  free = start + length;
  if (pooled_) std::push_heap(free_.begin(), free_.end(), std::greater<>());
  add_busy(port, length);
  return {start - edge, start + length};
}

}  // namespace inflight
