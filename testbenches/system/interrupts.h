#pragma once

#include <string>

#include "models/base/units.h"

// Ctrl-C, SIGTERM and SIGHUP, and the end of the wall time.

namespace inflight {

/// From now on those signals remove the files that are half written, and end the process with a
/// message. One that the process was told to ignore, as by nohup, stays ignored.
void handle_interrupts();

/// While one lives, an interrupt is only noted, so that the work can stop in good order. If that
/// takes some seconds, or another interrupt follows, the process ends all the same.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
};

/// Ends the process some seconds after `limit`, unless the work of a DeferredInterrupts is over by
/// then. It is for steps that do not look at the clock.
void enforce_wall_time(Time limit);

/// What goes to standard output if a signal or the wall time ends the process from now on.
void print_on_abrupt_end(std::string text);

/// True in a forked copy too, even if only the original process got the signal.
bool was_interrupted();

/// Ends the process by the signal that was noted, if any, which is how a shell knows to stop too.
void end_if_interrupted();

}  // namespace inflight
