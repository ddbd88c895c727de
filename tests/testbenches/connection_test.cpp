// NCCL's connections over the fabric: their queue pairs, their writes and their routes.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// Each of eight ranks on one leaf sends 16 MiB over one connection to its twin on another.
Result across_spines(const std::string& flags, const std::string& settings) {
  const ScratchFolder folder;
  const std::string trace = folder.write("twins.csv",
                                         "inflight,1\nranks,16\nranks,operation,peer,size\n"
                                         "0..7,send,rank+8,16MiB\n8..15,receive,rank-8,\n");
  return simulate("run " + flags +
                      set("fabric.nodes_per_leaf=8 fabric.spines=8 link.rate=100Gb/s "
                          "collective.channels=1 " +
                          settings),
                  {"--trace", trace});
}
constexpr double kLineRateNs = 8 * 16 * 1024 * 1024 / 100.0;

TEST(QueuePairs, CureEcmpCollisions) {
  for (const std::string release : {"2.30", "2.18"}) {
    const auto slowdown = [&](int queue_pairs) {
      double sum = 0;
      for (const int seed : {1, 2, 3}) {
        sum += across_spines(fmt::format("--preset roce --seed {}", seed),
                             fmt::format("collective.nccl={} collective.qps_per_connection={}",
                                         release, queue_pairs))["/time_ns"];
      }
      return sum / 3 / kLineRateNs;
    };
    // Eight flows hashed to eight links leave none shared only once in 400 draws.
    EXPECT_GT(slowdown(1), 2) << release;
    // Of 512, a link gets 64 with a standard deviation of 7.5, and three of those add 35%.
    EXPECT_LT(slowdown(64), 1.4) << release;
  }
}

TEST(QueuePairs, KeepSlicesInOrderOverUnequalAndLossyPaths) {
  for (const std::string release : {"2.30", "2.18"}) {
    for (const std::string call : {"all_reduce --algo ring", "alltoall"}) {
      const Result result = simulate(
          "collective " + call + " -b 1000 -e 3M -f 2000 --payload --preset roce" +
          set("fabric.nodes=3 node.gpus=2 fabric.nodes_per_leaf=2 fabric.spines=2 "
              "fabric.faults=leaf0.port3:rate=25Gb/s@0ns link.bit_error_rate=1e-7 hca.timeout=1ms "
              "collective.qps_per_connection=3 collective.nccl=" +
              release));
      EXPECT_EQ(result["/payload/wrong"], 0) << release << call;
      EXPECT_GT(result["/payload/checked"], 2.9e6);
      EXPECT_GT(result["/totals/retransmitted_packets"], 0);
    }
  }
}

/// The writes that the receiver of one send takes.
double writes_of(const std::string& size, const std::string& flags,
                 const std::string& settings = "") {
  const ScratchFolder folder;
  const std::string trace =
      folder.write("send.csv", "inflight,1\nranks,2\nranks,operation,peer,size\n0,send,1," + size +
                                   "\n1,receive,0,\n");
  return simulate("run --counters " + flags + set("collective.channels=1 " + settings),
                  {"--trace", trace})
      .counter("node1", "rx_write_requests");
}

TEST(Writes, OverEightKibAreAnnouncedApartWhereRoutesMayAdapt) {
  EXPECT_EQ(writes_of("8192B", ""), 1);
  EXPECT_EQ(writes_of("8193B", ""), 2);
  EXPECT_EQ(writes_of("8193B", "--preset roce"), 1);
  EXPECT_EQ(writes_of("8193B", "--preset spectrum-x"), 2);
}

TEST(Writes, AreSplitOverQueuePairsOnlyByOldReleases) {
  const std::string four = "collective.qps_per_connection=4 collective.nccl=";
  EXPECT_EQ(writes_of("1MiB", "--preset roce", four + "2.30"), 8);
  EXPECT_EQ(writes_of("1MiB", "--preset roce", four + "2.18"), 32);
}

TEST(Routing, NcclAvoidsASlowUplinkUnlessRoutesAreStatic) {
  const auto slowdown = [](const std::string& settings) {
    return across_spines("", "fabric.faults=leaf0.port9:rate=25Gb/s@0ns " + settings)["/time_ns"] /
           kLineRateNs;
  };
  // The uplinks have 7.25 links' worth left between them.
  EXPECT_NEAR(slowdown(""), 8 / 7.25, 0.1);
  EXPECT_NEAR(slowdown("fabric.routing=static"), 4, 0.15);
}

TEST(Routing, IsStaticWhereAdaptiveIsNotAskedForOrCannotWork) {
  const auto routing = [](const std::string& command, const std::string& settings) {
    return simulate(command + set(settings)).text("/config/fabric.routing");
  };
  const std::string tree = "fabric.nodes=4 fabric.nodes_per_leaf=2 fabric.spines=2 ";
  EXPECT_EQ(routing("collective barrier", tree), "adaptive");
  EXPECT_EQ(routing("collective barrier", "fabric.nodes=4"), "static");
  EXPECT_EQ(routing("collective barrier", tree + "link.bit_error_rate=1e-12"), "static");
  EXPECT_EQ(routing("collective barrier", tree + "hca.reorder_window=0"), "static");
  EXPECT_EQ(routing("collective barrier", tree + "link.layer=ethernet"), "static");
  EXPECT_EQ(routing("perftest write_lat -n 5", tree), "static");
  EXPECT_EQ(routing("traffic uniform --duration 2us", tree), "static");
}

TEST(QueuePairs, AreSaidToHaveNoEffectWhereNothingUsesThem) {
  const std::string both = "collective.qps_per_connection=2 collective.channels_per_net_peer=2 ";
  EXPECT_THAT(
      run_inflight("collective alltoall -b 1K" + set(both + "fabric.nodes=1 node.gpus=2")).err,
      Mentions("qps_per_connection has no effect", "channels_per_net_peer has no effect"));
  EXPECT_EQ(run_inflight("collective alltoall -b 1K" + set(both + "fabric.nodes=2")).err, "");
}

}  // namespace
}  // namespace inflight::testing
