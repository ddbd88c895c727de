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
};

/// The workload of all ranks, of which a stage has consecutive ones. `first` is rank 0, with its
/// groups and the world size. `calls` is TraceOptions::calls. Throws InputError.
Workload fill_stages(const Pipeline& pipeline, RankTrace first, const std::optional<Range>& calls,
                     AssumptionLog& assumptions);

}  // namespace inflight::layers
