#pragma once

#include <array>
#include <vector>

#include "traces/training/step_plan.h"

namespace inflight::training {

/// One rank's traffic in gradients and parameters, and its optimizer step.
class DataParallel {
 public:
  DataParallel(const StepPlan& plan, ProgramWriter& writer);

  void begin_forward();
  void begin_backward(bool is_last);
  /// Before each layer of a pass, in the pass's order. ZeRO 3 waits for its parameters.
  void begin_layer();
  void gradients_ready(const Block& block);
  void end_backward_layer();
  void end_backward();

  /// Waits for the gradients, runs the optimizer and shares the new parameters.
  void update();

 private:
  using Handle = ProgramWriter::Handle;

  /// Parameters that are reduced over the same ranks: the experts', or all others.
  struct Pool {
    DataAxes axes;
    std::int64_t filling = 0;  ///< Elements in the open bucket.
    /// The shard size of each bucket that this backward pass has closed.
    std::vector<std::int64_t> buckets;
    Handle last_reduction = ProgramWriter::kNothing;
  };

  std::size_t pool_of(const Block& block) const;
  void close_bucket(Pool& pool);
  void start_gather(const Layer& layer);

  const StepPlan& plan_;
  ProgramWriter& writer_;
  const std::vector<Layer>& layers_;
  std::int64_t zero_;
  std::array<Pool, 2> pools_;

  bool is_backward_ = false;
  bool is_last_ = false;
  std::size_t layers_begun_ = 0;
  std::vector<std::array<Handle, 2>> gathers_;  ///< Started in this pass, for each layer and pool.
};

}  // namespace inflight::training
