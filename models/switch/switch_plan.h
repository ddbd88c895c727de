#pragma once

#include <vector>

#include "models/link/link_config.h"
#include "models/switch/buffer_policies.h"
#include "models/switch/input_queued/allocator.h"
#include "models/switch/port_selector.h"

namespace inflight {

/// One cabled port of a switch.
struct SwitchPortPlan {
  LinkConfig link;
  int number = 1;
  std::int64_t share = 1;  ///< Of a split port, how many divide its input buffers.
  bool faces_hca = false;  ///< Its packets are marked even when it only passes congestion on.
  /// A packet from a port that `lifts` to one that is `lifted` moves to the next lane.
  bool lifts = false;
  bool lifted = false;
};

/// What a switch is built from, beside its settings.
struct SwitchPlan {
  std::vector<SwitchPortPlan> ports;
  Bytes largest_packet = largest_wire_size(4096);
  AllocatorMaker make_allocator = standard_allocators().find("islip");
  RoutingPolicy routing;
  /// A promise that no route, and no port's state or rate, will change while packets flow. An
  /// Ethernet switch can then admit them in batches, which is quicker and changes no result.
  bool is_steady = false;
  BufferPolicyMaker make_buffer_policy = {};
};

}  // namespace inflight
