#pragma once

#include <bitset>
#include <optional>

#include "models/switch/input_queued/allocator.h"

namespace inflight {

/// A switch's iSLIP allocator as a block with an RTL twin (see Twin): rtl/switch/ifl_allocator.sv.
class AllocatorBlock {
 public:
  static constexpr int kMaxPorts = 256;
  static constexpr int kUnmatched = -1;

  struct Config {
    Frequency clock;
    int ports;
    int iterations;
    std::string policy;  ///< The RTL has "islip" and "round_robin".
  };

  struct Request {
    std::vector<std::bitset<kMaxPorts>> wanted;  ///< For each input, its outputs.
    std::vector<VirtualLane> lanes;              ///< For each output, the lane asked for.
  };

  struct Result {
    std::vector<int> outputs;  ///< For each input, its match or kUnmatched.
  };

  /// What a twin that drives may offer besides, so that it can be asked again before it answers.
  class Foresight {
   public:
    /// What it will answer to the request that is offered next, if it can tell.
    virtual std::optional<Result> foretell(const Request& request) = 0;
    /// Whether it has refused a request, and has yet to take all that were offered.
    virtual bool pushes_back() = 0;

   protected:
    ~Foresight() = default;
  };

  /// A cycle to take the requests in, and one for each iteration.
  static int latency(const Config& config) { return 1 + config.iterations; }

  explicit AllocatorBlock(const Config& config)
      : allocator_(standard_allocators().find(config.policy)(config.ports, config.iterations)) {}

  Result step(const Request& request) {
    const int ports = static_cast<int>(request.wanted.size());
    pairs_.clear();
    for (int input = 0; input < ports; ++input) {
      for (int output = 0; output < ports && request.wanted[input].any(); ++output) {
        if (request.wanted[input][output])
          pairs_.push_back({input, output, 0, request.lanes[output]});
      }
    }
    granted_.clear();
    allocator_->match(pairs_, granted_);
    Result result{std::vector<int>(ports, kUnmatched)};
    for (const int pair : granted_) result.outputs[pairs_[pair].input] = pairs_[pair].output;
    return result;
  }

 private:
  std::unique_ptr<Allocator> allocator_;
  std::vector<AllocationRequest> pairs_;
  std::vector<int> granted_;
};

}  // namespace inflight
