// Admission in batches must change no result.

#include <fmt/core.h>

#include "models/base/random.h"
#include "models/switch/shared_buffer/admission_block.h"
#include "tests/ethernet/runs.h"

namespace inflight::testing {
namespace {

/// Half of them go to node 0, so that it has pauses and marks.
std::string random_flows(RandomStream& random) {
  constexpr std::uint32_t kNodes = 8;
  constexpr int kFlows = 40;
  std::string text = fmt::format("Nodes {}\nConnections {}\n", kNodes, kFlows);
  for (int flow = 1; flow <= kFlows; ++flow) {
    const std::uint32_t to = random.below(2) * random.below(kNodes);
    const std::uint32_t from = (to + 1 + random.below(kNodes - 1)) % kNodes;
    const std::uint32_t start = random.below(100'000'000);
    text += fmt::format("{}->{} id {} start {} size {}\n", from, to, flow, start,
                        1 + random.below(1'000'000));
  }
  return text;
}

TEST(Batches, GiveTheResultsOfAdmittingEachPacketOnTime) {
  const ScratchFolder folder;
  RandomStream random(1, "fabrics");
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random.below(static_cast<std::uint32_t>(choices.size()))];
  };
  double pauses = 0;
  for (int trial = 0; trial < 24; ++trial) {
    // The collectives go in step, so that packets meet at one instant.
    const std::string command =
        one_of({"run --trace " + folder.write("flows.cm", random_flows(random)),
                "collective alltoall -b 2M", "collective all_reduce -b 1M"});
    std::string settings = "fabric.topology=fat_tree fabric.nodes=8 fabric.nodes_per_leaf=4";
    settings += " fabric.spines=" + one_of({"1", "2"});
    settings += " hca.congestion_control=" + one_of({"none", "dcqcn"});
    settings += " switch.buffer.size=" + one_of({"8MB", "16MB"});
    settings += " switch.buffer.alpha=" + one_of({"1", "1/4"});
    settings += " switch.buffer.clock=" + one_of({"auto", "200MHz"});
    settings += " switch.packet_rate=" + one_of({"37600M/s", "100M/s"});
    settings += " switch.forwarding=" + one_of({"cut_through", "store_and_forward"});
    const Result batched = on_roce(command, settings);
    // There are no batches with meters, nor with a fault planned, though this one never comes.
    const Result punctual = on_roce(
        command + one_of({" --latencies", " --set fabric.faults=node0:down@10s"}), settings);
    for (const char* part : {command[0] == 'r' ? "/collectives" : "/time_ns", "/totals"})
      EXPECT_TRUE(batched.at(part) == punctual.at(part)) << part << " " << trial << " " << settings;
    pauses += batched["/totals/pause_frames"];
  }
  EXPECT_GT(pauses, 0);
}

TEST(Batches, NoPauseComesWithinWhatTheAccountsSayTheyCanTake) {
  constexpr int kPorts = 4;
  constexpr std::uint32_t kEach = 40;
  RandomStream random(1, "admissions");
  int promises = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const int alpha = static_cast<int>(random.below(AdmissionBlock::kEndlessAlpha + 1));
    AdmissionBlock block(
        {1'000'000'000, kPorts * kPriorities, {1000, alpha}, {0, 0}, random.below(8), 0, 0, 0, 0});
    const auto pauses = [&](std::uint32_t port, std::uint32_t cells) {
      return block.step({false, true, port * kPriorities + 3, 3, cells, 10000, false, 0}).xoff;
    };
    for (std::uint32_t port = 0; port < kPorts; ++port) pauses(port, random.below(300));
    if (!block.can_take(1U << 3, kEach, std::uint64_t{kPorts} * kEach)) continue;
    ++promises;
    for (std::uint32_t port = 0; port < kPorts; ++port) ASSERT_FALSE(pauses(port, kEach)) << trial;
  }
  EXPECT_GT(promises, 200);
}

}  // namespace
}  // namespace inflight::testing
