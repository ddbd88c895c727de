#include "models/stats/latency_histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/stats/statistics.h"

namespace inflight {
namespace {

/// Each power of two has this many bins, so a bin's middle is within 1/256 of all that it holds.
constexpr int kBinBits = 7;
constexpr Time kBinsPerOctave = Time{1} << kBinBits;

constexpr Metric kBins{"bins"};
constexpr Metric kSum{"sum"};
constexpr Metric kMin{"min", Metric::Minimum};
constexpr Metric kMax{"max", Metric::Peak};

}  // namespace

LatencyHistogram::LatencyHistogram(const Statistics& node)
    : bins_(node.array(kBins).begin(), node.array(kBins).end()),
      count_(std::accumulate(bins_.begin(), bins_.end(), std::int64_t{0})),
      sum_(node.real(kSum)),
      min_(count_ == 0 ? kNever : node[kMin]),
      max_(count_ == 0 ? 0 : node[kMax]) {}

void LatencyHistogram::report(Statistics& node) const {
  if (count_ == 0) return;
  node.add_array(kBins, bins_);
  node.add(kSum, static_cast<Statistics::Value>(sum_));
  node.add(kMin, min_);
  node.add(kMax, max_);
}

void LatencyHistogram::add(Time time, std::int64_t weight) {
  const int shift = std::max(63 - __builtin_clzll(time | 1) - kBinBits, 0);
  const auto bin = static_cast<std::size_t>(shift * kBinsPerOctave + (time >> shift));
  if (bin >= bins_.size()) bins_.resize(bin + 1);
  bins_[bin] += weight;
  count_ += weight;
  sum_ += static_cast<double>(time) * static_cast<double>(weight);
  min_ = std::min(min_, time);
  max_ = std::max(max_, time);
}

void LatencyHistogram::fit_zeros(std::int64_t count) {
  add(0, std::max(count - count_, bins_.empty() ? 0 : -bins_[0]));
}

Time LatencyHistogram::mean() const {
  return count_ == 0 ? 0 : std::llround(sum_ / static_cast<double>(count_));
}

Time LatencyHistogram::percentile(double share) const {
  auto rank = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(count_)));
  if (rank >= count_) return max_;
  if (rank <= 1) return min_;
  Time bin = 0;
  while ((rank -= bins_[bin]) > 0) ++bin;
  const Time shift = std::max<Time>(bin / kBinsPerOctave - 1, 0);
  const Time middle = ((bin - shift * kBinsPerOctave) << shift) + (Time{1} << shift) / 2;
  return std::clamp(middle, min_, max_);
}

}  // namespace inflight
