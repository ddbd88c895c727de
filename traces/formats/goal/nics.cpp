#include "traces/formats/goal/nics.h"

#include <utility>

namespace inflight::goal {

Workload spread_over_nics(Workload workload, const std::vector<std::vector<End>>& ends, int nics) {
  std::vector<Program> programs(workload.programs.size() * nics);
  for (Message& message : workload.messages) {
    message.from *= nics;
    message.to *= nics;
  }
  for (int rank = 0; rank < static_cast<int>(ends.size()); ++rank) {
    const int host = rank * nics;
    Program& program = programs[host] = std::move(workload.programs[rank]);
    for (const End& end : ends[rank]) {
      // A message to itself has become a gap.
      if (!program[end.operation].communicates()) continue;
      const Operation moved =
          std::exchange(program[end.operation], {Operation::Kind::Gap, 0, 0, {}});
      Program& own = programs[host + end.nic];
      const OperationId transfer{host + end.nic, static_cast<int>(own.size())};
      own.push_back({moved.kind, moved.index, 0, {}});
      Message& message = workload.messages[moved.index];
      (moved.kind == Operation::Kind::Send ? message.from : message.to) += end.nic;
      workload.triggers.push_back({{transfer}, 1, {host, end.operation}});
      if (moved.after.empty()) continue;
      Trigger& start = workload.triggers.emplace_back();
      for (const int earlier : moved.after) start.sources.push_back({host, earlier});
      start.needed = static_cast<int>(start.sources.size());
      start.target = transfer;
    }
  }
  workload.programs = std::move(programs);
  return workload;
}

}  // namespace inflight::goal
