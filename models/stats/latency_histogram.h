#pragma once

#include <vector>

#include "models/base/units.h"

namespace inflight {

class Statistics;

/// Gives percentiles of any number of times, to within 0.4%, in bounded memory.
class LatencyHistogram {
 public:
  LatencyHistogram() = default;
  /// From a node that report() has filled in, or the sum of several.
  explicit LatencyHistogram(const Statistics& node);
  void report(Statistics& node) const;

  /// Counts `time` as `weight` samples.
  void add(Time time, std::int64_t weight = 1);
  /// Adds or removes samples of 0, to come as near to `count` samples as that can.
  void fit_zeros(std::int64_t count);

  std::int64_t count() const { return count_; }
  Time mean() const;
  /// The shortest time that `share` of the samples do not exceed, or 0 if there are none.
  Time percentile(double share) const;

 private:
  std::vector<std::int64_t> bins_;
  std::int64_t count_ = 0;
  double sum_ = 0;
  Time min_ = kNever;
  Time max_ = 0;
};

}  // namespace inflight
