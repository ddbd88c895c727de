// The changes that a ReplayConfig asks of a trace that has been read.

#include <fmt/core.h>

#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "traces/replay_config.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/widen.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_shape.h"

namespace inflight {
namespace {

void change_times(Workload& workload, const ReplayConfig& config) {
  for (Program& program : workload.programs) {
    for (Operation& operation : program) {
      if (operation.kind == Operation::Kind::Gap && config.host_gaps == "drop")
        operation.duration = 0;
      if (operation.kind != Operation::Kind::Compute || config.compute_scale == 1) continue;
      operation.duration =
          std::llround(std::min(static_cast<double>(operation.duration) * config.compute_scale,
                                static_cast<double>(kNever) / 2));
    }
  }
}

/// The operations that no other follows.
std::vector<int> last_operations(const Program& program) {
  std::vector<bool> is_followed(program.size());
  for (const Operation& operation : program) {
    for (const int earlier : operation.after) is_followed.at(earlier) = true;
  }
  std::vector<int> last;
  for (int index = 0; index < static_cast<int>(program.size()); ++index) {
    if (!is_followed[index]) last.push_back(index);
  }
  return last;
}

/// A rank begins each pass when it has finished all of the one before.
void repeat(Workload& workload, int passes) {
  Workload once = workload;
  for (Program& program : once.programs)
    program.push_back({Operation::Kind::Gap, 0, 0, last_operations(program)});
  require_room(operations_of(once) * passes, "replay.repeat");
  workload = {{once.programs.size(), Program()}, once.groups, {}, {}, {}, once.unsimulated};
  for (int pass = 0; pass < passes; ++pass) {
    const auto moved = [&](int rank, int operation) {
      return operation + pass * static_cast<int>(once.programs[rank].size());
    };
    for (int rank = 0; rank < static_cast<int>(once.programs.size()); ++rank) {
      for (Operation operation : once.programs[rank]) {
        for (int& earlier : operation.after) earlier = moved(rank, earlier);
        if (operation.after.empty() && pass > 0) operation.after = {moved(rank, -1)};
        if (operation.communicates()) {
          operation.index += static_cast<int>(operation.kind == Operation::Kind::Collective
                                                  ? workload.collectives.size()
                                                  : workload.messages.size());
        }
        workload.programs[rank].push_back(std::move(operation));
      }
    }
    for (Trigger trigger : once.triggers) {
      for (OperationId& id : trigger.sources) id.operation = moved(id.rank, id.operation);
      trigger.target.operation = moved(trigger.target.rank, trigger.target.operation);
      workload.triggers.push_back(std::move(trigger));
    }
    workload.collectives.insert(workload.collectives.end(), once.collectives.begin(),
                                once.collectives.end());
    workload.messages.insert(workload.messages.end(), once.messages.begin(), once.messages.end());
  }
}

}  // namespace

void reshape(Trace& trace, const ReplayConfig& config) {
  AssumptionLog assumptions;
  if (const std::optional<Range> window = config.window_range()) {
    if (lower_case(config.calls) != "all")
      throw InputError("--window and --calls each choose a part of the trace; give one of them");
    if (!trace.summary.has_times) {
      throw InputError(fmt::format(
          "--window: this {} trace has no times; choose a part of it with --calls FIRST..LAST",
          trace.summary.format));
    }
    keep_window(trace.workload, *window, assumptions);
  }
  if (config.data_parallel != kAuto) {
    widen(trace.workload, static_cast<int>(config.data_parallel), config.data_parallel_group,
          assumptions);
  }
  change_times(trace.workload, config);
  if (config.repeat > 1) repeat(trace.workload, static_cast<int>(config.repeat));
  std::vector<Assumption>& all = trace.summary.assumptions;
  all.insert(all.end(), assumptions.entries().begin(), assumptions.entries().end());
}

}  // namespace inflight
