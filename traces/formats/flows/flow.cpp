#include "traces/formats/flows/flow.h"

#include <fmt/core.h>

namespace inflight::flows {

FlowEnds add_flow(const Flow& flow, Workload& workload) {
  using Kind = Operation::Kind;
  if (flow.from == flow.to)
    throw InputError(fmt::format("node {} sends to itself; remove the flow", flow.from));
  const auto append = [&](int rank, Operation operation) {
    workload.programs[rank].push_back(std::move(operation));
    return OperationId{rank, static_cast<int>(workload.programs[rank].size()) - 1};
  };
  const int index = static_cast<int>(workload.messages.size());
  workload.messages.push_back({flow.from, flow.to, flow.bytes, Message::Mode::Eager});
  std::vector<int> after;
  if (flow.start > 0) after = {append(flow.from, {Kind::Gap, 0, flow.start, {}}).operation};
  return {append(flow.from, {Kind::Send, index, 0, std::move(after)}),
          append(flow.to, {Kind::Receive, index, 0, {}})};
}

}  // namespace inflight::flows
