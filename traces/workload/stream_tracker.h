#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "traces/workload/gpu_timeline.h"

namespace inflight {

/// Follows a timeline step by step and says what each step waited for. It never names work that was
/// still running when the step went ahead, so what overlapped in the capture still can.
class StreamTracker {
 public:
  using WorkList = std::vector<int>;  ///< Indices into GpuTimeline::work.

  explicit StreamTracker(const GpuTimeline& timeline);

  /// Issues that work, and returns the work that it follows on the GPU.
  WorkList issue(int index);
  /// For the StreamWait at this position among the steps.
  void note_stream_wait(std::size_t position);
  /// What the host waited for in this step, or would have with a slower network.
  WorkList host_waits_for(const HostStep& step);

  /// Whether the work's launch is known.
  bool follows_host(const DeviceWork& work) const {
    return timeline_.has_launches && work.launched.has_value();
  }
  /// When the last of `list` ended, but not before `earliest`.
  Time last_end(const WorkList& list, Time earliest) const;

 private:
  struct Stream {
    WorkList issued;
    WorkList computes;  ///< The part of `issued` that does not communicate.
    /// For each other stream, the work there that this stream's next work follows.
    std::map<int, int> awaited;
    int waits_seen = 0;
    int last_used = kNone;  ///< How much work had been issued when the stream was last used.
  };
  struct Unawaited {
    int work;
    int caller;    ///< The stream that was current at the call.
    int position;  ///< In issue order.
  };

  bool has_known_waits(const DeviceWork& work) const {
    return timeline_.has_stream_waits && follows_host(work);
  }
  const DeviceWork& work(int index) const { return timeline_.work[index]; }
  int current_stream(int thread, Time done_by) const;
  void resolve_waits(int stream, Time done_by);
  void await(int stream, int index);
  void add_tail(int stream, Time done_by, WorkList& list) const;
  void add_producer(const DeviceWork& collective, WorkList& list) const;
  void add_cause_of_idling(const DeviceWork& idle, WorkList& list) const;
  int last_ended(Time after, Time done_by) const;

  const GpuTimeline& timeline_;
  std::vector<Stream> streams_;
  std::vector<int> thread_streams_;  ///< Where each thread last launched other than a collective.
  std::list<Unawaited> unawaited_;   ///< Collectives, oldest first.
  /// For each step, the waits that remain before the next collective.
  std::vector<int> waits_to_come_;
  int issued_ = 0;
  int waits_ = 0;
  int waits_resolved_ = 0;
  int issued_at_last_wait_ = 0;
  int waits_after_last_ = 0;
};

}  // namespace inflight
