// What a kernel's steps cost on the GPU, each against its closed form.

#include <fmt/core.h>

#include <map>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// Of one call alone, to its last rank.
double time_of(const std::string& flags, const std::string& settings) {
  return simulate("collective " + flags + " -n 1 -w 0" + set(settings))["/time_ns"];
}

/// How many nanoseconds the call gains for each that `key` does.
double times_on_the_path(const std::string& flags, const std::string& settings,
                         const std::string& key) {
  return (time_of(flags, fmt::format("{} {}=101us", settings, key)) -
          time_of(flags, fmt::format("{} {}=100us", settings, key))) /
         1000;
}

TEST(Latency, ASmallRingIsItsLaunchAndItsHops) {
  const std::string call = "all_reduce -b 64 --algo ring";
  const std::string ll = "collective.protocol=ll fabric.nodes=4";
  EXPECT_NEAR(times_on_the_path(call, ll, "collective.launch_latency"), 1, 0.002);
  // Six hops lie between seven steps. With LL, only the sender's proxy is on the way.
  EXPECT_NEAR(times_on_the_path(call, ll, "collective.round_time.ll"), 7, 0.002);
  EXPECT_NEAR(times_on_the_path(call, ll, "collective.step_time.ll"), 7, 0.002);
  EXPECT_NEAR(times_on_the_path(call, ll, "collective.proxy_latency"), 6, 0.002);
  EXPECT_NEAR(times_on_the_path(call, ll, "collective.proxy_time"), 6, 0.002);
}

TEST(Latency, SimpleHasAFenceAndBothProxiesInEachHop) {
  const std::string call = "broadcast -b 64 --algo ring";
  const std::string simple = "collective.protocol=simple fabric.nodes=4";
  EXPECT_NEAR(times_on_the_path(call, simple, "node.fence_time"), 3, 0.002);
  EXPECT_NEAR(times_on_the_path(call, simple, "collective.proxy_time"), 6, 0.002);
  // The root also reads whether it has room.
  EXPECT_NEAR(times_on_the_path(call, simple, "collective.proxy_latency"), 7, 0.002);
}

TEST(Latency, EachProtocolTakesOnlyItsOwnSetup) {
  for (const std::string protocol : {"ll", "ll128", "simple"}) {
    for (const std::string setup : {"ll128", "simple"}) {
      EXPECT_NEAR(
          times_on_the_path("all_reduce -b 1K --algo ring", "collective.protocol=" + protocol,
                            fmt::format("collective.{}_setup", setup)),
          protocol == setup ? 1 : 0, 0.002)
          << protocol << " " << setup;
    }
  }
}

TEST(Fences, LL128HasOneInEachStepToTheNetworkAndNoneWithinANode) {
  const std::string call = "all_gather -b 16K --algo ring";
  const std::string ll128 = "collective.protocol=ll128 collective.channels=1 ";
  const std::string key = "node.nvlink.fence_time";
  EXPECT_NEAR(times_on_the_path(call, ll128 + "fabric.nodes=2 node.gpus=4", key), 7, 0.002);
  EXPECT_EQ(times_on_the_path(call, ll128 + "fabric.nodes=1 node.gpus=8", key), 0);
}

TEST(Fences, OfOneGpuQueue) {
  // The root's eight channels send one slice each.
  EXPECT_NEAR(times_on_the_path("broadcast -b 1M --algo ring",
                                "collective.protocol=simple collective.channels=8 fabric.nodes=1 "
                                "node.gpus=2",
                                "node.nvlink.fence_interval"),
              7, 0.002);
}

TEST(Node, ARingInItRunsAtNvlinksRate) {
  for (const auto& [gpu, gbytes] : std::map<std::string, double>{
           {"v100", 150}, {"a100", 300}, {"h100", 450}, {"h200", 450}, {"b200", 900}}) {
    // Blocks that take no time leave NVLink busy throughout.
    const Result result = simulate(
        "collective all_reduce -b 8G --algo ring" +
        set("fabric.nodes=1 node.gpus=8 collective.protocol=simple node.nvlink.efficiency=0.25 "
            "node.channel_rate=160000Gb/s node.gpu=" +
            gpu));
    EXPECT_NEAR(result["/rows/0/busbw_GBps"], gbytes / 4, 0.01 * gbytes / 4) << gpu;
  }
}

TEST(Node, ARingInItRunsAtItsBlocksRate) {
  const auto rate = [](const std::string& costs) {
    return simulate("collective all_reduce -b 1G --algo ring" +
                    set("fabric.nodes=1 node.gpus=8 collective.protocol=simple "
                        "collective.channels=2 node.channel_rate=22GB/s "
                        "collective.step_time.simple=0ns node.warp_load_rate=1000GB/s "
                        "node.warp_add_rate=1000GB/s " +
                        costs))["/rows/0/busbw_GBps"];
  };
  // In 15 steps a block loads 22 slices, stores 8 in its output, and passes on 14.
  EXPECT_NEAR(rate("node.store_cost=1 node.nvlink.store_cost=1"), 2 * 22 * 14 / 44.0, 0.1);
  // A copy keeps its rate, so a load now takes half as long.
  EXPECT_NEAR(rate("node.store_cost=3 node.nvlink.store_cost=5"),
              2 * 44 * 14 / (22 + 8 * 3 + 14 * 5.0), 0.1);
}

TEST(Node, ATreeRunsAtTheRateThatItsBusiestWarpsAdd) {
  const auto rate = [](int nodes, int megabytes) {
    // A chunk is a whole number of rounds for 11 warps and for 19.
    return simulate("collective all_reduce -b 214016K --algo tree" +
                    set(fmt::format("fabric.nodes={} node.gpus=2 collective.protocol=simple "
                                    "collective.channels=1 collective.chunk=836KiB "
                                    "node.warp_add_rate={}MB/s",
                                    nodes, megabytes)))["/rows/0/algbw_GBps"];
  };
  // The root's 19 warps have one further source, and an inner node's 11 have two.
  EXPECT_NEAR(rate(2, 10), 0.01 * 19, 0.002);
  EXPECT_NEAR(rate(4, 10), 0.01 * 11 / 2, 0.0005);
  EXPECT_NEAR(rate(4, 20), 0.02 * 11 / 2, 0.001);
}

TEST(Node, LinesPassThroughAChainWithoutWaitingForTheirSlice) {
  const auto slices_on_the_path = [](const std::string& protocol) {
    const auto time = [&](const char* rate) {
      return time_of("broadcast -b 480000 --algo ring",
                     fmt::format("fabric.nodes=1 node.gpus=8 collective.channels=1 "
                                 "node.nvlink.efficiency=1 collective.protocol={} "
                                 "node.nvlink.rate={}",
                                 protocol, rate));
    };
    return (time("1GB/s") - time("2GB/s")) * 2 / (protocol == "simple" ? 480000 : 512000);
  };
  EXPECT_NEAR(slices_on_the_path("simple"), 7, 0.001);
  EXPECT_NEAR(slices_on_the_path("ll128"), 1, 0.001);
}

TEST(Protocols, OnlyLLWaitsForTheProxyToReadItsFlags) {
  const auto time = [](const std::string& protocol, const std::string& rate) {
    return time_of(
        "broadcast -b 4M --algo ring",
        fmt::format("fabric.nodes=2 collective.protocol={} collective.proxy_scan_rate={}", protocol,
                    rate));
  };
  // One thread reads twice the payload, for all four channels.
  EXPECT_NEAR(time("ll", "1GB/s") / (8 << 20), 1, 0.005);
  EXPECT_NEAR(time("ll", "2GB/s") / (8 << 20), 0.5, 0.005);
  EXPECT_EQ(time("ll128", "1GB/s"), time("ll128", "2GB/s"));
}

TEST(Protocols, AnLL128ReceiverWorksOnASliceWhileItArrives) {
  // One slice, over a link that is slower than the blocks at its ends.
  const auto saved_by_faster_blocks = [](const std::string& protocol) {
    const auto time = [&](const char* rate) {
      return time_of("broadcast -b 480000 --algo ring",
                     fmt::format("fabric.nodes=2 link.rate=10Gb/s collective.channels=1 "
                                 "node.store_cost=1 collective.line_cost.ll128=1 "
                                 "node.warp_load_rate=9GB/s collective.protocol={} "
                                 "node.channel_rate={}",
                                 protocol, rate));
    };
    return time("10GB/s") - time("20GB/s");
  };
  // The root loads, stores and sends it. The other takes and stores it.
  EXPECT_NEAR(saved_by_faster_blocks("simple"), 5 * 480000 / 20.0, 10);
  EXPECT_NEAR(saved_by_faster_blocks("ll128"), (2 * 480000 + 512000) / 20.0, 10);
}

TEST(Protocols, NoReceiverWorksOnASliceBeforeItArrives) {
  for (const std::string protocol : {"simple", "ll128", "ll"}) {
    // One slice crosses four cables, between blocks that are far slower than any round trip.
    const auto time = [&](const std::string& length) {
      return time_of("broadcast -b 8K --algo ring",
                     fmt::format("fabric.nodes=3 collective.channels=1 node.channel_rate=1Gb/s "
                                 "collective.protocol={} link.length={}",
                                 protocol, length));
    };
    EXPECT_NEAR(time("2km") - time("1km"), 4 * 5050, 5) << protocol;
  }
}

TEST(Slots, ASenderRunsAheadByEightSmallCallsAndNoMore) {
  // The mean of the root's time and its receiver's, which comes late to every call.
  const auto time = [](int calls) {
    return calls *
           simulate(
               fmt::format("collective broadcast -b 64 -w 0 -n {}", calls) +
               set("fabric.nodes=1 node.gpus=2 collective.stragglers=1:10ms"))["/rows/0/time_ns"] /
           1e7;
  };
  EXPECT_NEAR(time(8), (0 + 8) / 2.0, 0.05);
  EXPECT_NEAR(time(20), (12 + 20) / 2.0, 0.05);
}

}  // namespace
}  // namespace inflight::testing
