// The legal scoreboard's judgement of lane arbiters. own_rtl.sh tries that of allocators on RTL.

#include "testbenches/cosim/contracts/legality_checker.h"

#include "models/base/random.h"
#include "testbenches/cosim/contracts/ports.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

using Block = VlArbiterBlock;
using Choose = std::function<VirtualLane(const Block::Request&)>;

/// The first complaint about `choose` in 5,000 contests, among rivals that change now and then.
std::string judge(const LaneTables& tables, std::uint64_t seed, const Choose& choose) {
  const Contract contract("vl_arbiter", {{"Entries", 4}});
  const Words statics = pack(contract.statics, contract.shape,
                             Block::Config{0, std::make_shared<LaneTables>(tables)});
  const auto model = contract.model(statics);
  const auto legality = make_legality_checker(contract, statics);
  RandomStream random(seed, "contests");
  Block::Request request{0b111, {}};
  for (int contest = 0; contest < 5000; ++contest) {
    if (random.below(contest < 2500 ? 500 : 3) == 0) request.contenders = 1 + random.below(7);
    for (Bytes& size : request.sizes) size = 64 * (1 + random.below(64));
    const Words asked = pack(contract.request, contract.shape, request);
    std::string fault = legality->judge(
        asked, model->step(asked),
        pack(contract.result, contract.shape, Block::Result{true, choose(request)}));
    if (!fault.empty()) return fault;
  }
  return "";
}

/// Fair queueing by virtual time, which interleaves where the tables send bursts.
Choose weighted_fair(std::array<double, 3> weights) {
  return [weights, clocks = std::array<double, 3>{}](const Block::Request& request) mutable {
    int best = -1;
    for (int lane = 0; lane < 3; ++lane) {
      if ((request.contenders >> lane & 1) != 0 && (best < 0 || clocks[lane] < clocks[best]))
        best = lane;
    }
    for (double& clock : clocks) clock = std::max(clock, clocks[best]);
    clocks[best] += static_cast<double>(request.sizes[best]) / weights[best];
    return static_cast<VirtualLane>(best);
  };
}

const LaneTables kTables({}, {{0, 20}, {1, 60}, {2, 120}}, 0, true);

TEST(LaneLegalityChecker, AnotherArbiterWithTheSameSharesPasses) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_EQ(judge(kTables, seed, weighted_fair({1, 3, 6})), "");
}

TEST(LaneLegalityChecker, OtherSharesAreUnfair) {
  EXPECT_THAT(judge(kTables, 1, weighted_fair({1, 1, 1})), Mentions("unfair: lane 2"));
  EXPECT_THAT(judge(kTables, 1, weighted_fair({1, 6, 12})), Mentions("unfair: lane 0"));
}

TEST(LaneLegalityChecker, StrictPriorityIsFairOnlyWhereTheTablesAskForIt) {
  const Choose lowest = [](const Block::Request& request) {
    return static_cast<VirtualLane>(__builtin_ctz(request.contenders));
  };
  EXPECT_THAT(judge(kTables, 1, lowest), Mentions("unfair"));
  const Choose zero_first = [rest = weighted_fair({1, 1, 1})](const Block::Request& request) {
    return (request.contenders & 1) != 0 ? VirtualLane{0} : rest(request);
  };
  EXPECT_EQ(judge({{{0, 4}}, {{1, 8}, {2, 8}}, 255, true}, 1, zero_first), "");
  EXPECT_THAT(judge({{{0, 4}}, {{1, 8}, {2, 8}}, 2, true}, 1, zero_first), Mentions("unfair"));
}

TEST(LaneLegalityChecker, ALaneThatDoesNotContendIsIllegal) {
  EXPECT_THAT(judge(kTables, 1, [](const Block::Request&) { return VirtualLane{3}; }),
              Mentions("illegal: lane 3"));
}

}  // namespace
}  // namespace inflight::testing
