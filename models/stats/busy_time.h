#pragma once

#include <algorithm>

#include "models/base/units.h"

namespace inflight {

/// How long at least one of several spans lasted, such as waits that overlap. Spans must begin in
/// the order of time.
class BusyTime {
 public:
  void add(Time from, Time to) {
    from = std::max(from, until_);
    if (to <= from) return;
    total_ += to - from;
    until_ = to;
  }

  /// For a span whose end is not yet known.
  void begin(Time now) {
    if (open_++ == 0) since_ = now;
  }
  void end(Time now) {
    if (--open_ == 0) add(since_, now);
  }
  /// Begins or ends the span of one owner, who keeps `is_open`.
  void set(bool& is_open, bool opens, Time now) {
    if (is_open == opens) return;
    is_open = opens;
    opens ? begin(now) : end(now);
  }

  Time total(Time now) const {
    return total_ + (open_ > 0 ? std::max<Time>(now - std::max(since_, until_), 0) : 0);
  }

 private:
  Time total_ = 0;
  Time until_ = 0;
  Time since_ = 0;
  int open_ = 0;
};

}  // namespace inflight
