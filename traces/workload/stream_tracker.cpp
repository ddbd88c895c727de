#include "traces/workload/stream_tracker.h"

#include <algorithm>

#include "models/base/containers.h"

namespace inflight {
namespace {

using Step = HostStep::Kind;

/// Old files round starts and durations to a microsecond each.
constexpr Time kRounding = kMicrosecond;
/// Kernels this close together ran back to back.
constexpr Time kBackToBack = 5 * kMicrosecond;
/// How long the GPU or the host takes to react to the other, their clocks' error included.
constexpr Time kReaction = 25 * kMicrosecond;
/// CUDA queues no more launches than this, which also bounds the search for a wait's collective.
constexpr int kLaunchQueue = 1024;

}  // namespace

StreamTracker::StreamTracker(const GpuTimeline& timeline)
    : timeline_(timeline),
      streams_(timeline.streams),
      thread_streams_(timeline.threads, kNone),
      waits_to_come_(timeline.steps.size()) {
  int waits = 0;
  for (std::size_t position = timeline.steps.size(); position-- > 0;) {
    const HostStep& step = timeline.steps[position];
    waits_to_come_[position] = waits;
    if (step.kind == Step::StreamWait) ++waits;
    if (step.kind == Step::Issue && work(step.work).communicates) waits = 0;
  }
}

StreamTracker::WorkList StreamTracker::issue(int index) {
  const DeviceWork& issued = work(index);
  Stream& stream = streams_[issued.stream];
  const Time done_by = issued.start + kRounding;
  WorkList list;
  if (has_known_waits(issued)) {
    const bool own_stream = !issued.communicates || thread_streams_[issued.thread] == issued.stream;
    const int caller = own_stream ? issued.stream : current_stream(issued.thread, done_by);
    if (caller != kNone) {
      resolve_waits(caller, done_by);
      add_tail(caller, done_by, list);
    }
    if (caller != issued.stream) unawaited_.push_back({index, caller, issued_});
    stream.awaited.clear();
  } else if (issued.communicates) {
    add_producer(issued, list);
  }
  if (!stream.issued.empty()) list.push_back(stream.issued.back());
  add_cause_of_idling(issued, list);

  stream.issued.push_back(index);
  if (!issued.communicates) {
    stream.computes.push_back(index);
    stream.last_used = issued_;
    if (follows_host(issued)) thread_streams_[issued.thread] = issued.stream;
  }
  ++issued_;
  return list;
}

void StreamTracker::note_stream_wait(std::size_t position) {
  ++waits_;
  issued_at_last_wait_ = issued_;
  waits_after_last_ = waits_to_come_[position];
}

StreamTracker::WorkList StreamTracker::host_waits_for(const HostStep& step) {
  WorkList list;
  const Time done_by = step.end + kRounding;
  int released_by = last_ended(step.start, done_by);
  if (step.kind == Step::WorkSync) return {step.work};
  if (step.kind == Step::DeviceSync) {
    for (int stream = 0; stream < timeline_.streams; ++stream) {
      add_tail(stream, step.end + kReaction, list);
    }
    return list;
  }
  if (step.kind == Step::Silence) {
    // The host is taken to have waited only if the GPU ran out of work meanwhile.
    const bool drained = all_of(streams_, [&](const Stream& stream) {
      return stream.issued.empty() || work(stream.issued.back()).end <= done_by;
    });
    return released_by != kNone && drained ? WorkList{released_by} : WorkList{};
  }
  if (step.kind == Step::Polling) {
    // The answer changed between the last two queries.
    if (released_by == kNone || work(released_by).end < step.last_miss) return {};
    const bool drained = streams_[work(released_by).stream].issued.back() == released_by;
    return drained || work(released_by).communicates ? WorkList{released_by} : WorkList{};
  }

  if (step.kind != Step::SlowCall) {
    const int stream = current_stream(step.thread, kNever);
    if (stream != kNone) {
      const Time latest = step.kind == Step::StreamSync ? step.end + kReaction : done_by;
      resolve_waits(stream, latest);
      add_tail(stream, latest, list);
    }
    // A call that returned at once was released by nothing.
    if (step.end - step.start <= kReaction) return list;
  }
  if (released_by == kNone) return list;
  // A slow call that returned long after the GPU's last news was busy, not blocked.
  const bool explains = step.kind == Step::SlowCall
                            ? step.end - work(released_by).end <= kReaction
                            : step.end - last_end(list, step.start) > kReaction;
  if (explains) list.push_back(released_by);
  return list;
}

Time StreamTracker::last_end(const WorkList& list, Time earliest) const {
  for (const int index : list) earliest = std::max(earliest, work(index).end);
  return earliest;
}

/// The thread's own stream, or else the one used last, among those that had finished.
int StreamTracker::current_stream(int thread, Time done_by) const {
  int best = kNone;
  for (int number = 0; number < timeline_.streams; ++number) {
    const Stream& stream = streams_[number];
    if (stream.computes.empty() || work(stream.computes.back()).end > done_by) continue;
    if (number == thread_streams_[thread]) return number;
    if (best == kNone || stream.last_used > streams_[best].last_used) best = number;
  }
  return best;
}

/// A wait names neither stream. It is put down to the stream that is used next, and to the stream
/// from which a collective was called.
void StreamTracker::resolve_waits(int stream, Time done_by) {
  const int new_waits = waits_ - streams_[stream].waits_seen;
  if (new_waits == 0) return;
  const bool used_next = waits_resolved_ < waits_;
  streams_[stream].waits_seen = waits_resolved_ = waits_;

  for (int other = 0; used_next && other < timeline_.streams; ++other) {
    const WorkList& computes = streams_[other].computes;
    if (other != stream && !computes.empty() && work(computes.back()).end <= done_by) {
      await(stream, computes.back());
    }
  }
  // Collectives are awaited in order, as gradient buckets are, so leave one for each later wait.
  int wanted = std::max(new_waits, static_cast<int>(unawaited_.size()) - waits_after_last_);
  int passed = 0;
  for (auto next = unawaited_.begin(); next != unawaited_.end() && wanted > 0;) {
    if (next->position >= issued_at_last_wait_ || passed == kLaunchQueue) break;
    if (work(next->work).end > done_by || (!used_next && next->caller != stream)) {
      ++next;
      ++passed;
      continue;
    }
    await(stream, next->work);
    if (next->caller != kNone) await(next->caller, next->work);
    next = unawaited_.erase(next);
    --wanted;
  }
}

void StreamTracker::await(int stream, int index) {
  int& known = streams_[stream].awaited.try_emplace(work(index).stream, index).first->second;
  if (work(index).end >= work(known).end) known = index;
}

void StreamTracker::add_tail(int stream, Time done_by, WorkList& list) const {
  const Stream& state = streams_[stream];
  if (!state.issued.empty() && work(state.issued.back()).end <= done_by) {
    list.push_back(state.issued.back());
  }
  for (const auto& [source, index] : state.awaited) {
    if (work(index).end <= done_by) list.push_back(index);
  }
}

/// However fast the network, a collective cannot start before the kernel that fills its buffer.
void StreamTracker::add_producer(const DeviceWork& collective, WorkList& list) const {
  const auto precedes = [&](int index) {
    return work(index).end <= collective.start + kRounding &&
           work(index).start < collective.start &&
           work(index).launched.value_or(0) <= collective.launched.value_or(kNever);
  };
  int producer = kNone;
  for (const Stream& stream : streams_) {
    const auto after =
        std::partition_point(stream.computes.begin(), stream.computes.end(), precedes);
    if (after == stream.computes.begin()) continue;
    const int index = *std::prev(after);
    if (producer == kNone || work(index).end > work(producer).end) producer = index;
  }
  if (producer != kNone) list.push_back(producer);
}

/// Work that was ready and did not start was waiting for whatever ended last before it did.
void StreamTracker::add_cause_of_idling(const DeviceWork& idle, WorkList& list) const {
  const bool launched = has_known_waits(idle);
  const Time ready = last_end(list, launched ? idle.launched.value_or(0) : 0);
  if (idle.start <= ready) return;
  int cause = last_ended(ready, idle.start + kRounding);
  if (cause != kNone && work(cause).start >= idle.start) cause = last_ended(ready, idle.start);
  if (cause == kNone) return;
  const bool ran_meanwhile = work(cause).start >= ready;
  if (ran_meanwhile || idle.start - ready > (launched ? kReaction : kBackToBack)) {
    list.push_back(cause);
  }
}

int StreamTracker::last_ended(Time after, Time done_by) const {
  int last = kNone;
  for (const Stream& stream : streams_) {
    const auto running =
        std::partition_point(stream.issued.begin(), stream.issued.end(),
                             [&](int index) { return work(index).end <= done_by; });
    if (running == stream.issued.begin()) continue;
    const int index = *std::prev(running);
    if (work(index).end > (last == kNone ? after : work(last).end)) last = index;
  }
  return last;
}

}  // namespace inflight
