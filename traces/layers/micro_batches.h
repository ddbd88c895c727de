#pragma once

#include "traces/layers/schedule.h"

namespace inflight::layers {

/// Where the micro-batches are. A file lists the rows of each in turn, without any mark, between
/// rows that run once in a step.
struct MicroBatches {
  int first = 0;  ///< The first one's first row.
  int rows = 0;   ///< Of each.
  int count = 1;
  /// Where a micro-batch's chunks begin, and then where it ends, from its own start. The unit is a
  /// row divided by the number of chunks.
  std::vector<std::int64_t> cuts;

  Span chunk(int micro_batch, int index) const;
  Span rows_before() const { return {0, first}; }
  Span rows_after(std::int64_t file_rows) const { return {first + count * rows, file_rows}; }
};

/// Nothing if the rows do not repeat `count` times.
std::optional<MicroBatches> find_micro_batches(const std::vector<Layer>& layers, int count,
                                               int chunks);

}  // namespace inflight::layers
