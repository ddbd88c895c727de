#pragma once

#include "models/base/units.h"

namespace inflight {

/// Where a rank's time went. The first four add up to the step.
struct TimeSplit {
  Time compute = 0;
  /// In a transfer, simulated or not, with no compute running.
  Time exposed = 0;
  /// In a collective that another rank has not reached, with no compute or transfer running.
  Time waiting = 0;
  /// None of those: host gaps, and the time before the rank's first work and after its last.
  Time idle = 0;
  /// The part of `compute` during which a simulated transfer ran too.
  Time overlapped = 0;
  Time host_gaps = 0;  ///< The part of `idle` in which the host worked.
  /// The part of `exposed` in which no simulated transfer ran.
  Time unsimulated = 0;
  /// In communication that keeps its captured time, whatever else ran.
  Time any_unsimulated = 0;
};

/// Adds up one rank's TimeSplit as its operations start and end.
class TimeSplitter {
 public:
  enum Activity { Computing, Waiting, Transferring, OnHost, Unsimulated };

  void begin(Activity activity, Time now) { change(activity, +1, now); }
  void end(Activity activity, Time now) { change(activity, -1, now); }

  const TimeSplit& until(Time now) {
    change(Computing, 0, now);
    return split_;
  }

 private:
  void change(Activity activity, int step, Time now) {
    const Time elapsed = now - since_;
    if (running_[Computing] > 0) {
      split_.compute += elapsed;
      if (running_[Transferring] > 0) split_.overlapped += elapsed;
    } else if (running_[Transferring] > 0) {
      split_.exposed += elapsed;
    } else if (running_[Unsimulated] > 0) {
      split_.exposed += elapsed;
      split_.unsimulated += elapsed;
    } else {
      (running_[Waiting] > 0 ? split_.waiting : split_.idle) += elapsed;
      if (running_[Waiting] == 0 && running_[OnHost] > 0) split_.host_gaps += elapsed;
    }
    if (running_[Unsimulated] > 0) split_.any_unsimulated += elapsed;
    since_ = now;
    running_[activity] += step;
  }

  TimeSplit split_;
  Time since_ = 0;
  int running_[Unsimulated + 1] = {};
};

}  // namespace inflight
