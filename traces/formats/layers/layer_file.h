#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/base/collective_kind.h"
#include "traces/io/words.h"

namespace inflight::layers {

enum class Policy : std::uint8_t {
  Micro,
  Data,
  Model,
  DataModel,
  ModelData,
  Transformer,
  Recomputing,
  Dlrm,
  DlrmEnhanced,
  Customized,
  Inference,
};

enum Pass : std::uint8_t { kForward, kInputGradient, kWeightGradient };

/// What a collective's name ends in: nothing, _EP or _DP_EP.
enum class Suffix : std::uint8_t { None, Expert, ExpertData };

/// A layer's compute in one pass, and the collective after it.
struct Phase {
  Time compute = 0;
  std::optional<CollectiveKind> kind;
  Suffix suffix = Suffix::None;
  Bytes bytes = 0;  ///< As written.
};

struct Layer {
  std::string name;
  std::array<Phase, 3> phases;  ///< By Pass.
  Time update = 0;              ///< After each of its collectives.
  Policy policy = Policy::Data;
};

/// The first line. A number that it does not give is zero, unless a default stands here.
struct Header {
  Policy policy = Policy::Data;
  int model = 0;
  int experts = 0;
  int stages = 0;
  int ranks = 0;
  int micro_batches = 1;
  int chunks = 1;             ///< Of a stage's layers, in an interleaved pipeline.
  Bytes stage_bytes = 0;      ///< What a rank sends to the next stage, for one micro-batch.
  bool is_inference = false;  ///< Whether AICB's inference generator wrote it.
  std::optional<int> last_bottom_layer;
  std::set<int> checkpoints;
  std::set<int> recomputes;  ///< Layers that first run forward again from a checkpoint.
};

struct LayerFile {
  Header header;
  std::int64_t declared_rows = 0;
  std::vector<Layer> layers;
};

std::optional<Policy> policy_named(std::string_view word);

/// Throws InputError.
LayerFile read_layer_file(InputFile& file, Time unit);

}  // namespace inflight::layers
