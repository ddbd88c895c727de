#include "traces/formats/layers/stages.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/workload/mirror.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_shape.h"

namespace inflight::layers {
namespace {

/// Drops what takes no time, so that a few calls of a large job take little memory.
Program without_empty_work(const Program& program) {
  Program kept{program.front()};
  std::vector<std::vector<int>> stand_ins{{0}};
  for (auto operation = program.begin() + 1; operation != program.end(); ++operation) {
    std::vector<int> after;
    for (const int earlier : operation->after)
      after.insert(after.end(), stand_ins[earlier].begin(), stand_ins[earlier].end());
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
    if (!operation->communicates() && operation->duration == 0 && after.size() <= 2) {
      stand_ins.push_back(std::move(after));
      continue;
    }
    stand_ins.push_back({static_cast<int>(kept.size())});
    kept.emplace_back(*operation).after = std::move(after);
  }
  return kept;
}

}  // namespace

Workload fill_stages(const Pipeline& pipeline, RankTrace first, const std::optional<Range>& calls,
                     AssumptionLog& assumptions) {
  const int ranks = first.world_size;
  const int stages = pipeline.file.header.stages;
  const int width = ranks / stages;
  Workload narrow = pipeline.one_rank_a_stage(first.summary.file);
  if (calls) {
    keep_calls(narrow, *calls, assumptions);
    for (Program& program : narrow.programs) program = without_empty_work(program);
  }
  require_room(operations_of(narrow) * width,
               fmt::format("{} on {} ranks", first.summary.file, ranks));

  // This gives the copies of each group in the order of their ranks, and so stage by stage.
  first.program.clear();
  first.calls.clear();
  Workload workload = mirror_rank(first, ranks, ranks, assumptions);
  std::vector<int> first_copies{0};
  for (const RecordedGroup& group : first.groups)
    first_copies.push_back(first_copies.back() + ranks / group.size);

  for (const Message& message : narrow.messages) {
    for (int lane = 0; lane < width; ++lane) {
      workload.messages.push_back(
          {message.from * width + lane, message.to * width + lane, message.bytes});
    }
  }
  for (int stage = 0; stage < stages; ++stage) {
    const Program& program = narrow.programs[stage];
    for (int lane = 0; lane < width; ++lane) {
      for (Operation& operation : workload.programs[stage * width + lane] = program) {
        if (operation.kind == Operation::Kind::Send || operation.kind == Operation::Kind::Receive)
          operation.index = operation.index * width + lane;
      }
    }
    for (std::size_t position = 0; position < program.size(); ++position) {
      if (program[position].kind != Operation::Kind::Collective) continue;
      const Collective& collective = narrow.collectives[program[position].index];
      const int copies = width / first.groups[collective.group].size;
      for (int copy = 0; copy < copies; ++copy) {
        const int group = first_copies[collective.group] + stage * copies + copy;
        for (const int rank : workload.groups[group].ranks)
          workload.programs[rank][position].index = static_cast<int>(workload.collectives.size());
        workload.collectives.emplace_back(collective).group = group;
      }
    }
  }
  return workload;
}

}  // namespace inflight::layers
