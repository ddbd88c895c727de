#pragma once

#include <functional>
#include <memory>

#include "models/base/registry.h"
#include "models/link/buffer_policy.h"
#include "models/switch/switch_config.h"

namespace inflight {

/// Called once for each switch. An empty one leaves the buffer to its own dynamic thresholds.
using BufferPolicyMaker = std::function<std::unique_ptr<BufferPolicy>(const SwitchConfig&)>;

/// Ours: "dynamic" and "static".
Registry<BufferPolicyMaker> standard_buffer_policies();

}  // namespace inflight
