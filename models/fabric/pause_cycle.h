#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

class Switch;

/// Looks for a PFC deadlock: output queues that are paused by inputs all of whose packets wait in
/// such queues. Returns a cycle of them in words, or nothing. `switch_at` takes a device's index.
std::string find_pause_cycle(const Topology& topology,
                             const std::function<Switch*(int)>& switch_at);

}  // namespace inflight
