#pragma once

#include "traces/formats/trace_format.h"

/// The flow lists of packet simulators: transfers with start times, and no compute.
namespace inflight::flows {

struct Flow {
  int from = 0;
  int to = 0;
  Bytes bytes = 0;
  Time start = 0;
};

struct FlowEnds {
  OperationId send;
  OperationId receive;
};

/// Adds an eager message whose receive is ready at time zero. Throws InputError without a place.
FlowEnds add_flow(const Flow& flow, Workload& workload);

TraceFormat htsim_format();
TraceFormat hpcc_format();

}  // namespace inflight::flows
