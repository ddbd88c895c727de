#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/base/containers.h"
#include "traces/workload/gpu_timeline.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/stream_tracker.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

enum class OperationOrigin : std::uint8_t { EarlierStep, Host, Device };

/// The last operations of the steps before the chosen ones.
struct EndOfEarlierSteps {
  int host = 0;
  int device = 0;  ///< On the stream that computes most.
};

std::vector<Time> end_times(const Program& program) {
  std::vector<Time> ends;
  ends.reserve(program.size());
  for (const Operation& operation : program) {
    Time start = 0;
    for (const int earlier : operation.after) start = std::max(start, ends[earlier]);
    ends.push_back(std::min(start + operation.duration, kNever));
  }
  return ends;
}

/// Leaves the rank with the program of the chosen steps. They begin when both the host and the GPU
/// would have finished the earlier ones if communication took no time. So a host that runs ahead of
/// the GPU's compute keeps its head start, but one that only ran ahead of a slow network does not.
/// Each operation must follow only those before it, and the calls must have no duration yet.
void drop_earlier_steps(const std::vector<OperationOrigin>& origins, EndOfEarlierSteps last,
                        RankTrace& rank) {
  const std::vector<Time> ends = end_times(rank.program);
  const Time start = std::max(ends[last.host], ends[last.device]);
  const bool has_head_start = ends[last.host] < start;

  Program kept{{Operation::Kind::Gap, 0, 0, {}}};
  std::vector<int> places(rank.program.size());  // What is dropped becomes the first operation.
  int host_alone = 0;
  for (std::size_t index = 1; index < rank.program.size(); ++index) {
    if (origins[index] == OperationOrigin::EarlierStep) continue;
    Operation& operation = rank.program[index];
    // A head start lasts only while the GPU is the slower of the two, which --compute-scale can
    // change. This second chain keeps the steps from being shorter than the host's own work.
    if (has_head_start && origins[index] == OperationOrigin::Host && operation.duration > 0)
      host_alone = append_to(kept, {Operation::Kind::Gap, 0, operation.duration, {host_alone}});

    operation.duration = std::clamp<Time>(ends[index] - start, 0, operation.duration);
    std::vector<int>& after = operation.after;
    for (int& earlier : after) earlier = places[earlier];
    sort_unique(after);
    places[index] = append_to(kept, std::move(operation));
  }
  rank.program = std::move(kept);
  for (Call& call : rank.calls) call.operation = places[call.operation];
}

/// Idle time beyond any launch latency.
constexpr Time kSuspectIdling = 200 * kMicrosecond;

class ProgramBuilder {
 public:
  ProgramBuilder(const GpuTimeline& timeline, RankTrace& rank, AssumptionLog& assumptions)
      : timeline_(timeline),
        rank_(rank),
        assumptions_(assumptions),
        tracker_(timeline),
        finishes_(timeline.work.size(), kNone),
        is_host_earlier_(timeline.main_stream.has_value()) {}

  void build() {
    host_ = add_on_host(Kind::Gap, 0, {});
    std::size_t work_left = timeline_.work.size();
    for (std::size_t position = 0; position < timeline_.steps.size(); ++position) {
      const HostStep& step = timeline_.steps[position];
      if (work_left == 0 && step.start >= timeline_.host_end.value_or(-kNever)) break;
      if (step.kind == HostStep::Kind::Issue) {
        issue(step);
        --work_left;
      } else if (step.kind == HostStep::Kind::StreamWait) {
        tracker_.note_stream_wait(position);
      } else if (step.kind == HostStep::Kind::FirstChosenStep) {
        advance_host(step.start);
        is_host_earlier_ = false;
        before_chosen_.host = host_;
      } else if (step.kind == HostStep::Kind::HostCall) {
        advance_host(step.start);
        advance_host(step.end, step.unsimulated);
      } else {
        block_host(step);
      }
    }
    if (timeline_.host_end) advance_host(*timeline_.host_end);
    if (timeline_.main_stream) drop_earlier_steps(origins_, before_chosen_, rank_);
    rank_.summary.unsimulated = unsimulated_totals(rank_.program, rank_.unsimulated);
    keep_captured_times();
    sort_by(rank_.calls, &Call::operation);
  }

 private:
  int add(OperationOrigin origin, Operation operation) {
    origins_.push_back(origin);
    return append_to(rank_.program, std::move(operation));
  }

  int add_on_host(Kind kind, Time duration, std::vector<int> after, int index = 0) {
    return add(is_host_earlier_ ? OperationOrigin::EarlierStep : OperationOrigin::Host,
               {kind, index, duration, std::move(after)});
  }

  /// Matching replaces these times, except where some rank's capture lacks the call.
  void keep_captured_times() {
    for (const Call& call : rank_.calls) {
      if (!call.measured) continue;
      Operation& operation = rank_.program[call.operation];
      operation.kind = Kind::Unsimulated;
      operation.index = name_index(rank_.unsimulated, "a call that some rank did not capture");
      operation.duration = call.duration;
    }
  }

  std::vector<int> operations_of(const StreamTracker::WorkList& list, int also) const {
    std::vector<int> operations;
    operations.reserve(list.size() + 1);
    for (const int index : list) {
      if (finishes_[index] != kNone) operations.push_back(finishes_[index]);
    }
    if (also != kNone) operations.push_back(also);
    if (operations.empty()) operations.push_back(0);
    sort_unique(operations);
    return operations;
  }

  void advance_host(Time time, int unsimulated = kNone) {
    if (time <= host_time_) return;
    host_ = add_on_host(unsimulated == kNone ? Kind::Gap : Kind::Unsimulated, time - host_time_,
                        {host_}, std::max(unsimulated, 0));
    host_time_ = time;
  }

  void block_host(const HostStep& step) {
    const StreamTracker::WorkList awaited = tracker_.host_waits_for(step);
    if (awaited.empty()) return;
    advance_host(step.start);
    const Time released = tracker_.last_end(awaited, host_time_);
    host_ = add_on_host(Kind::Gap, std::max<Time>(step.end - released, 0),
                        operations_of(awaited, host_));
    host_time_ = std::max(host_time_, step.end);
  }

  void issue(const HostStep& step) {
    const DeviceWork& work = timeline_.work[step.work];
    const OperationOrigin origin =
        work.is_earlier ? OperationOrigin::EarlierStep : OperationOrigin::Device;
    const bool launched = tracker_.follows_host(work);
    if (launched) advance_host(step.end);
    const StreamTracker::WorkList awaited = tracker_.issue(step.work);
    std::vector<int> after = operations_of(awaited, launched ? host_ : kNone);
    const Time idle = work.start - tracker_.last_end(awaited, launched ? host_time_ : 0);
    if (idle > 0) after = {add(origin, {Kind::Gap, 0, idle, std::move(after)})};

    // What was assumed about an earlier step does not concern the chosen ones.
    if (!work.is_earlier && launched && idle > kSuspectIdling) {
      assumptions_.note(
          "a launched kernel's long delay has no recorded cause and is kept as a gap");
    } else if (!work.is_earlier && !launched && timeline_.has_launches) {
      assumptions_.note("work whose launch was not captured follows what ended last before it");
    }

    int& finish = finishes_[step.work];
    if (!work.calls.empty()) {
      // The calls of a batch run side by side, or two ranks that both send first would deadlock.
      std::vector<int> batch;
      batch.reserve(work.calls.size());
      for (const int call : work.calls)
        batch.push_back(rank_.calls[call].operation = add(origin, {Kind::Gap, 0, 0, after}));
      finish = batch.size() == 1 ? batch.front() : add(origin, {Kind::Gap, 0, 0, batch});
    } else if (work.unsimulated != kNone) {
      finish = add(origin,
                   {Kind::Unsimulated, work.unsimulated, work.end - work.start, std::move(after)});
    } else if (work.communicates) {
      finish = add(origin, {Kind::Gap, 0, 0, std::move(after)});
    } else {
      finish = add(origin, {Kind::Compute, 0, work.end - work.start, std::move(after)});
    }
    if (work.is_earlier && work.stream == timeline_.main_stream) before_chosen_.device = finish;
  }

  const GpuTimeline& timeline_;
  RankTrace& rank_;
  AssumptionLog& assumptions_;
  StreamTracker tracker_;
  std::vector<int> finishes_;  ///< For each piece of work, the operation that ends with it.
  int host_ = 0;               ///< The last operation of the host's chain.
  Time host_time_ = 0;         ///< When that ended in the capture.
  bool is_host_earlier_;       ///< The host has not reached the chosen steps.
  std::vector<OperationOrigin> origins_;
  EndOfEarlierSteps before_chosen_;
};

}  // namespace

void infer_program(const GpuTimeline& timeline, RankTrace& rank, AssumptionLog& assumptions) {
  if (!timeline.has_stream_waits && !timeline.work.empty()) {
    assumptions.note(
        "a rank's launches or waits are not recorded, so its dependencies come from GPU timing");
  }
  ProgramBuilder(timeline, rank, assumptions).build();
}

}  // namespace inflight
