// SHARP from the host, against arithmetic that can be done by hand. Times are in nanoseconds.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

Result on_host(const std::string& flags, const std::string& settings = "") {
  return simulate("collective all_reduce --algo sharp_host " + flags + set(settings));
}

double time_of(const std::string& size, const std::string& settings = "") {
  return on_host("-b " + size, settings)["/rows/0/time_ns"];
}

// perftest's send crosses the same host, HCA and cable twice, and one switch.
TEST(SharpHost, ASmallCallIsOneSendAndTheLibrarysTime) {
  const double bare = time_of("8", "sharp.host.call_time=0ns sharp.host.operation_time=0ns");
  EXPECT_NEAR(bare, simulate("perftest send_lat -s 8 -n 3")["/rows/0/time_ns"], 150);
  EXPECT_NEAR(time_of("8", "sharp.host.call_time=3us sharp.host.operation_time=1us") - bare, 4000,
              1);
}

TEST(SharpHost, TheCpuPreparesOneLowLatencyOperationAfterAnother) {
  const Result result = on_host("-b 2K -e 8K -f 4", "sharp.host.operation_time=2us");
  EXPECT_EQ(result.at("/rows/1/tree"), "low_latency");
  EXPECT_NEAR(result["/rows/1/time_ns"] - result["/rows/0/time_ns"], 6 * 2000, 10);
}

TEST(SharpHost, ALargeCallStreamsAtTheLinksRate) {
  const Result result = on_host("-b 8M -e 16M");
  EXPECT_EQ(result.at("/rows/0/tree"), "streaming");
  EXPECT_NEAR((8 << 20) / (result["/rows/1/time_ns"] - result["/rows/0/time_ns"]),
              50.0 * 4096 / 4138, 0.5);
}

TEST(SharpHost, ThePayloadIsRightAndTakesTheSameTime) {
  for (const std::string numbers : {"-d bf16 -o avg", "-d int32 -o avg", "-d fp64 -o max"}) {
    const std::string flags = "-b 104 -e 1M -f 50 -n 1 -w 0 " + numbers;
    const std::string fabric = "fabric.nodes=7 fabric.nodes_per_leaf=3 fabric.check_links=true";
    const Result result = on_host(flags + " --payload", fabric);
    EXPECT_GE(result["/payload/checked"], 7 * (104 + 5200 + 260000) / 8);
    EXPECT_EQ(result["/payload/wrong"], 0);
    EXPECT_EQ(result.text("/rows"), on_host(flags, fabric).text("/rows"));
  }
}

TEST(SharpHost, TheGpusSettingsChangeNothingAndAreNamed) {
  for (const std::string setting : {"node.gpu=v100", "collective.launch_latency=1ms",
                                    "collective.channels=2", "host.gpu_memory_latency=9us"}) {
    const Result result = on_host("-b 64K", setting);
    EXPECT_EQ(result["/rows/0/time_ns"], time_of("64K"));
    EXPECT_THAT(result.text("/warnings"),
                Mentions(setting.substr(0, setting.find('=')) + " has no effect"));
  }
  EXPECT_THAT(simulate("collective barrier --algo sharp" + set("sharp.host.call_time=1us"))
                  .text("/warnings"),
              Mentions("sharp.host.call_time has no effect"));
}

TEST(SharpHost, NeverFallsBackToAGpu) {
  for (const auto& [flags, reason] :
       std::map<std::string, std::string>{{"all_gather", "only all_reduce and barrier"},
                                          {"all_reduce --set node.gpus=2", "node.gpus must be 1"},
                                          {"all_reduce -d int16", "int16"},
                                          {"all_reduce --preset roce", "no aggregation node"}}) {
    const Finished refused = run_inflight("collective --algo sharp_host -b 1K " + flags);
    EXPECT_EQ(refused.code, 2) << flags;
    EXPECT_THAT(refused.err, Mentions(reason));
  }
}

}  // namespace
}  // namespace inflight::testing
