#include "models/base/rank_delays.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {

std::map<int, Time> parse_rank_delays(const std::string& text) {
  constexpr std::int64_t kMaxRanks = 1 << 20;
  constexpr Time kMaxDelay = 1000 * kSecond;
  std::map<int, Time> delays;
  if (lower_case(text) == "none") return delays;
  for (const std::string& entry : split(text, ",;")) {
    const std::vector<std::string> parts = split(entry, ":");
    if (parts.size() != 2)
      throw InputError(fmt::format("'{}' is not RANK:TIME; write it like 3:50us", entry));
    const std::int64_t rank = parse_quantity(parts[0], Unit::Count);
    const Time delay = parse_quantity(parts[1], Unit::Duration);
    if (rank >= kMaxRanks || delay > kMaxDelay || !delays.emplace(rank, delay).second) {
      throw InputError(fmt::format("'{}': give each rank once, with at most {}", entry,
                                   readable_time(kMaxDelay)));
    }
  }
  return delays;
}

}  // namespace inflight
