#include <algorithm>
#include <map>
#include <utility>

#include "models/base/containers.h"
#include "traces/formats/kineto/stages.h"

namespace inflight::kineto {
namespace {

using WorkKind = DeviceEvent::Kind;

/// Finds the span that was open on a thread at a time. Spans are added in order of start.
class SpanIndex {
 public:
  explicit SpanIndex(int threads) : by_thread_(threads) {}

  void add(const HostSpan& span, std::size_t id) {
    by_thread_[span.thread].emplace_back(span, static_cast<int>(id));
  }

  /// Its id, or kNone.
  int enclosing(int thread, Time time) const {
    const auto& spans = by_thread_[thread];
    const auto after = std::partition_point(
        spans.begin(), spans.end(), [&](const auto& entry) { return entry.first.start <= time; });
    if (after == spans.begin() || std::prev(after)->first.end < time) return kNone;
    return std::prev(after)->second;
  }

 private:
  std::vector<std::vector<std::pair<Interval, int>>> by_thread_;
};

/// By the call's own record, without the lists of groups that CallMaker has.
bool has_one_rank(const CallRecord& record, const Events& events) {
  return record.group.size == 1 || record.group.ranks.size() == 1 || events.world_size == 1;
}

/// For each operator, whether it only wraps other calls, as an uneven all-gather its broadcasts.
std::vector<bool> find_wrappers(const Events& events) {
  std::vector<bool> wraps(events.operators.size());
  std::vector<int> outermost(events.threads, kNone);
  for (std::size_t index = 0; index < events.operators.size(); ++index) {
    const HostSpan& span = events.operators[index];
    if (!events.records[span.record].names_a_call()) continue;
    int& outer = outermost[span.thread];
    if (outer != kNone && span.start < events.operators[outer].end &&
        span.end <= events.operators[outer].end) {
      wraps[outer] = true;
    } else {
      outer = static_cast<int>(index);
    }
  }
  return wraps;
}

/// Each annotation with the operator around it, and each operator that has none inside.
std::vector<ObservedCall> find_host_calls(const Events& events, const std::vector<bool>& wraps) {
  SpanIndex operators(events.threads);
  for (std::size_t index = 0; index < events.operators.size(); ++index) {
    operators.add(events.operators[index], index);
  }
  std::vector<ObservedCall> calls;
  std::vector<bool> annotated(events.operators.size());
  for (const HostSpan& annotation : events.annotations) {
    ObservedCall& call = calls.emplace_back();
    call.site.host = annotation;
    const int outer = operators.enclosing(annotation.thread, annotation.start);
    if (outer != kNone && !annotated[outer]) {
      annotated[outer] = true;
      call.site.host = events.operators[outer];
      call.site.has_operator = true;
      call.record = events.records[call.site.host.record];
    }
    call.record.complete_from(events.records[annotation.record]);
  }
  for (std::size_t index = 0; index < events.operators.size(); ++index) {
    const CallRecord& record = events.records[events.operators[index].record];
    // A barrier's operator only wraps the all-reduce that carries it out.
    if (annotated[index] || wraps[index] || !record.names_a_call() || record.name == "barrier")
      continue;
    calls.push_back({{events.operators[index], true}, record});
  }
  stable_sort_by(calls, [](const ObservedCall& each) { return each.site.host.start; });
  return calls;
}

/// While a CUDA graph is being captured, a call is recorded in the graph and does not run.
SpanIndex find_graph_captures(const Events& events) {
  SpanIndex captures(events.threads);
  std::vector<std::optional<Time>> begun(events.threads);
  for (const RuntimeCall& call : events.runtime_calls) {
    std::optional<Time>& start = begun[call.thread];
    if (call.kind == RuntimeCall::Kind::BeginGraphCapture) start = call.start;
    if (call.kind != RuntimeCall::Kind::EndGraphCapture || !start) continue;
    // The backward pass makes its calls on another thread.
    for (int thread = 0; thread < events.threads; ++thread)
      captures.add({{*start, call.end}, thread}, 0);
    start.reset();
  }
  return captures;
}

/// Joins `parts`, which are in order of start, into one of them, and marks the rest in `is_joined`.
void join_parts(const std::vector<int>& parts, const CallSite& site, Events& events,
                std::vector<bool>& is_joined) {
  std::vector<DeviceEvent>& device = events.device;
  const auto nccl =
      find_if(parts, [&](int part) { return device[part].kind == WorkKind::NcclKernel; });
  const bool has_nccl = nccl != parts.end();
  const int main = has_nccl ? *nccl : *max_by(parts, [&](int index) { return device[index].end; });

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

class KernelJoiner {
 public:
  explicit KernelJoiner(Events& events)
      : events_(events),
        wraps_(find_wrappers(events)),
        calls_(find_host_calls(events, wraps_)),
        host_calls_(calls_.size()),
        spans_(events.threads) {
    for (std::size_t index = 0; index < calls_.size(); ++index)
      spans_.add(calls_[index].site.host, index);
  }

  ObservedCalls run(const pytorch::CallMaker& maker) {
    join_work_of_calls(maker);
    attach_kernels();
    const SpanIndex captures = find_graph_captures(events_);
    const auto did_not_run = [&](const ObservedCall& call) {
      const HostSpan& host = call.site.host;
      return !call.record.names_a_call() ||
             (call.site.kernel == kNone && captures.enclosing(host.thread, host.start) != kNone);
    };
    erase_if(calls_, did_not_run);
    result_.calls = std::move(calls_);
    return std::move(result_);
  }

 private:
  /// The GPU work that is launched inside a recorded call is that call, whatever its name: NCCL's
  /// kernels, copies by the copy engines, and the copies into and out of PyTorch's buffers.
  void join_work_of_calls(const pytorch::CallMaker& maker) {
    std::vector<DeviceEvent>& device = events_.device;
    std::map<int, std::vector<int>> parts;  // By call.
    for (int index = 0; index < static_cast<int>(device.size()); ++index) {
      if (device[index].launch == kNone) continue;
      const RuntimeCall& launch = events_.runtime_calls[device[index].launch];
      const int call = spans_.enclosing(launch.thread, launch.start);
      // In a group of one, what is launched is a local copy.
      if (call != kNone && !maker.has_one_rank(calls_[call].record)) parts[call].push_back(index);
    }
    std::vector<bool> is_joined(device.size());
    for (const auto& [call, own] : parts) join_parts(own, calls_[call].site, events_, is_joined);
    std::size_t kept = 0;
    for (std::size_t index = 0; index < device.size(); ++index) {
      if (!is_joined[index]) device[kept++] = device[index];
    }
    device.resize(kept);
  }

  void attach_kernels() {
    SpanIndex wrappers(events_.threads);
    for (std::size_t index = 0; index < wraps_.size(); ++index) {
      if (wraps_[index]) wrappers.add(events_.operators[index], index);
    }
    std::vector<int> bare_kernels;
    for (int index = 0; index < static_cast<int>(events_.device.size()); ++index) {
      const DeviceEvent& kernel = events_.device[index];
      if (kernel.kind != WorkKind::NcclKernel) continue;
      int owner = kNone;
      bool is_of_batch = false;
      if (kernel.launch != kNone) {
        const RuntimeCall& launch = events_.runtime_calls[kernel.launch];
        owner = spans_.enclosing(launch.thread, launch.start);
        // Its arguments would be the wrapper's.
        is_of_batch = owner == kNone && wrappers.enclosing(launch.thread, launch.start) != kNone;
      }
      if (is_of_batch || !attach(index, owner)) bare_kernels.push_back(index);
    }
    for (const int index : bare_kernels) {
      if (!adopt_batch(index)) result_.bare_kernels.push_back(index);
    }
    // Where launches were cut out of a file, both halves of a call would count.
    if (calls_.size() > host_calls_) drop_host_halves();
  }

  bool attach(int index, int owner) {
    const DeviceEvent& kernel = events_.device[index];
    CallRecord record = kernel.record != kNone ? events_.records[kernel.record] : CallRecord{};
    if (owner != kNone) record.complete_from(calls_[owner].record);
    if (!record.names_a_call()) return false;
    ObservedCall& call = owner != kNone ? calls_[owner] : calls_.emplace_back();
    if (owner == kNone) call.site.host.thread = kNone;
    if (call.site.kernel == kNone) {
      call.site.kernel = index;
      call.record = std::move(record);
    }
    return true;
  }

  /// Batched calls launch nothing. One kernel without arguments follows for them all.
  bool adopt_batch(int index) {
    if (events_.device[index].launch == kNone) return false;
    const RuntimeCall& launch = events_.runtime_calls[events_.device[index].launch];
    if (launch.kind == RuntimeCall::Kind::GraphLaunch) return false;
    auto call = std::partition_point(
        calls_.begin(), calls_.begin() + static_cast<std::ptrdiff_t>(host_calls_),
        [&](const ObservedCall& other) { return other.site.host.start <= launch.start; });
    bool adopted = false;
    while (call != calls_.begin()) {
      --call;
      if (call->site.host.thread != launch.thread || !call->record.names_a_call()) continue;
      if (call->site.kernel != kNone || has_one_rank(call->record, events_)) break;
      call->site.kernel = index;
      adopted = true;
    }
    return adopted;
  }

  /// Pairs host calls without a kernel with kernels without a launch, in order and by name.
  void drop_host_halves() {
    std::size_t next = host_calls_;
    for (std::size_t index = 0; index < host_calls_; ++index) {
      while (next < calls_.size() && events_.device[calls_[next].site.kernel].early) ++next;
      if (next == calls_.size()) return;
      ObservedCall& host = calls_[index];
      Call left;
      Call right;
      if (host.site.kernel != kNone || has_one_rank(host.record, events_) ||
          !pytorch::classify(host.record.name, left) ||
          !pytorch::classify(calls_[next].record.name, right) || left.kind != right.kind) {
        continue;
      }
      calls_[next++].record.complete_from(host.record);
      host.record = {};
    }
  }

  Events& events_;
  std::vector<bool> wraps_;
  std::vector<ObservedCall> calls_;  ///< Those seen on the host in order, then kernels alone.
  std::size_t host_calls_;
  SpanIndex spans_;  ///< Of the calls seen on the host.
  ObservedCalls result_;
};

}  // namespace

ObservedCalls observe_calls(Events& events, const pytorch::CallMaker& maker) {
  return KernelJoiner(events).run(maker);
}

}  // namespace inflight::kineto
