#pragma once

// Ctrl-C, SIGTERM and SIGHUP.

namespace inflight {

/// From now on they remove the files that are half written, and end the process with a message.
/// One that the process was told to ignore, as by nohup, stays ignored.
void handle_interrupts();

/// While one lives, an interrupt is only noted, so that the work can stop in good order. Another,
/// a second or more later, ends the process all the same.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
};

bool was_interrupted();

/// Ends the process by the signal that was noted, if any, which is how a shell knows to stop too.
void end_if_interrupted();

}  // namespace inflight
