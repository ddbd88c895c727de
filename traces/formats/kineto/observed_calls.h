#pragma once

#include <utility>
#include <vector>

#include "traces/formats/kineto/events.h"

namespace inflight::kineto {

/// Where a call stands among the events.
struct CallSite {
  HostSpan host;  ///< Its thread is kNone if only the kernel was captured.
  /// Whether `host` reaches back to the wait with which NCCL's stream joins the caller's.
  bool has_operator = false;
  int kernel = kNone;  ///< Index into Events::device. A batch of calls shares one.
  /// The stream of its kernel, or else of its neighbours'. kNone if the call is not replayed.
  int stream = kNone;
  int call = kNone;  ///< Index into RankTrace::calls; kNone for one before the chosen steps.
};

/// A communication call, with all that its events say.
struct ObservedCall {
  CallSite site;
  CallRecord record;
};

struct ObservedCalls {
  std::vector<ObservedCall> calls;
  std::vector<int> bare_kernels;  ///< The NCCL kernels that belong to no call.
};

/// Finds the span that was open on a thread at a time. Spans are added in order of start.
class SpanIndex {
 public:
  explicit SpanIndex(int threads) : by_thread_(threads) {}

  void add(const HostSpan& span, std::size_t id);
  /// Its id, or kNone.
  int enclosing(int thread, Time time) const;

 private:
  std::vector<std::vector<std::pair<Interval, int>>> by_thread_;
};

/// The calls that the host's events alone show, in order. It includes spans that only end a batch
/// of calls.
std::vector<ObservedCall> observe_host_calls(const Events& events);

/// Joins each call's operator, annotation and kernel, of which any may be missing.
ObservedCalls observe_calls(const Events& events);

/// Whether the call's group has one rank.
bool has_one_rank(const CallRecord& record, const Events& events);

}  // namespace inflight::kineto
