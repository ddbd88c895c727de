// The variant that --algo sharp picks, against simulating each of them.

#include <fmt/core.h>

#include <algorithm>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

class SharpChoice : public ::testing::TestWithParam<const char*> {};

TEST_P(SharpChoice, IsWithinAFewPercentOfTheFastestVariant) {
  constexpr int kSizes = 7;
  for (const std::string kind : {"all_reduce", "reduce_scatter", "all_gather"}) {
    const auto sweep = [&](const char* algorithm) {
      return simulate(
          fmt::format("collective {} -b 16K -e 64M -f 4 -n 1 -w 0 --algo {}", kind, algorithm) +
          set(fmt::format("fabric.topology=rail fabric.nodes=2 {}", GetParam())));
    };
    std::vector<double> least(kSizes, 1e18);
    for (const char* variant : {"collnet_chain", "collnet_direct", "nvls"}) {
      const Result result = sweep(variant);
      for (int row = 0; row < kSizes && result["/offloaded_share"] == 1; ++row)
        least[row] = std::min(least[row], result[fmt::format("/rows/{}/time_ns", row)]);
    }
    const Result chosen = sweep("sharp");
    EXPECT_EQ(chosen["/offloaded_share"], least[0] < 1e18 ? 1 : 0) << kind;
    for (int row = 0; row < kSizes; ++row)
      EXPECT_LT(chosen[fmt::format("/rows/{}/time_ns", row)], 1.05 * least[row])
          << kind << " " << row;
  }
}

INSTANTIATE_TEST_SUITE_P(Nodes, SharpChoice,
                         ::testing::Values("node.gpu=h100 node.gpus=1", "node.gpu=h100 node.gpus=8",
                                           "node.gpu=b200 node.gpus=4",
                                           "node.gpu=a100 node.gpus=8 node.hcas=4"));

}  // namespace
}  // namespace inflight::testing
