// How `collective` times several calls, and what its counts then cover.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::HasSubstr;

const std::string kTwoNodes = set("fabric.nodes=2 node.gpus=4 fabric.topology=rail");

double time_of(const std::string& flags) {
  return simulate("collective " + flags)["/rows/0/time_ns"];
}

TEST(BackToBack, TheDefaultIsCloseToTwentyCalls) {
  for (const char* call : {"all_reduce", "all_reduce --algo tree", "all_gather", "alltoall",
                           "sendrecv", "broadcast", "reduce"}) {
    const std::string command = fmt::format("collective {} -b 64 -e 16M -f 64", call) + kTwoNodes;
    const Result quick = simulate(command);
    const Result whole = simulate(command + " -n 20");
    for (int row = 0; row < 4; ++row) {
      const std::string time = fmt::format("/rows/{}/time_ns", row);
      EXPECT_NEAR(quick[time] / whole[time], 1, 0.03) << command << time;
    }
    EXPECT_LT(quick["/rows/3/iterations"], 20) << command;
  }
}

TEST(BackToBack, ALargeCallIsSimulatedOnce) {
  const std::string command = "collective all_reduce -b 256M" + set("fabric.nodes=2");
  const Result quick = simulate(command);
  EXPECT_EQ(quick["/rows/0/iterations"], 1);
  EXPECT_NEAR(quick["/rows/0/time_ns"] / simulate(command + " -n 3")["/rows/0/time_ns"], 1, 0.01);
}

TEST(BackToBack, OneCallIsAveragedOverRanksAndAChainsCallsOverlap) {
  const std::string chain = "broadcast -b 8 --algo ring" + set("fabric.nodes=32");
  const Result alone = simulate("collective " + chain + " -n 1 -w 0");
  // Each rank ends one hop after the one before it.
  EXPECT_NEAR(alone["/rows/0/time_ns"] / alone["/time_ns"], 0.53, 0.05);
  EXPECT_LT(time_of(chain), alone["/rows/0/time_ns"] / 3);
}

TEST(BackToBack, TheWarmUpIsNotTimed) {
  const std::string call = "all_reduce -b 64K -n 2" + kTwoNodes;
  const Result cold = simulate("collective " + call + " -w 0");
  const Result warm = simulate("collective " + call + " -w 6");
  EXPECT_NEAR(warm["/rows/0/time_ns"] / cold["/rows/0/time_ns"], 1, 0.02);
  EXPECT_NEAR(warm["/time_ns"] / cold["/time_ns"], 4, 0.2);
  EXPECT_EQ(warm["/rows/0/iterations"], 2);
  EXPECT_EQ(warm["/rows/0/counted_calls"], 8);
}

TEST(BackToBack, AStragglerDelaysEveryCall) {
  for (const char* count : {"", " -n 7"}) {
    const auto time = [&](const char* lateness) {
      return time_of(
          fmt::format("all_reduce -b 1K{} --set collective.stragglers=1:{}", count, lateness) +
          set("fabric.nodes=2"));
    };
    EXPECT_NEAR(time("300us") - time("100us"), 200000, 1000) << count;
  }
}

TEST(BackToBack, BytesByTierAndTheChecksumAreOfOneCallAndTotalsOfAll) {
  const std::string command = "collective all_reduce -b 64K -e 128K --payload" + kTwoNodes;
  const Result one = simulate(command + " -n 1 -w 0");
  for (const auto& [flags, calls] : {std::pair("", 1), std::pair(" -n 3", 4)}) {
    const Result result = simulate(command + flags);
    EXPECT_EQ(result["/rows/1/counted_calls"], calls);
    EXPECT_EQ(result["/tier_bytes/nvlink"], one["/tier_bytes/nvlink"]);
    EXPECT_NEAR(result["/tier_bytes/host"] / one["/tier_bytes/host"], 1, 0.005);
    EXPECT_EQ(result.text("/checksum"), one.text("/checksum"));
    EXPECT_EQ(result.text("/numerical_error"), one.text("/numerical_error"));
    EXPECT_EQ(result["/payload/checked"], one["/payload/checked"]);
    EXPECT_EQ(result["/totals/data_packet_hops"], calls * one["/totals/data_packet_hops"]);
  }
}

TEST(BackToBack, ALossInALaterCallIsShown) {
  const std::string command = "collective all_reduce -b 64K" +
                              set("fabric.nodes=2 hca.timeout=300us link.bit_error_rate=3e-7");
  int later_losses = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    const std::string seeded = fmt::format("{} --seed {}", command, seed);
    const Result result = simulate(seeded);
    const double lost = simulate(seeded + " -n 5 -w 0")["/totals/dropped_packets"];
    ASSERT_EQ(result["/rows/0/iterations"], 5);
    if (lost == 0) continue;
    EXPECT_EQ(result["/totals/dropped_packets"], lost) << seeded;
    EXPECT_EQ(result["/rows/0/counted_calls"], 5) << seeded;
    later_losses += simulate(seeded + " -n 1 -w 0")["/totals/dropped_packets"] == 0;
  }
  EXPECT_GT(later_losses, 0);
}

TEST(BackToBack, AFaultAfterTheFirstCallStrikesOnlyCallsThatWereAskedFor) {
  const std::string command =
      "collective all_reduce -b 1K" + set("fabric.nodes=4 hca.timeout=10us");
  const std::string cut = command + set(fmt::format("fabric.faults=node1:down@{:.0f}ns",
                                                    1.5 * simulate(command)["/time_ns"]));
  EXPECT_EQ(simulate(cut)["/rows/0/iterations"], 1);
  EXPECT_EQ(run_inflight(cut + " -n 3").code, 3);
}

TEST(BackToBack, AFaultThatLosesNothingDoesNotSlowAddedCallsEither) {
  const std::string command = "collective all_reduce -b 4M" + set("fabric.nodes=4");
  const double alone = simulate(command + " -n 1 -w 0")["/rows/0/time_ns"];
  EXPECT_EQ(simulate(command + set(fmt::format("fabric.faults=node1:rate=100Gb/s@{:.0f}ns",
                                               1.2 * alone)))["/rows/0/time_ns"],
            alone);
}

TEST(BackToBack, PayloadAndRtlChangeNeitherTheTimeNorWhatIsCounted) {
  for (const char* algorithm : {"ring", "sharp", "sharp_host"}) {
    const std::string command =
        fmt::format("collective all_reduce -b 32K --algo {}", algorithm) + set("fabric.nodes=3");
    const Result plain = simulate(command);
    EXPECT_GT(plain["/rows/0/iterations"], 1);
    for (const char* flags : {" --payload", " --payload --rtl icrc --rtl alu --rtl responder"})
      EXPECT_EQ(simulate(command + flags).at("/rows"), plain.at("/rows")) << algorithm << flags;
  }
}

TEST(BackToBack, ARankThatIsStillInTheCallBeforeIsNoStraggler) {
  const std::string command = "collective broadcast -b 8 -n 20" + set("fabric.nodes=32");
  EXPECT_NE(simulate(command).text("/bottleneck/kind"), "straggler");
  EXPECT_EQ(simulate(command + set("collective.stragglers=5:100us")).text("/bottleneck/kind"),
            "straggler");
}

TEST(BackToBack, TheTextSaysWhatWasTimedAndCounted) {
  EXPECT_THAT(run_inflight("collective all_reduce -b 64 -e 64M -f 1048576").out,
              HasSubstr("# Timed: 5 calls up to 64 B, 1 call above, projected to -n 20. Counts are "
                        "of one call.\n"));
  EXPECT_THAT(
      run_inflight("collective all_reduce -b 8 -w 2").out,
      HasSubstr(
          "# Timed: 20 calls. Bytes by tier and payload are of one call, and other counts of 22 "
          "calls.\n"));
  for (const char* flags : {"-n 0", "-n 10001", "-w -1"})
    EXPECT_EQ(run_inflight(fmt::format("collective all_reduce {}", flags)).code, 2) << flags;
}

}  // namespace
}  // namespace inflight::testing
