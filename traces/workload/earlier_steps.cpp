#include "traces/workload/earlier_steps.h"

#include <algorithm>
#include <utility>

namespace inflight {
namespace {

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

}  // namespace

void drop_earlier_steps(const std::vector<OperationOrigin>& origins, EndOfEarlierSteps last,
                        RankTrace& rank) {
  const std::vector<Time> ends = end_times(rank.program);
  const Time start = std::max(ends[last.host], ends[last.device]);
  const bool has_head_start = ends[last.host] < start;

  Program kept{{Operation::Kind::Gap, 0, 0, {}}};
  const auto append = [&](Operation operation) {
    kept.push_back(std::move(operation));
    return static_cast<int>(kept.size()) - 1;
  };
  std::vector<int> places(rank.program.size());  // What is dropped becomes the first operation.
  int host_alone = 0;
  for (std::size_t index = 1; index < rank.program.size(); ++index) {
    if (origins[index] == OperationOrigin::EarlierStep) continue;
    Operation& operation = rank.program[index];
    // A head start lasts only while the GPU is the slower of the two, which --compute-scale can
    // change. This second chain keeps the steps from being shorter than the host's own work.
    if (has_head_start && origins[index] == OperationOrigin::Host && operation.duration > 0)
      host_alone = append({Operation::Kind::Gap, 0, operation.duration, {host_alone}});

    operation.duration = std::clamp<Time>(ends[index] - start, 0, operation.duration);
    std::vector<int>& after = operation.after;
    for (int& earlier : after) earlier = places[earlier];
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
    places[index] = append(std::move(operation));
  }
  rank.program = std::move(kept);
  for (Call& call : rank.calls) call.operation = places[call.operation];
}

}  // namespace inflight
