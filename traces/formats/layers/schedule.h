#pragma once

#include "traces/formats/layers/calls.h"

namespace inflight::layers {

/// A stretch of a file's rows, in units of 1/`slices` of a row. A row that is cut shares its
/// compute out, and its collective follows the slice that runs last.
struct Span {
  std::int64_t first = 0;
  std::int64_t end = 0;
  int slices = 1;
};

/// Writes one rank's program and calls, in the order of the file's policy. Operations follow only
/// earlier ones. Throws InputError without a place.
class Scheduler {
 public:
  Scheduler(const LayerFile& file, const std::vector<LayerCalls>& calls, RankTrace& rank,
            AssumptionLog& assumptions);

  /// One iteration of all the rows.
  void run_all();

  void run_forward(const Span& span);
  void run_backward(const Span& span);
  /// Sends a message. The rank waits until it has been sent.
  void send(int message);
  /// The rank waits here, but is ready to receive from its start, so no sender waits for it.
  void receive(int message);

 private:
  int append(Operation::Kind kind, Time duration, std::vector<int> after);
  int first_row() const { return static_cast<int>(span_.first / span_.slices); }
  int end_row() const { return static_cast<int>(divide_up(span_.end, span_.slices)); }
  bool holds_start(int layer) const { return span_.first <= std::int64_t{layer} * span_.slices; }
  bool holds_end(int layer) const { return std::int64_t{layer + 1} * span_.slices <= span_.end; }
  void compute(int layer, Pass pass);
  /// Returns the operation that ends when the collective and its update have, or kNone.
  int issue(int layer, Pass pass);
  void await(int operation);
  void issue_and_wait(int layer, Pass pass);
  void forward_beside_embedding();
  void backward_weights_first();
  void backward_overlapping();
  void backward_blocking();
  int checkpoint_of(int layer) const;
  void note_unissued();

  const Header& header_;
  const std::vector<Layer>& layers_;
  const std::vector<LayerCalls>& calls_;
  RankTrace& rank_;
  AssumptionLog& assumptions_;
  int count_;
  Span span_;  ///< The rows that are being run.
  std::vector<std::array<bool, 3>> is_issued_;
  std::vector<int> frontier_{0};  ///< What the next operation follows.
};

}  // namespace inflight::layers
