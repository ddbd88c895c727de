// Admission in batches must change no result.

#include <fmt/core.h>

#include "models/base/random.h"
#include "models/link/admission_block.h"
#include "tests/ethernet/runs.h"

namespace inflight::testing {
namespace {

TEST(Batches, GiveTheResultsOfAdmittingEachPacketOnTime) {
  RandomStream random(1, "fabrics");
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random.below(static_cast<std::uint32_t>(choices.size()))];
  };
  double pauses = 0;
  for (int seed = 0; seed < 16; ++seed) {
    const std::string run =
        one_of({"permutation --size 2M", "incast --size 1M", "uniform --duration 30us --load 0.7"});
    std::string settings = "fabric.topology=fat_tree fabric.nodes=16 fabric.nodes_per_leaf=4";
    settings += " fabric.spines=" + one_of({"1", "4"});
    settings += " hca.congestion_control=" + one_of({"none", "dcqcn"});
    settings += " switch.buffer.size=" + one_of({"8MB", "16MB"});
    settings += " switch.buffer.alpha=" + one_of({"1", "1/8"});
    settings += " switch.buffer.clock=" + one_of({"auto", "200MHz"});
    settings += " switch.packet_rate=" + one_of({"37600M/s", "100M/s"});
    settings += " switch.forwarding=" + one_of({"cut_through", "store_and_forward"});
    const std::string command = fmt::format("traffic {} --seed {}", run, seed);
    SCOPED_TRACE(command + set(settings));
    const Result batched = on_roce(command, settings);
    // With any fault planned there are no batches, though this one never comes.
    const Result punctual = on_roce(command, settings + " fabric.faults=node0:down@10s");
    for (const char* part : {"/time_ns", "/totals", "/flows"})
      EXPECT_EQ(batched.at(part), punctual.at(part)) << part;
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
