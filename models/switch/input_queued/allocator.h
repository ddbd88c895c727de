#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "models/base/registry.h"
#include "models/link/wire_format.h"

namespace inflight {

/// A free input has a packet for a free output. Ports count from 0 here.
struct AllocationRequest {
  int input;
  int output;
  Time since;            ///< When the packet began to wait.
  VirtualLane lane = 0;  ///< At the output.
};

/// Matches a crossbar's inputs to its outputs, once in each cycle that has requests.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Appends to `granted` the positions in `requests` of those it grants: at least one, and at most
  /// one for each input and each output. The requests for one output are all for one of its lanes.
  /// A pair can ask more than once, from different input lanes; the first has waited longest for
  /// its turn. Nothing else follows from the order of requests.
  virtual void match(const std::vector<AllocationRequest>& requests, std::vector<int>& granted) = 0;
};

using AllocatorMaker = std::function<std::unique_ptr<Allocator>(int ports, int iterations)>;

/// Ours: "islip", "round_robin" and "oldest_first".
Registry<AllocatorMaker> standard_allocators();

}  // namespace inflight
