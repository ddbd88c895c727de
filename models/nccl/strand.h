#pragma once

#include <vector>

#include "models/base/ring_queue.h"
#include "models/nccl/rhythm.h"

namespace inflight {

class Strand;
class WorkerRun;

/// Follows the pace of running calls. It must not change a call from within these functions.
class PaceWatcher {
 public:
  /// A strand has a new Pass.
  virtual void on_pass(Strand& strand) = 0;
  /// A worker has started or ended, so the others' pace may change.
  virtual void on_change() = 0;

 protected:
  ~PaceWatcher() = default;
};

/// The workers of a call that must go at one pace, since their pipes join them: one channel's ring
/// or tree, all channels that share reduction trees, or the two ends of a send. It notes when they
/// pass each round, and can take rounds out of the part that none has reached.
class Strand {
 public:
  /// A strand with fewer has too few to measure some and to leave out others.
  static constexpr std::int64_t kMinRounds = 10;

  /// The end of one round. Times are the fabric's, plus those of the rounds left out before it.
  struct Pass {
    std::int64_t round;
    Time last;  ///< When the last worker got there.
    Time mean;  ///< Over the workers that receive from the fabric. If there are none, as `last`.
  };

  Strand(const Rhythm& rhythm, std::int64_t rounds, PaceWatcher& watcher)
      : rhythm_(rhythm), rounds_(rounds), watcher_(watcher) {}

  const Rhythm& rhythm() const { return rhythm_; }
  std::int64_t rounds() const { return rounds_; }
  /// Whether all its workers have joined it.
  bool is_whole() const { return is_whole_; }
  /// Whether one of them has done its last round.
  bool is_ending() const { return is_ending_; }
  /// Whether all of them have.
  bool has_ended() const { return next_pass_ == rounds_; }
  /// When a worker last ended a round, in the fabric's time.
  Time last_moved() const { return last_moved_; }
  /// Those since forget_passes(), without any that most workers had passed by then.
  const std::vector<Pass>& passes() const { return passes_; }
  void forget_passes(Time now);

  struct Span {
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };
  /// The rounds that could be left out now. It is empty until all have passed the last cut.
  Span spare_rounds() const;
  /// What the workers give their HCAs to send in some of them.
  Bytes network_bytes(Span rounds) const;
  /// Leaves out those of them, which would have taken `duration`.
  void cut(Span rounds, Time duration);
  bool was_cut() const { return cut_.end > 0; }

  // For the workers.
  /// Returns false if the worker's rounds are not those of the strand.
  bool join(WorkerRun& worker, const Rhythm& rhythm, std::int64_t rounds, bool receives);
  void close() { is_whole_ = true; }
  /// Returns the round that the worker goes on with.
  std::int64_t end_round(std::int64_t round, bool receives, Time now);

 private:
  /// Of a round that not all workers have ended.
  struct Tally {
    std::size_t workers = 0;
    double receivers_time = 0;
  };

  Rhythm rhythm_;
  std::int64_t rounds_;
  PaceWatcher& watcher_;
  std::vector<WorkerRun*> workers_;
  int receivers_ = 0;
  bool is_whole_ = false;
  bool is_ending_ = false;
  Time last_moved_ = 0;
  Time watched_since_ = 0;
  std::int64_t next_pass_ = 0;
  RingQueue<Tally> tallies_;  ///< From next_pass_ on, without the rounds of a cut.
  std::vector<Pass> passes_;
  Span cut_;  ///< The latest.
  Time cut_duration_ = 0;
  Time time_left_out_ = 0;  ///< Of the cuts that all have passed.
};

}  // namespace inflight
