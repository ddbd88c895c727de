#pragma once

#include <boost/intrusive/list.hpp>
#include <functional>

#include "models/kernel/scheduler.h"

namespace inflight {

/// The time that a user sees. The fabric keeps its own, which is never shifted, so packets in
/// flight, queues and congestion state are untouched when work is skipped. The two clocks run at
/// one rate, and agree until something is skipped.
class JobClock {
 public:
  /// An event that is set by this clock. It must not outlive it.
  class Alarm final : private Event, public boost::intrusive::list_base_hook<> {
   public:
    using Event::Kind;

    Alarm(JobClock& clock, std::function<void()> action, Kind kind = Kind::Work)
        : Event(kind), clock_(clock), action_(std::move(action)) {}
    ~Alarm() { cancel(); }

    bool is_set() const { return is_linked(); }
    /// As with Scheduler::schedule, an earlier time stands, and kNever asks for nothing.
    void set(Time at);
    void cancel();

   private:
    friend class JobClock;

    void fire() override;

    JobClock& clock_;
    std::function<void()> action_;
    Time at_ = kNever;
  };

  explicit JobClock(Scheduler& scheduler) : scheduler_(scheduler) {}

  /// It never goes back: after rewind() it stands still until the fabric has caught up.
  Time now() const { return std::max(in_fabric(), reached_); }
  /// The moment that the fabric is at, which is before now() while it catches up.
  Time in_fabric() const { return scheduler_.job_time(); }
  /// What is added to the fabric's own time to give that.
  Time offset() const { return scheduler_.job_offset_; }

  /// Lets up to `most` pass while the fabric stands still, and fires the alarms on the way. It
  /// stops early once `must_stop` is true. Returns how much has passed.
  Time skip(Time most, const std::function<bool()>& must_stop);
  /// Lets the fabric go through the time since `moment` again. No alarm fires twice.
  void rewind(Time moment);

 private:
  void shift(Time by);

  Scheduler& scheduler_;
  Time reached_ = 0;
  boost::intrusive::list<Alarm> alarms_;  ///< Those that are set.
};

}  // namespace inflight
