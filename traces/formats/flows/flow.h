#pragma once

#include <fmt/core.h>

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
inline FlowEnds add_flow(const Flow& flow, Workload& workload) {
  using Kind = Operation::Kind;
  if (flow.from == flow.to)
    throw InputError(fmt::format("node {} sends to itself; remove the flow", flow.from));
  const auto append = [&](int rank, Operation operation) {
    return OperationId{rank, append_to(workload.programs[rank], std::move(operation))};
  };
  const int index = static_cast<int>(workload.messages.size());
  workload.messages.push_back({flow.from, flow.to, flow.bytes, Message::Mode::Eager});
  std::vector<int> after;
  if (flow.start > 0) after = {append(flow.from, {Kind::Gap, 0, flow.start, {}}).operation};
  return {append(flow.from, {Kind::Send, index, 0, std::move(after)}),
          append(flow.to, {Kind::Receive, index, 0, {}})};
}

}  // namespace inflight::flows
