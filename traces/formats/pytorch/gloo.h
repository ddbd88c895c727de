#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "traces/formats/pytorch/call_maker.h"

namespace inflight::pytorch {

/// Gloo records no record_param_comms. A call is a c10d:: operator on the caller's thread, which
/// has the root, peer and splits, and a gloo: annotation on one of gloo's, which has the tensor.
struct GlooEvent {
  CallRecord record;
  std::int64_t start = 0;  ///< `start` and `end` are times, or the id of a node.
  std::int64_t end = 0;
  int thread = 0;
};

/// The position of a c10d:: operator's input among its arguments.
std::size_t input_position(std::string_view operator_name);

/// All but the tensors, from the arguments of an operator such as "c10d::allreduce_".
CallRecord read_operator(std::string_view operator_name, const boost::json::value& arguments);

struct GlooCall {
  CallRecord record;
  const GlooEvent* annotation = nullptr;
  const GlooEvent* caller = nullptr;  ///< The operator, or failing that the annotation.
};

/// The calls in the order in which they were made. Both lists are sorted by start.
std::vector<GlooCall> pair_gloo_events(const std::vector<GlooEvent>& operators,
                                       const std::vector<GlooEvent>& annotations, RankTrace& rank,
                                       AssumptionLog& assumptions);

/// Gloo's calls name no group, so they are those of the world unless the rank has a smaller one.
void place_in_world(std::vector<GlooCall>& calls, const std::vector<ConfiguredGroup>& groups,
                    const GroupTable& given, int world_size, RankTrace& rank);

}  // namespace inflight::pytorch
