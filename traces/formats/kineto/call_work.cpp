#include "traces/formats/kineto/call_work.h"

#include <algorithm>
#include <map>
#include <utility>

#include "traces/formats/kineto/observed_calls.h"

namespace inflight::kineto {
namespace {

using WorkKind = DeviceEvent::Kind;

/// Joins `parts`, which are in order of start, into one of them, and marks the rest in `is_joined`.
void join_parts(const std::vector<int>& parts, const CallSite& site, Events& events,
                std::vector<bool>& is_joined) {
  std::vector<DeviceEvent>& device = events.device;
  const auto nccl = std::find_if(parts.begin(), parts.end(), [&](int part) {
    return device[part].kind == WorkKind::NcclKernel;
  });
  const bool has_nccl = nccl != parts.end();
  const int main =
      has_nccl ? *nccl : *std::max_element(parts.begin(), parts.end(), [&](int a, int b) {
        return device[a].end < device[b].end;
      });

  DeviceEvent joined = device[main];
  Time nccl_time = 0;
  for (const int index : parts) {
    const DeviceEvent& part = device[index];
    const bool is_beside = part.stream != joined.stream;
    // An annotation alone may stay open until the call has finished, while compute goes on.
    if (is_beside && has_nccl && !site.has_operator && part.kind == WorkKind::Kernel) continue;
    is_joined[index] = index != main;
    if (part.kind == WorkKind::NcclKernel) nccl_time += part.end - part.start;
    if (part.kind == WorkKind::NcclKernel || !has_nccl) {
      joined.transfer = {std::min(joined.transfer.start, part.start),
                         std::max(joined.transfer.end, part.end)};
    }
    if (is_beside) continue;
    joined.start = std::min(joined.start, part.start);
    joined.end = std::max(joined.end, part.end);
  }
  if (has_nccl)
    joined.transfer.start = std::max(joined.transfer.start, joined.transfer.end - nccl_time);
  if (joined.name == kNone) joined.name = name_index(events.names, "the GPU work of a batch");
  joined.kind = WorkKind::NcclKernel;
  device[main] = joined;
}

}  // namespace

void join_work_of_calls(Events& events, const pytorch::CallMaker& maker) {
  const std::vector<ObservedCall> calls = observe_host_calls(events);
  SpanIndex spans(events.threads);
  for (std::size_t index = 0; index < calls.size(); ++index)
    spans.add(calls[index].site.host, index);

  std::map<int, std::vector<int>> parts;  // By call.
  for (int index = 0; index < static_cast<int>(events.device.size()); ++index) {
    if (events.device[index].launch == kNone) continue;
    const RuntimeCall& launch = events.runtime_calls[events.device[index].launch];
    const int call = spans.enclosing(launch.thread, launch.start);
    // In a group of one, what is launched is a local copy.
    if (call != kNone && !maker.has_one_rank(calls[call].record)) parts[call].push_back(index);
  }
  std::vector<bool> is_joined(events.device.size());
  for (const auto& [call, own] : parts) join_parts(own, calls[call].site, events, is_joined);

  std::size_t kept = 0;
  for (std::size_t index = 0; index < events.device.size(); ++index) {
    if (!is_joined[index]) events.device[kept++] = events.device[index];
  }
  events.device.resize(kept);
}

}  // namespace inflight::kineto
