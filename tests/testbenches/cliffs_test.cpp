// Steps in a collective's time that neither NCCL's source nor a measurement has.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

double time_of(const std::string& flags, const std::string& settings) {
  return simulate("collective " + flags + set(settings))["/rows/0/time_ns"];
}

TEST(Cliffs, AnAllGatherOn32NodesGainsFromASmallerSizeAndAFasterLink) {
  EXPECT_LT(time_of("all_gather -b 4M", "fabric.nodes=32"),
            time_of("all_gather -b 8M", "fabric.nodes=32"));
  double best = time_of("all_gather -b 4M", "fabric.nodes=32 link.rate=56Gb/s");
  const double slowest = best;
  for (const int gbps : {100, 200, 400, 800}) {
    const double time =
        time_of("all_gather -b 4M", fmt::format("fabric.nodes=32 link.rate={}Gb/s", gbps));
    EXPECT_LT(time, 1.1 * best) << gbps;
    best = std::min(best, time);
  }
  EXPECT_LT(best, slowest / 2);
}

TEST(Cliffs, ABroadcastWithinANodeTakesAtMostTwiceAsLongForTwiceTheSize) {
  const Result result =
      simulate("collective broadcast -b 1M -e 64M" + set("fabric.nodes=1 node.gpus=8"));
  for (int row = 1; row < 7; ++row) {
    EXPECT_LT(result[fmt::format("/rows/{}/time_ns", row)],
              2.1 * result[fmt::format("/rows/{}/time_ns", row - 1)])
        << row;
  }
}

TEST(Cliffs, NvlsBeatsTheRingForALargeAllReduceOnOneNodeOfB200) {
  const std::string node = "fabric.nodes=1 node.gpus=8 node.gpu=b200";
  EXPECT_LT(time_of("all_reduce -b 2G --algo nvls", node),
            time_of("all_reduce -b 2G --algo ring", node));
}

}  // namespace
}  // namespace inflight::testing
