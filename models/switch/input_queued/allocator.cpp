#include "models/switch/input_queued/allocator.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <tuple>
#include <utility>

namespace inflight {
namespace {

/// Each output grants the requesting input next after its pointer, and each input accepts the
/// granting output next after its own. Only the first round moves the pointers. In McKeown's iSLIP
/// an output's moves only if its grant is accepted, which lets the outputs fall out of step.
///
/// An output has a pointer for each lane. With only one, a busy lane would keep moving it to the
/// same place, and starve all but one input of a lane that is short of credit.
class RoundRobinAllocator final : public Allocator {
 public:
  RoundRobinAllocator(int ports, int iterations, bool slips)
      : iterations_(iterations), slips_(slips), inputs_(ports), outputs_(ports) {}

  void match(const std::vector<AllocationRequest>& requests, std::vector<int>& granted) override {
    if (grant_all_if_apart(requests, granted)) return;
    for (const AllocationRequest& request : requests) {
      inputs_[request.input].matched = outputs_[request.output].matched = false;
    }
    for (int round = 0; round < iterations_ && granted.size() < requests.size(); ++round) {
      if (!run_round(requests, granted, round == 0)) break;
    }
  }

 private:
  static constexpr int kNone = -1;

  struct Arbiter {
    std::array<std::uint8_t, kMaxLanes> pointers{};  ///< An input uses the first.

    int choice = kNone;  ///< A position in the requests.
    int choice_distance = 0;
    bool matched = false;
    std::uint64_t seen = 0;  ///< The last cycle with a request.
  };

  /// Most cycles have no two requests for one port, and then the first round matches them all.
  bool grant_all_if_apart(const std::vector<AllocationRequest>& requests,
                          std::vector<int>& granted) {
    ++cycle_;
    for (const AllocationRequest& request : requests) {
      if (std::exchange(inputs_[request.input].seen, cycle_) == cycle_ ||
          std::exchange(outputs_[request.output].seen, cycle_) == cycle_) {
        return false;
      }
    }
    int index = 0;
    for (const AllocationRequest& request : requests) {
      move_pointers(request);
      granted.push_back(index++);
    }
    return true;
  }

  void move_pointers(const AllocationRequest& request) {
    inputs_[request.input].pointers[0] = after(request.output);
    move_output_pointer(request);
  }

  void move_output_pointer(const AllocationRequest& request) {
    outputs_[request.output].pointers[request.lane] = after(request.input);
  }

  static void consider(Arbiter& arbiter, int request, int port, VirtualLane lane) {
    // Counting modulo 256 gives the same order as counting modulo the number of ports.
    const int distance = static_cast<std::uint8_t>(port - arbiter.pointers[lane]);
    if (arbiter.choice == kNone || distance < arbiter.choice_distance) {
      arbiter.choice = request;
      arbiter.choice_distance = distance;
    }
  }

  bool run_round(const std::vector<AllocationRequest>& requests, std::vector<int>& granted,
                 bool moves_pointers) {
    const int count = static_cast<int>(requests.size());
    for (int index = 0; index < count; ++index) {
      Arbiter& output = outputs_[requests[index].output];
      if (!output.matched && !inputs_[requests[index].input].matched) {
        consider(output, index, requests[index].input, requests[index].lane);
      }
    }
    for (int index = 0; index < count; ++index) {
      Arbiter& output = outputs_[requests[index].output];
      if (output.choice != index) continue;
      output.choice = kNone;
      if (moves_pointers && !slips_) move_output_pointer(requests[index]);
      consider(inputs_[requests[index].input], index, requests[index].output, 0);
    }
    const std::size_t before = granted.size();
    for (int index = 0; index < count; ++index) {
      Arbiter& input = inputs_[requests[index].input];
      if (input.choice != index) continue;
      input.choice = kNone;
      Arbiter& output = outputs_[requests[index].output];
      input.matched = output.matched = true;
      if (moves_pointers) move_pointers(requests[index]);
      granted.push_back(index);
    }
    return granted.size() > before;
  }

  static std::uint8_t after(int port) { return static_cast<std::uint8_t>(port + 1); }

  int iterations_;
  bool slips_;
  std::uint64_t cycle_ = 0;
  std::vector<Arbiter> inputs_;
  std::vector<Arbiter> outputs_;
};

/// Grants the packets that have waited longest, as far as they do not collide.
class OldestFirstAllocator final : public Allocator {
 public:
  void match(const std::vector<AllocationRequest>& requests, std::vector<int>& granted) override {
    order_.resize(requests.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](int a, int b) {
      return std::tie(requests[a].since, requests[a].input, a) <
             std::tie(requests[b].since, requests[b].input, b);
    });
    std::bitset<256> inputs;
    std::bitset<256> outputs;
    for (const int index : order_) {
      if (inputs[requests[index].input] || outputs[requests[index].output]) continue;
      inputs[requests[index].input] = outputs[requests[index].output] = true;
      granted.push_back(index);
    }
  }

 private:
  std::vector<int> order_;
};

}  // namespace

Registry<AllocatorMaker> standard_allocators() {
  Registry<AllocatorMaker> allocators("switch.allocator");
  allocators.add("islip", [](int ports, int iterations) {
    return std::make_unique<RoundRobinAllocator>(ports, iterations, true);
  });
  allocators.add("round_robin", [](int ports, int iterations) {
    return std::make_unique<RoundRobinAllocator>(ports, iterations, false);
  });
  allocators.add("oldest_first", [](int, int) { return std::make_unique<OldestFirstAllocator>(); });
  return allocators;
}

}  // namespace inflight
