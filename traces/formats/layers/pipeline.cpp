#include "traces/formats/layers/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_shape.h"

namespace inflight::layers {
namespace {

struct Turn {
  int micro_batch = 0;
  int chunk = 0;
};

/// The order of a stage's forward passes. Its backward passes take the chunks in reverse. A group
/// of as many micro-batches as stages goes through each chunk, and the last group takes the rest.
std::vector<Turn> turns_of(int micro_batches, int stages, int chunks) {
  std::vector<Turn> turns;
  for (int first = 0, end = 0; first < micro_batches; first = end) {
    end = micro_batches - first < 2 * stages ? micro_batches : first + stages;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      for (int batch = first; batch < end; ++batch) turns.push_back({batch, chunk});
    }
  }
  return turns;
}

bool passes_gradients(const Header& header) {
  return !header.is_inference && header.policy != Policy::Inference;
}

/// How many times a micro-batch goes through the stages.
int laps_of(const Header& header) { return header.is_inference ? 1 : header.chunks; }

/// Writes one rank of each stage, in Megatron's 1F1B order, interleaved if there are several
/// chunks. Collective::group is an index into the RankTrace::groups of the pipeline's calls.
class StageWriter {
 public:
  explicit StageWriter(const Pipeline& pipeline)
      : pipeline_(pipeline),
        header_(pipeline.file.header),
        laps_(laps_of(header_)),
        positions_(laps_ * header_.stages),
        turns_(turns_of(pipeline.batches.count(), header_.stages, laps_)),
        indices_(2 * static_cast<std::size_t>(pipeline.batches.count()) * positions_) {}

  Workload run(const std::string& path) {
    for (int stage = 0; stage < header_.stages; ++stage) {
      write(stage);
      require_room(workload_.programs.front().size() * header_.stages, path);
    }
    for (Program& program : workload_.programs) {
      for (Operation& operation : program) {
        if (operation.kind == Operation::Kind::Receive) operation.index = indices_[operation.index];
      }
    }
    return std::move(workload_);
  }

 private:
  /// The forward passes that come before a stage's first backward one, less one.
  int warm_up(int stage) const {
    const int later = header_.stages - 1 - stage;
    const int count = pipeline_.batches.count();
    if (!passes_gradients(header_) || (laps_ > 1 && count <= header_.stages))
      return static_cast<int>(turns_.size());
    if (laps_ == 1) return later;
    return 2 * later + (laps_ - 1) * (header_.stages + count % header_.stages);
  }

  void write(int stage) {
    RankTrace rank;
    AssumptionLog already_noted;
    Scheduler scheduler(pipeline_.file, pipeline_.calls, rank, already_noted);
    const Span before = pipeline_.batches.rows_before();
    const Span after = pipeline_.batches.rows_after();
    scheduler.run_forward(before);
    const int turns = static_cast<int>(turns_.size());
    const int lead = std::min(warm_up(stage), turns);
    for (int turn = 0; turn < turns + lead; ++turn) {
      if (turn < turns) take_turn(scheduler, stage, turns_[turn], true);
      if (turn >= lead) take_turn(scheduler, stage, turns_[turn - lead], false);
    }
    scheduler.run_forward(after);
    scheduler.run_backward(after);
    scheduler.run_backward(before);
    for (const Call& call : rank.calls) add_collective(call, rank.program[call.operation]);
    workload_.programs.push_back(std::move(rank.program));
  }

  void take_turn(Scheduler& scheduler, int stage, const Turn& turn, bool is_forward) {
    const int lap = is_forward ? turn.chunk : laps_ - 1 - turn.chunk;
    const int position = lap * header_.stages + stage;
    const int step = is_forward ? 1 : -1;
    const auto has_neighbor = [&](int other) {
      return other >= 0 && other < positions_ && (is_forward || passes_gradients(header_));
    };
    const auto key_of = [&](int sender) {
      return 2 * (turn.micro_batch * positions_ + sender) + (is_forward ? 1 : 0);
    };
    if (has_neighbor(position - step)) scheduler.receive(key_of(position - step));
    const Span span = pipeline_.batches.chunk(turn.micro_batch, header_.is_inference ? stage : lap);
    is_forward ? scheduler.run_forward(span) : scheduler.run_backward(span);
    if (!has_neighbor(position + step)) return;
    indices_[key_of(position)] = static_cast<int>(workload_.messages.size());
    scheduler.send(indices_[key_of(position)]);
    workload_.messages.push_back({stage, (position + step) % header_.stages, header_.stage_bytes});
  }

  void add_collective(const Call& call, Operation& operation) {
    if (call.bytes == 0) return;
    operation.kind = Operation::Kind::Collective;
    operation.index = static_cast<int>(workload_.collectives.size());
    Collective& collective = workload_.collectives.emplace_back();
    collective.kind = call.kind;
    collective.group = call.group;
    collective.type = call.type;
    collective.bytes = call.bytes;
  }

  const Pipeline& pipeline_;
  const Header& header_;
  int laps_;
  int positions_;  ///< The chunks of all stages, which a micro-batch passes in turn.
  std::vector<Turn> turns_;
  std::vector<int> indices_;  ///< Into Workload::messages, by micro-batch, sender and direction.
  Workload workload_;
};

/// Drops what takes no time, so that a few calls of a large job take little memory.
Program without_empty_work(const Program& program) {
  Program kept{program.front()};
  std::vector<std::vector<int>> stand_ins{{0}};
  for (auto operation = program.begin() + 1; operation != program.end(); ++operation) {
    std::vector<int> after;
    for (const int earlier : operation->after)
      after.insert(after.end(), stand_ins[earlier].begin(), stand_ins[earlier].end());
    sort_unique(after);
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

int Pipeline::chunks_of(const Header& header) {
  // AICB's inference generator lists the whole model, whatever the number of stages.
  return header.is_inference ? header.stages : header.chunks;
}

void Pipeline::count_messages(RankSummary& summary) const {
  // The first lap's activations come from nowhere, and its gradients go nowhere.
  const std::int64_t ends = std::int64_t{batches.count()} * (2 * laps_of(file.header) - 1) *
                            (passes_gradients(file.header) ? 2 : 1);
  Call message;
  message.role = Operation::Kind::Send;
  CallTotal& total = summary.collectives[summary_name(message)];
  total.count = ends;
  if (__builtin_mul_overflow(ends, file.header.stage_bytes, &total.bytes))
    throw InputError("the stages send too many bytes to count; correct pp_comm, vpp or ga");
}

Workload fill_stages(const Pipeline& pipeline, RankTrace first, const std::optional<Range>& calls,
                     AssumptionLog& assumptions) {
  const int ranks = first.world_size;
  const int stages = pipeline.file.header.stages;
  const int width = ranks / stages;
  const std::string& path = first.summary.file;
  const auto turns =
      static_cast<std::size_t>(pipeline.batches.count()) * laps_of(pipeline.file.header);
  require_room(turns, path);
  require_room(std::max(turns, pipeline.file.layers.size()) * stages, path);
  Workload narrow = StageWriter(pipeline).run(path);
  if (calls) {
    keep_calls(narrow, *calls, assumptions);
    for (Program& program : narrow.programs) program = without_empty_work(program);
  }
  require_room(operations_of(narrow) * width, fmt::format("{} on {} ranks", path, ranks));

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
