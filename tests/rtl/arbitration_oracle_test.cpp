// Holds the allocator, lane arbiter and queue RTL to known results, with no model beside them.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/base/random.h"
#include "tests/rtl/clocked_rtl.h"

namespace inflight::testing {
namespace {

using Allocator = ClockedRtl<AllocatorBlock>;
constexpr int kPorts = 64;

AllocatorBlock::Request no_pairs() {
  return {std::vector<std::bitset<AllocatorBlock::kMaxPorts>>(kPorts),
          std::vector<VirtualLane>(kPorts)};
}

AllocatorBlock::Request all_pairs(int ports) {
  AllocatorBlock::Request request = no_pairs();
  for (int pair = 0; pair < ports * ports; ++pair) request.wanted[pair / ports].set(pair % ports);
  return request;
}

int size_of(const AllocatorBlock::Result& result) {
  return kPorts - static_cast<int>(std::count(result.outputs.begin(), result.outputs.end(),
                                              AllocatorBlock::kUnmatched));
}

// McKeown's result: the pointers fall out of step, one more in each cycle, and from then on the
// crossbar is a time-division multiplexer.
TEST(AllocatorOracle, IslipReachesAFullMatchingAndThenServesEveryPairInTurn) {
  Allocator allocator("allocator", {0, kPorts, 1, "islip"});
  const auto results = allocator.run(std::vector(std::size_t{2} * kPorts, all_pairs(kPorts)));
  std::set<std::pair<int, int>> served;
  for (int cycle = 0; cycle < kPorts; ++cycle) {
    EXPECT_EQ(size_of(results[cycle]), cycle + 1);
    for (int input = 0; input < kPorts; ++input) {
      served.emplace(input, results[kPorts + cycle].outputs[input]);
    }
    EXPECT_EQ(size_of(results[kPorts + cycle]), kPorts);
  }
  EXPECT_EQ(served.size(), kPorts * kPorts);
}

// Pointers that stay in step make every output grant the same input.
TEST(AllocatorOracle, RoundRobinMatchesOnePairARound) {
  for (int iterations = 1; iterations <= 4; ++iterations) {
    Allocator allocator("allocator", {0, kPorts, iterations, "round_robin"});
    for (const auto& result : allocator.run(std::vector(80, all_pairs(kPorts)))) {
      ASSERT_EQ(size_of(result), iterations);
    }
  }
}

// Each round matches at least one more input, so four rounds suffice for four inputs.
TEST(AllocatorOracle, EnoughRoundsGiveAMaximalMatching) {
  RandomStream random(1, "requests");
  std::vector requests(500, no_pairs());
  for (AllocatorBlock::Request& request : requests) {
    const std::uint32_t first_output = random.below(kPorts);
    for (int input = 0; input < 4; ++input) {
      auto& wanted = request.wanted[random.below(kPorts)];
      for (int pair = 0; pair < 4; ++pair) wanted.set((first_output + random.below(5)) % kPorts);
    }
  }
  const auto results = Allocator("allocator", {0, kPorts, 4, "islip"}).run(requests);
  for (std::size_t cycle = 0; cycle < requests.size(); ++cycle) {
    std::bitset<AllocatorBlock::kMaxPorts> taken;
    std::bitset<AllocatorBlock::kMaxPorts> still_wanted;
    for (int input = 0; input < kPorts; ++input) {
      const int output = results[cycle].outputs[input];
      if (output == AllocatorBlock::kUnmatched) {
        still_wanted |= requests[cycle].wanted[input];
        continue;
      }
      ASSERT_TRUE(requests[cycle].wanted[input][output]);
      ASSERT_FALSE(taken[output]);
      taken.set(output);
    }
    ASSERT_TRUE((still_wanted & ~taken).none()) << "in cycle " << cycle;
  }
}

TEST(AllocatorOracle, EachLaneOfAnOutputServesItsInputsInTurn) {
  AllocatorBlock::Request request = no_pairs();
  const std::array inputs{3, 31, 63};
  for (const int input : inputs) request.wanted[input].set(40);
  Allocator allocator("allocator", {0, kPorts, 1, "islip"});
  RandomStream random(1, "lanes");
  std::map<VirtualLane, std::size_t> turns;
  for (int cycle = 0; cycle < 200; ++cycle) {
    const VirtualLane lane = request.lanes[40] = static_cast<VirtualLane>(random.below(kMaxLanes));
    ASSERT_EQ(allocator.step(request).outputs[inputs[turns[lane]++ % inputs.size()]], 40);
  }
}

/// The lanes that the RTL picks while all always have a packet, each of its own size.
std::vector<VirtualLane> picks(const LaneTables& tables, const LaneArbiter::Sizes& sizes,
                               int count) {
  ClockedRtl<VlArbiterBlock> arbiter("vl_arbiter", {0, std::make_shared<LaneTables>(tables)});
  const VlArbiterBlock::Request request{(1U << kMaxLanes) - 1, sizes};
  std::vector<VirtualLane> lanes;
  for (const auto& result : arbiter.run(std::vector(count, request))) lanes.push_back(result.lane);
  return lanes;
}

// Deficit round robin's bound: at any moment, a lane is within a turn and a packet of its share.
TEST(VlArbiterOracle, CarriedDebtsShareBytesByWeight) {
  const ArbitrationTable table{{0, 1}, {9, 0}, {1, 7}, {14, 20}, {1, 3}};
  const std::map<VirtualLane, Bytes> weights{{0, 1}, {1, 10}, {14, 20}};
  LaneArbiter::Sizes sizes{4096, 1984};
  sizes[14] = 320;
  std::map<VirtualLane, Bytes> sent;
  for (const VirtualLane lane : picks({{}, table, 0, true}, sizes, 20000))
    sent[lane] += sizes[lane];
  ASSERT_EQ(sent.size(), weights.size());
  const Bytes laps = sent[14] / (64 * weights.at(14));
  for (const auto& [lane, weight] : weights) {
    EXPECT_LE(std::abs(sent[lane] - laps * 64 * weight), 2 * (64 * weight + sizes[lane]))
        << "lane " << int{lane};
  }
}

TEST(VlArbiterOracle, WithoutDebtsAWeightRoundsUpToWholePackets) {
  const ArbitrationTable table{{2, 1}, {0, 16}, {1, 17}};
  EXPECT_EQ(picks({table, {}, 0, false}, {1024, 1024, 1024}, 8),
            std::vector<VirtualLane>({2, 0, 1, 1, 2, 0, 1, 1}));
}

TEST(VlArbiterOracle, TheLowTableGetsOnePacketAfterEachHighLimit) {
  constexpr int kPackets = 2100;
  for (const auto& [limit, high_packets] : {std::pair(0, 1), {1, 2}, {254, 508}, {255, kPackets}}) {
    const std::vector<VirtualLane> lanes =
        picks({{{0, 9}}, {{1, 200}}, limit, true}, {2048, 64}, kPackets);
    for (int packet = 0; packet < kPackets; ++packet) {
      ASSERT_EQ(lanes[packet], packet % (high_packets + 1) == high_packets ? 1 : 0)
          << "packet " << packet << " with limit " << limit;
    }
  }
}

// Each cell carries its queue and its place in it, so no copy of the queues is needed.
TEST(VoqOracle, QueuesKeepTheirOrderAndNoCellIsLost) {
  constexpr std::uint32_t kQueues = 1024;
  constexpr std::uint32_t kCells = 8192;
  ClockedRtl<VoqBlock> voq("voq", {0, kQueues, kCells});
  RandomStream random(1, "queues");
  std::vector<std::uint32_t> pushed(kQueues);
  std::vector<std::uint32_t> popped(kQueues);
  std::uint32_t held = 0;
  int refusals = 0;
  for (int count = 0; count < 60000; ++count) {
    const std::uint32_t to = random.below(kQueues);
    const std::uint32_t from = random.below(kQueues);
    const bool fills = count / 15000 % 2 == 0;
    const bool push = fills || random.below(4) == 0;
    const bool pop = !fills || random.below(4) == 0;
    const auto result = voq.step({push, to, to << 16 | pushed[to], pop, from});
    ASSERT_EQ(result.push_refused, push && held == kCells);
    refusals += result.push_refused ? 1 : 0;
    if (push && !result.push_refused) {
      ++pushed[to];
      ++held;
    }
    ASSERT_EQ(result.pop_refused, pop && pushed[from] == popped[from]);
    if (!pop || result.pop_refused) continue;
    ASSERT_EQ(result.data, from << 16 | popped[from]++);
    --held;
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace inflight::testing
