#pragma once

#include "traces/formats/layers/schedule.h"

namespace inflight::layers {

/// Where the micro-batches and their chunks are. A file lists the rows of each in turn, without any
/// mark, between rows that run once in a step. Rows that do not repeat are cut into equal shares of
/// their compute.
class MicroBatches {
 public:
  MicroBatches(const std::vector<Layer>& layers, int count, int chunks);

  int count() const { return count_; }
  bool rows_repeat() const { return rows_repeat_; }

  Span chunk(int micro_batch, int index) const;
  Span rows_before() const { return {0, pattern_.first}; }
  Span rows_after() const { return {end_, file_rows_}; }

  /// Rows that stand several times in succession.
  struct Repeats {
    int first = 0;
    int period = 0;
  };

 private:
  /// Where a chunk begins, counting through all micro-batches. The unit is a slice of a row.
  std::int64_t start_of(std::int64_t chunk) const;

  int count_;
  int chunks_;
  int file_rows_;
  int end_;  ///< The row after the last micro-batch.
  bool rows_repeat_ = false;
  Repeats pattern_;                ///< One micro-batch if the rows repeat, and otherwise all.
  std::optional<Repeats> layers_;  ///< The chunks of the first micro-batch, if they repeat.
  std::vector<double> compute_before_{0};  ///< For each row of the pattern, and then for its end.
};

}  // namespace inflight::layers
