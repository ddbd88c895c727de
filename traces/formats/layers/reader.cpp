#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "models/base/text.h"
#include "traces/formats/layers/pipeline.h"
#include "traces/formats/trace_format.h"

namespace inflight::layers {
namespace {

bool is_layer_file(std::string_view head) {
  const std::vector<Words> rows = first_rows(head);
  if (rows.size() < 2 || rows[1].size() != 1 || !is_digits(rows[1][0])) return false;
  // With a misspelt policy, the rows still show what the file is.
  return policy_named(rows[0][0]) ||
         (rows.size() > 2 && rows[2].size() >= 12 && rows[2][1] == "-1");
}

bool is_simai_file(std::string_view head) {
  if (!is_layer_file(head)) return false;
  const std::vector<Words> rows = first_rows(head);
  std::string header;
  for (const std::string_view word : rows[0]) header += lower_case(word) + " ";
  // SimAI's generator writes "checkpoints: 0"; ASTRA-sim's files name that policy to use some.
  for (const std::string_view mark :
       {" ep:", " pp:", " vpp:", " ga:", " all_gpus", " pp_comm",
        " mode:", " expert_parallel_npu_group", " dlrm_last_bottom_layer", " checkpoints: 0 "}) {
    if (contains(header, mark)) return true;
  }
  return std::any_of(rows.begin() + 2, rows.end(), [](const Words& row) {
    return is_word(row[0], "micro_test") ||
           std::any_of(row.begin() + 1, row.end(), [](std::string_view word) {
             return is_word(word, "broadcast") ||
                    (word.size() > 3 && is_word(word.substr(word.size() - 3), "_ep"));
           });
  });
}

class Reader : public TraceReader {
 public:
  Reader(Dialect dialect, const TraceOptions& options, AssumptionLog& assumptions)
      : TraceReader(options, assumptions), dialect_(dialect) {}

  void read(InputFile& input) override {
    LayerFile file = read_layer_file(input, options_.time_unit.value_or(kNanosecond));
    reading_.stands_for_all = true;
    RankTrace& rank = reading_.ranks.emplace_back();
    rank.summary.file = input.path();
    try {
      rank.world_size = world_size(file.header);
      judge_times(file);
      judge_rows(file, rank);
      std::vector<LayerCalls> calls = make_calls(file, dialect_, options_, rank, assumptions_);
      Scheduler(file, calls, rank, assumptions_).run_all();
      place_on_hosts(file.header, rank);
      if (file.header.stages > 1 && file.header.policy != Policy::Micro)
        plan_pipeline(std::move(file), std::move(calls), rank);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", input.path(), error.what()));
    }
  }

 private:
  int world_size(const Header& header) const {
    const int ranks = options_.mirror.value_or(header.ranks);
    if (ranks < 0 || ranks > kMaxRanks)
      throw InputError(fmt::format("--mirror {}: give from 2 to {} ranks", ranks, kMaxRanks));
    if (header.ranks != 0 && ranks != header.ranks) {
      throw InputError(fmt::format(
          "is for {} ranks, not {}; leave --mirror out, or change all_gpus in the first line",
          header.ranks, ranks));
    }
    return ranks;
  }

  /// Tensor parallelism is meant for NVLink, so its groups are kept whole where they fit in a node.
  void place_on_hosts(const Header& header, RankTrace& rank) {
    constexpr int kGpusPerNode = 8;
    if (header.model < 2) return;
    rank.ranks_per_host =
        kGpusPerNode - (header.model < kGpusPerNode ? kGpusPerNode % header.model : 0);
    assumptions_.note(
        fmt::format("a node has {} GPUs, unless node.gpus is set", rank.ranks_per_host));
  }

  void plan_pipeline(LayerFile file, std::vector<LayerCalls> calls, RankTrace& rank) {
    const Header header = file.header;
    // The rows of a file that is cut short are no whole micro-batches, and give no step time.
    if (static_cast<std::int64_t>(file.layers.size()) < file.declared_rows) return;
    MicroBatches batches(file.layers, header.micro_batches, Pipeline::chunks_of(header));
    if (!batches.rows_repeat()) {
      assumptions_.note(fmt::format(
          "the {0} micro-batches get equal shares of the compute, since the rows do not repeat {0} "
          "times",
          header.micro_batches));
    }
    const auto pipeline = std::make_shared<const Pipeline>(
        Pipeline{std::move(file), std::move(calls), std::move(batches)});
    pipeline->count_messages(rank.summary);
    if (header.stage_bytes == 0)
      assumptions_.note("the sends between stages are empty, since pp_comm is missing or 0");
    if (header.is_inference) {
      assumptions_.note("the stages share the rows, since AICB lists a whole model for inference");
    } else if (header.chunks > 1) {
      assumptions_.note(fmt::format(
          "a stage's layers are {} interleaved chunks, as SimAI reads vpp; vpp: 1 is plain 1F1B",
          header.chunks));
    }
    if (rank.world_size == 0 || !rank.obstacle.empty()) return;
    reading_.make_workload = [pipeline, rank, part = options_.calls](AssumptionLog& assumptions) {
      return fill_stages(*pipeline, rank, part, assumptions);
    };
  }

  void judge_times(LayerFile& file) {
    Time longest = 0;
    for (const Layer& layer : file.layers) {
      for (const Phase& phase : layer.phases) longest = std::max(longest, phase.compute);
    }
    // Where it has measured nothing, SimAI's generator writes 1.
    const Time placeholder = options_.time_unit ? 0 : kNanosecond;
    reading_.has_times = file.header.policy != Policy::Micro && longest > placeholder &&
                         static_cast<std::int64_t>(file.layers.size()) >= file.declared_rows;
    if (reading_.has_times) {
      if (dialect_ == Dialect::AstraSim && !options_.time_unit)
        assumptions_.note("a cycle lasts 1 ns, which --time-unit would change");
      return;
    }
    if (options_.time_unit) throw InputError("runs no compute, so leave --time-unit out");
    for (Layer& layer : file.layers) {
      layer.update = 0;
      for (Phase& phase : layer.phases) phase.compute = 0;
    }
  }

  void judge_rows(const LayerFile& file, RankTrace& rank) {
    const auto rows = static_cast<std::int64_t>(file.layers.size());
    const std::string counts =
        fmt::format("the file declares {} and has {}", counted(file.declared_rows, "row"), rows);
    if (rows > file.declared_rows) {
      rank.obstacle = counts + ", of which the simulator would skip some; correct the second line";
    } else if (rows < file.declared_rows) {
      // Each row is whole by itself, but together they may be only part of a step.
      assumptions_.note(fmt::format("a row is missing, so there is no step time: {}", counts),
                        file.declared_rows - rows);
    }
  }

  Dialect dialect_;
};

template <Dialect kDialect>
std::unique_ptr<TraceReader> make_reader(const TraceOptions& options, AssumptionLog& assumptions) {
  return std::make_unique<Reader>(kDialect, options, assumptions);
}

constexpr unsigned kOptions = TraceFormat::kType | TraceFormat::kTimeUnit;

}  // namespace

TraceFormat simai_format() {
  return {"simai", is_simai_file, make_reader<Dialect::SimAi>, kOptions, true};
}

TraceFormat astra_format() {
  return {"astra_text", is_layer_file, make_reader<Dialect::AstraSim>, kOptions, true};
}

}  // namespace inflight::layers
