#include "traces/formats/layers/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace inflight::layers {
namespace {

/// Rank 0's group: `size` ranks that are `stride` apart. A size of zero follows from a world size
/// that is not known.
struct Shape {
  std::string name;
  int size = 0;
  int stride = 1;
};

class CallMaker {
 public:
  CallMaker(const Header& header, Dialect dialect, const TraceOptions& options, RankTrace& rank,
            AssumptionLog& assumptions)
      : header_(header),
        dialect_(dialect),
        options_(options),
        rank_(rank),
        assumptions_(assumptions),
        stage_(share(rank.world_size, std::max(header.stages, 1), "pp")) {}

  Call make(const Layer& layer, Pass pass, bool is_first_layer) {
    const Phase& phase = layer.phases[pass];
    const Shape shape = phase.suffix == Suffix::None
                            ? shape_of(layer.policy, pass == kWeightGradient, is_first_layer)
                            : expert_shape(phase.suffix);
    Call call;
    call.kind = phase.kind.value_or(call.kind);
    call.bytes = phase.bytes;
    if (call.kind == CollectiveKind::AllGather) take_shard(call, shape.size);
    if (call.kind == CollectiveKind::Broadcast)
      assumptions_.note("a broadcast, which the simulator skips, is sent by the first member");
    give_type(call);
    call.group = shape.size == 1 ? kNone : number_of(shape);
    if (shape.size == 1) assumptions_.note("a collective in a group of one is not replayed");
    rank_.summary.count(summary_name(call), call.bytes);
    return call;
  }

 private:
  static int share(int ranks, int ways, std::string_view option) {
    if (ranks % ways == 0) return ranks / ways;
    throw InputError(
        fmt::format("{}: {} does not divide the {} ranks left for it; correct the first line or "
                    "the number of ranks",
                    option, ways, ranks));
  }

  int beside_model() const { return share(stage_, header_.model, "model_parallel_NPU_group"); }

  /// ASTRA-sim splits these policies at its network's first dimension, which is in another file.
  int first_dimension(bool is_model) {
    if (header_.model > 0) return is_model ? header_.model : beside_model();
    if (stage_ == 0) return 0;
    int size = 1;
    for (int divisor = 2; divisor * divisor <= stage_; ++divisor) {
      if (stage_ % divisor == 0) size = divisor;
    }
    assumptions_.note(fmt::format(
        "a collective's group is a side of a {} by {} grid, which model_parallel_NPU_group: N in "
        "the first line would set",
        size, stage_ / size));
    return size;
  }

  Shape shape_of(Policy policy, bool is_data, bool is_first_layer) {
    const std::string name = is_data ? "data" : "model";
    switch (policy) {
      case Policy::Dlrm:
      case Policy::DlrmEnhanced:
        return {name, is_data || is_first_layer ? stage_ : 1};
      case Policy::Model:
      case Policy::Inference:
        return {name, is_data ? 1 : stage_};
      case Policy::DataModel:
      case Policy::ModelData: {
        const int first = first_dimension(policy == Policy::DataModel);
        if (is_data == (policy == Policy::ModelData)) return {name, first};
        return {name, first == 0 ? 0 : share(stage_, first, "model_parallel_NPU_group"), first};
      }
      case Policy::Transformer:
      case Policy::Recomputing: {
        if (header_.model == 0) {
          throw InputError(
              "the model-parallel size is missing; add model_parallel_NPU_group: N to the first "
              "line");
        }
        const int replicas = beside_model();
        return is_data ? Shape{name, replicas, header_.model} : Shape{name, header_.model};
      }
      default:
        return {name, is_data ? stage_ : 1};
    }
  }

  Shape expert_shape(Suffix suffix) const {
    if (header_.model == 0 || header_.experts == 0) {
      throw InputError(
          "a collective is in an expert group of unknown size; add model_parallel_NPU_group: N and "
          "ep: N to the first line");
    }
    // In inference, and wherever nothing else fits, the ranks of a model group hold other experts.
    const bool spans_model = header_.is_inference || beside_model() % header_.experts != 0;
    const int stride = spans_model ? 1 : header_.model;
    const int replicas = share(stage_ / stride, header_.experts, "ep");
    if (suffix == Suffix::Expert) return {"expert", header_.experts, stride};
    return {"expert data", replicas, stage_ == 0 ? 1 : stride * header_.experts};
  }

  void take_shard(Call& call, int members) {
    if (dialect_ == Dialect::AstraSim) {
      if (!options_.format) {
        assumptions_.note(
            "an all-gather's size is one rank's shard, where --format simai would take the whole");
      }
    } else if (members == 0) {
      assumptions_.note("an all-gather counts its whole output, until --mirror gives the ranks");
    } else {
      if (!options_.format) {
        assumptions_.note(
            "an all-gather's size is the whole output, where --format astra_text would take a "
            "shard");
      }
      if (call.bytes % members != 0) assumptions_.note("an all-gather's shard is rounded up");
      call.bytes = divide_up(call.bytes, members);
    }
  }

  void give_type(Call& call) {
    // Where nothing is added, the type changes no result.
    call.type = options_.type.value_or(reduces(call.kind) ? DataType::Bf16 : DataType::Uint8);
    if (!options_.type && reduces(call.kind))
      assumptions_.note("a reduction is of bf16, which --dtype would change");
    call.bytes = in_whole_elements(call.bytes, call.type, assumptions_);
  }

  int number_of(const Shape& shape) {
    const auto [entry, added] = numbers_.try_emplace({shape.name, shape.size, shape.stride},
                                                     static_cast<int>(rank_.groups.size()));
    if (!added) return entry->second;
    const int namesakes = names_[shape.name]++;
    RecordedGroup& group = rank_.groups.emplace_back();
    group.name = namesakes == 0 ? shape.name : fmt::format("{} {}", shape.name, namesakes + 1);
    group.size = shape.size;
    for (int member = 0; stage_ > 0 && member < shape.size; ++member)
      group.ranks.push_back(member * shape.stride);
    return entry->second;
  }

  const Header& header_;
  Dialect dialect_;
  const TraceOptions& options_;
  RankTrace& rank_;
  AssumptionLog& assumptions_;
  int stage_;  ///< The ranks of one pipeline stage. Zero if not known.
  std::map<std::tuple<std::string, int, int>, int> numbers_;
  std::map<std::string, int> names_;
};

}  // namespace

std::vector<LayerCalls> make_calls(const LayerFile& file, Dialect dialect,
                                   const TraceOptions& options, RankTrace& rank,
                                   AssumptionLog& assumptions) {
  CallMaker maker(file.header, dialect, options, rank, assumptions);
  std::vector<LayerCalls> calls(file.layers.size());
  for (std::size_t index = 0; index < calls.size(); ++index) {
    for (const Pass pass : {kForward, kInputGradient, kWeightGradient}) {
      if (file.layers[index].phases[pass].kind)
        calls[index][pass] = maker.make(file.layers[index], pass, index == 0);
    }
  }
  return calls;
}

}  // namespace inflight::layers
