#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "traces/formats/pytorch/gloo.h"
#include "traces/formats/pytorch/steps.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/io/input_file.h"

namespace inflight::pytorch_et {

/// A record_param_comms: a call or a wait.
struct CommNode : pytorch::HostAction {
  std::int64_t id = 0;
  std::int64_t parent = 0;
};

/// The part of an execution trace that a replay needs. Each list is sorted by id.
struct Nodes {
  std::vector<CommNode> comms;
  std::vector<pytorch::GlooEvent> operators;
  std::vector<pytorch::GlooEvent> gloo_annotations;
  std::vector<pytorch::Step> steps;
  std::vector<pytorch::ConfiguredGroup> groups;
  int world_size = 0;  ///< Zero if the file does not say.
  std::int64_t nccl_annotations = 0;
  /// The all-reduce that carries out a barrier, by the id of that barrier's node.
  std::map<std::int64_t, pytorch::CallRecord> barriers;
  std::vector<std::int64_t> symmetric_calls;  ///< The ids of symmetric memory's operators.
  int device = kNone;                         ///< Of the calls' tensors.
};

/// Throws InputError.
Nodes read_nodes(InputFile& file);

}  // namespace inflight::pytorch_et
