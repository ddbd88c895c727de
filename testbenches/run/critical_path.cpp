#include "testbenches/run/critical_path.h"

#include <algorithm>

namespace inflight {
namespace {

using Kind = Operation::Kind;

OperationId last_to_end(const History& history) {
  OperationId last = OperationRecord::kNoCause;
  Time end = -1;
  for (int rank = 0; rank < static_cast<int>(history.size()); ++rank) {
    for (int index = 0; index < static_cast<int>(history[rank].size()); ++index) {
      if (history[rank][index].end <= end) continue;
      end = history[rank][index].end;
      last = {rank, index};
    }
  }
  return last;
}

/// The path is built from its end.
void add_earlier(CriticalPath& path, const CriticalPath::Segment& segment) {
  const Time length = segment.end - segment.start;
  if (length == 0) return;
  const bool is_local = segment.kind == Kind::Compute || segment.kind == Kind::Gap;
  (!is_local ? path.communication : segment.kind == Kind::Gap ? path.gaps : path.compute) += length;
  if (segment.kind == Kind::Unsimulated) path.unsimulated += length;
  if (is_local && !path.segments.empty() && path.segments.back().kind == segment.kind &&
      path.segments.back().rank == segment.rank) {
    path.segments.back().start = segment.start;
  } else {
    path.segments.push_back(segment);
  }
}

}  // namespace

CriticalPath find_critical_path(const Workload& workload, const History& history, Time start) {
  CriticalPath path;
  for (OperationId id = last_to_end(history); id.rank >= 0;) {
    const OperationRecord& record = history[id.rank][id.operation];
    const Operation& operation = workload.programs[id.rank][id.operation];
    const OperationId cause = record.cause;
    add_earlier(path, {operation.kind, id.rank, operation.index, record.start, record.end});
    add_earlier(path,
                {Kind::Gap, record.last_rank >= 0 ? record.last_rank : id.rank, 0,
                 cause.rank >= 0 ? history[cause.rank][cause.operation].end : start, record.start});
    id = cause;
  }
  std::reverse(path.segments.begin(), path.segments.end());
  return path;
}

}  // namespace inflight
