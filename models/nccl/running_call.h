#pragma once

#include "models/nccl/communicator.h"

namespace inflight {

/// One call on all its members. Its functions are explained at Communicator's, which call them.
class RunningCall {
 public:
  virtual ~RunningCall() = default;

  virtual void start(int member, CallInput input, std::function<void()> on_finish) = 0;
  virtual double progress() const = 0;
  virtual std::optional<std::vector<Strand*>> strands(Time /*quiet_since*/) { return {}; }
  /// The run leaves its communicator then, or as soon after as it can.
  virtual CallData finish() = 0;
};

}  // namespace inflight
