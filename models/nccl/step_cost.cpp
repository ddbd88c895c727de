#include "models/nccl/step_cost.h"

#include <utility>

#include "models/gpu/gpus.h"

namespace inflight {
namespace {

/// By protocol, the data that a warp's 32 threads hold of one operand in a round.
constexpr std::array<Bytes, 3> kWarpBytes{Bytes{32} * 8, Bytes{32} * 60, Bytes{32} * 128};

Time round_of(const StepShape& shape, const GpuConfig& config) {
  // LL polls all its sources at once, and LL128 one after another. Both fetch the input meanwhile.
  if (shape.protocol == Protocol::LL) return config.round_time[0];
  if (shape.protocol == Protocol::LL128) return config.round_time[1] * std::max(shape.sources, 1);
  // NCCL compiles in the input and one source, and adds any others in a loop that is not unrolled.
  const int slices = shape.sources + shape.remote_sources;
  const int others = shape.has_switch_load ? slices : std::max(slices - 1, 0);
  const int compiled_in = slices - others + (shape.has_input ? 1 : 0);
  return time_at(config.warp_load_rate, compiled_in * kWarpBytes.back()) +
         time_at(config.warp_add_rate, others * kWarpBytes.back()) +
         shape.remote_sources * 2 * config.nvlink_latency +
         (shape.has_switch_load ? config.switch_latency : 0);
}

Time block_time_of(const StepShape& shape, const GpuConfig& config) {
  const double in_user_buffers =
      (shape.has_input ? 1 : 0) + (shape.has_output ? config.store_cost : 0);
  const double in_connections =
      shape.sources + shape.remote_sources + (shape.has_switch_load ? 1 : 0) +
      shape.local_targets * config.store_cost + shape.remote_targets * config.remote_store_cost;
  const double line_cost = shape.protocol == Protocol::Simple
                               ? 1
                               : config.line_cost[static_cast<std::size_t>(shape.protocol)];
  const double loads =
      in_user_buffers * static_cast<double>(shape.bytes) +
      in_connections * line_cost * static_cast<double>(with_flags(shape.protocol, shape.bytes));
  // The channel's rate is that of a copy, which counts each byte as loaded and as stored.
  return time_at(config.channel_rate, static_cast<Bytes>(2 * loads / (1 + config.store_cost)));
}

/// The warps copy for one peer after another.
StepCost cost_for_each_peer(StepShape shape, const GpuConfig& config) {
  int peers = 0;
  for (int* count :
       {&shape.sources, &shape.remote_sources, &shape.local_targets, &shape.remote_targets})
    peers += std::exchange(*count, std::min(*count, 1));
  shape.copies_for_each_peer = false;
  const StepCost one = cost_of(shape, config);
  return {one.round, peers * (one.round + one.later_rounds) - one.round, peers * one.block};
}

}  // namespace

StepCost cost_of(const StepShape& shape, const GpuConfig& config) {
  if (shape.bytes == 0) return {};
  if (shape.copies_for_each_peer) return cost_for_each_peer(shape, config);
  const Bytes each_round = shape.warps * kWarpBytes[static_cast<std::size_t>(shape.protocol)];
  const Time round = round_of(shape, config);
  return {round, (divide_up(shape.bytes, each_round) - 1) * round, block_time_of(shape, config)};
}

}  // namespace inflight
