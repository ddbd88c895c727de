#include "models/stats/latency_histogram.h"

#include <algorithm>
#include <cmath>

namespace inflight {
namespace {

/// Each power of two has this many bins, so a bin's middle is within 1/256 of all that it holds.
constexpr int kBinBits = 7;
constexpr Time kBinsAnOctave = Time{1} << kBinBits;

}  // namespace

void LatencyHistogram::add(Time time, std::int64_t weight) {
  const int shift = std::max(63 - __builtin_clzll(time | 1) - kBinBits, 0);
  const auto bin = static_cast<std::size_t>(shift * kBinsAnOctave + (time >> shift));
  if (bin >= bins_.size()) bins_.resize(bin + 1);
  bins_[bin] += weight;
  count_ += weight;
  sum_ += static_cast<double>(time) * static_cast<double>(weight);
  least_ = std::min(least_, time);
  most_ = std::max(most_, time);
}

Time LatencyHistogram::mean() const {
  return count_ == 0 ? 0 : std::llround(sum_ / static_cast<double>(count_));
}

Time LatencyHistogram::percentile(double share) const {
  auto rank = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(count_)));
  if (rank >= count_) return most_;
  if (rank <= 1) return least_;
  Time bin = 0;
  while ((rank -= bins_[bin]) > 0) ++bin;
  const Time shift = std::max<Time>(bin / kBinsAnOctave - 1, 0);
  const Time middle = ((bin - shift * kBinsAnOctave) << shift) + (Time{1} << shift) / 2;
  return std::clamp(middle, least_, most_);
}

}  // namespace inflight
