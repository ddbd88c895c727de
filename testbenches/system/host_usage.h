#pragma once

#include "models/base/units.h"

namespace inflight {

/// What processes have taken of the machine that they run on.
struct HostUsage {
  double cpu_seconds = 0;
  Bytes peak_memory = 0;
};

/// What this process has taken so far, together with `others` that worked for it.
HostUsage host_usage(const HostUsage& others = {});

}  // namespace inflight
