#pragma once

#include <vector>

#include "models/base/units.h"

namespace inflight {

class Statistics;

/// Percentiles of any number of times, to 0.4%, in bounded memory.
class LatencyHistogram {
 public:
  LatencyHistogram() = default;
  /// From a node that report() has filled in, or the sum of several.
  explicit LatencyHistogram(const Statistics& node);
  void report(Statistics& node) const;

  /// It counts `weight` times.
  void add(Time time, std::int64_t weight = 1);

  std::int64_t count() const { return count_; }
  Time mean() const;
  /// The least time that `share` of them stay within. 0 if there are none.
  Time percentile(double share) const;

 private:
  std::vector<std::int64_t> bins_;
  std::int64_t count_ = 0;
  double sum_ = 0;
  Time least_ = kNever;
  Time most_ = 0;
};

}  // namespace inflight
