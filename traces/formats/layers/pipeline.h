#pragma once

#include "traces/formats/layers/micro_batches.h"

namespace inflight::layers {

/// A file with several stages. Its rows are one stage's, and every stage runs them.
struct Pipeline {
  LayerFile file;
  std::vector<LayerCalls> calls;
  MicroBatches batches;

  /// Into how many chunks a micro-batch's rows are cut.
  static int chunks_of(const Header& header);

  /// Adds the first stage's sends and receives.
  void count_messages(RankSummary& summary) const;

  /// One rank of each stage, in Megatron's 1F1B order, interleaved if there are several chunks.
  /// Collective::group is an index into the RankTrace::groups of `calls`. Throws InputError.
  Workload one_rank_a_stage(const std::string& path) const;
};

}  // namespace inflight::layers
