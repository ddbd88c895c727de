#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace inflight {

/// By nearest rank. `share` runs from 0 to 1.
template <class Value>
Value percentile(const std::vector<Value>& sorted, double share) {
  // A product that should be whole may come out a little above.
  const double rank = std::ceil(share * static_cast<double>(sorted.size()) - 1e-9);
  return sorted.at(static_cast<std::size_t>(std::max(rank, 1.0)) - 1);
}

}  // namespace inflight
