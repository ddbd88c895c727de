#include <deque>
#include <set>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "models/link/link_config.h"
#include "models/switch/input_queued/crossbar.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

std::unique_ptr<Allocator> islip(int ports, int iterations) {
  return standard_allocators().find("islip")(ports, iterations);
}

std::vector<AllocationRequest> all_pairs(int ports) {
  std::vector<AllocationRequest> requests(ports * ports);
  for (int pair = 0; pair < ports * ports; ++pair) requests[pair] = {pair / ports, pair % ports, 0};
  return requests;
}

TEST(Islip, WithEnoughIterationsGivesAMaximalMatching) {
  RandomStream random(1, "requests");
  const auto allocator = islip(8, 8);
  for (int cycle = 0; cycle < 2000; ++cycle) {
    std::vector<AllocationRequest> requests(1 + random.below(30));
    for (AllocationRequest& request : requests) {
      request = {static_cast<int>(random.below(8)), static_cast<int>(random.below(8)), 0};
    }
    std::vector<int> granted;
    allocator->match(requests, granted);
    std::set<int> inputs;
    std::set<int> outputs;
    for (const int index : granted) {
      ASSERT_TRUE(inputs.insert(requests.at(index).input).second);
      ASSERT_TRUE(outputs.insert(requests.at(index).output).second);
    }
    for (const AllocationRequest& request : requests) {
      ASSERT_GT(inputs.count(request.input) + outputs.count(request.output), 0);
    }
  }
}

// McKeown's result: the pointers fall out of step, and one iteration then matches every port.
TEST(Islip, ReachesFullThroughputWhenEveryQueueIsFull) {
  constexpr int kPorts = 16;
  const auto allocator = islip(kPorts, 1);
  const std::vector<AllocationRequest> requests = all_pairs(kPorts);
  std::vector<int> granted;
  for (int cycle = 0; cycle < kPorts; ++cycle) {
    granted.clear();
    allocator->match(requests, granted);
    EXPECT_EQ(granted.size(), cycle + 1);
  }
}

// And his counter-example: plain round robin keeps its pointers in step, and matches one port.
TEST(RoundRobin, StaysInStepWhenEveryQueueIsFull) {
  const auto allocator = standard_allocators().find("round_robin")(4, 1);
  for (int cycle = 0; cycle < 20; ++cycle) {
    std::vector<int> granted;
    allocator->match(all_pairs(4), granted);
    EXPECT_EQ(granted.size(), 1);
  }
}

TEST(Islip, ABusyLaneDoesNotDecideAnotherLanesTurns) {
  const auto allocator = islip(4, 1);
  std::vector<int> winners;
  for (int cycle = 0; cycle < 6; ++cycle) {
    std::vector<int> other;
    allocator->match({{3, 0, 0, 1}}, other);
    std::vector<int> granted;
    allocator->match({{0, 0, 0, 0}, {1, 0, 0, 0}, {2, 0, 0, 0}}, granted);
    winners.push_back(granted.at(0));
  }
  EXPECT_EQ(winners, std::vector({0, 1, 2, 0, 1, 2}));
}

TEST(OldestFirst, GrantsByAgeAsFarAsPortsAllow) {
  std::vector<int> granted;
  standard_allocators().find("oldest_first")(4, 1)->match(
      {{0, 0, 30}, {1, 0, 10}, {1, 1, 20}, {0, 1, 40}}, granted);
  EXPECT_EQ(granted, std::vector({1, 3}));
}

class CrossbarTest : public ::testing::Test {
 protected:
  Crossbar make(bool virtual_output_queues, std::unique_ptr<Allocator> allocator = islip(4, 1)) {
    return {{4, Clock(1'000'000'000), 400e9, virtual_output_queues, 0, 0,
             std::make_shared<LaneTables>(LinkConfig())},
            std::move(allocator)};
  }

  Packet& packet(int output) {
    packets.emplace_back().wire_bytes = 4000;
    packets.back().output_port = output;
    return packets.back();
  }

  /// The outputs served, in order, while none is ever emptied.
  std::vector<int> drain(Crossbar& crossbar) {
    std::vector<int> outputs;
    for (Time now = 0; now != kNever; now = crossbar.next_chance(now)) {
      for (const Crossbar::Transfer& transfer : crossbar.allocate(now)) {
        outputs.push_back(transfer.packet->output_port);
      }
    }
    return outputs;
  }

  std::deque<Packet> packets;
};

TEST_F(CrossbarTest, AFullOutputBlocksAFifoButNotVirtualOutputQueues) {
  for (const bool voq : {false, true}) {
    Crossbar crossbar = make(voq);
    for (const int output : {1, 1, 2}) crossbar.enqueue(packet(output), 0);
    EXPECT_EQ(drain(crossbar), voq ? std::vector({1, 2}) : std::vector({1}));
  }
}

TEST_F(CrossbarTest, AnAllocatorThatGrantsAPortTwiceIsCaught) {
  struct Greedy : Allocator {
    void match(const std::vector<AllocationRequest>&, std::vector<int>& granted) override {
      granted = {0, 1};
    }
  };
  Crossbar crossbar = make(true, std::make_unique<Greedy>());
  crossbar.enqueue(packet(2), 0);
  crossbar.enqueue(packet(2), 1);
  EXPECT_THAT(message_of<InternalError>([&] { crossbar.allocate(0); }), Mentions("twice"));
}

}  // namespace
}  // namespace inflight::testing
