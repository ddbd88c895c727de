#pragma once

#include "models/gpu/gpu_config.h"

namespace inflight {

/// The size of a slice, including its protocol's flags.
constexpr Bytes with_flags(Protocol protocol, Bytes bytes) {
  if (protocol == Protocol::LL) return divide_up(bytes, 8) * 16;
  return protocol == Protocol::LL128 ? divide_up(bytes, 120) * 128 : bytes;
}

/// What one step loads and stores.
struct StepShape {
  Protocol protocol = Protocol::Simple;
  int warps = 0;
  Bytes bytes = 0;
  bool has_input = false;
  bool has_output = false;
  int sources = 0;               ///< Slices in the GPU's own memory.
  int remote_sources = 0;        ///< Slices in other GPUs' memory.
  bool has_switch_load = false;  ///< An operand that NVSwitch reduces from many GPUs.
  int local_targets = 0;
  int remote_targets = 0;  ///< In other GPUs. A store that NVSwitch copies to many counts once.
  /// Each peer has a slice of its own, which is copied from the input or to the output.
  bool copies_for_each_peer = false;
};

/// A warp works in rounds: it loads a few lines of each operand, waits for them, and stores the
/// result. So a step is bound either by its warps' waiting or by the block's loads and stores.
struct StepCost {
  Time round = 0;         ///< The wait for one round's loads.
  Time later_rounds = 0;  ///< The waits of all rounds but the first.
  Time block = 0;         ///< How long the loads and stores take if the block does nothing else.
};

StepCost cost_of(const StepShape& shape, const GpuConfig& config);

}  // namespace inflight
