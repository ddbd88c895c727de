// --confirm, held against running each piece of advice by hand.

#include <filesystem>

#include "tests/diagnosis/advice.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace inflight::testing {
namespace {

std::vector<std::string> findings_of(const Result& result) {
  std::vector<std::string> findings{"/bottleneck"};
  for (std::size_t index = 0; index < result.at("/bottleneck/others").as_array().size(); ++index)
    findings.push_back("/bottleneck/others/" + std::to_string(index));
  return findings;
}

TEST(Confirm, RanksEachPieceOfAdviceByTheTimeThatItSaves) {
  // Here the counts put rate control first, and a faster link saves more.
  const std::string command = "traffic incast --size 1M --preset roce";
  const Result plain = simulate(command);
  const Result result = simulate(command + " --confirm");
  EXPECT_EQ(result["/time_ns"], plain["/time_ns"]);
  EXPECT_EQ(plain.text("/bottleneck/kind"), "rate_control");
  EXPECT_EQ(result.text("/bottleneck/kind"), "link");
  double before = 1;
  for (const std::string& finding : findings_of(result)) {
    const double gain = result[finding + "/advice/gain"];
    const Result by_hand = simulate(command + advised_flags(result, finding));
    EXPECT_NEAR(gain, 1 - by_hand["/time_ns"] / plain["/time_ns"], 1e-9) << finding;
    EXPECT_LE(gain, std::exchange(before, gain));
  }
  EXPECT_THAT(run_inflight(command + " --confirm").out, Mentions("Tried: it saved"));
}

TEST(Confirm, NoFindingTakesTheCreditForTheSettingOfOneAheadOfIt) {
  // Both tiers of cable are as busy as PCIe, and both follow link.rate.
  const Result result =
      simulate("traffic permutation --size 1M --confirm" +
               set("fabric.nodes=16 fabric.nodes_per_leaf=8 fabric.routing=adaptive"));
  EXPECT_EQ(result.text("/bottleneck/advice/key"), "link.rate");
  EXPECT_THAT(result.text("/bottleneck/others"),
              ::testing::AllOf(Mentions("pcie.generation"), ::testing::Not(Mentions("link.rate"))));
}

TEST(Confirm, TrafficWithADurationGainsByItsRate) {
  const Result result =
      simulate("traffic permutation --duration 50us --confirm" + set("link.rate=100Gb/s"));
  EXPECT_NEAR(result["/bottleneck/advice/gain"], 0.5, 0.01);
}

TEST(Confirm, OfSeveralSizesTheGainIsThatOfTheLast) {
  EXPECT_NEAR(
      simulate("collective all_reduce -b 4K -e 4M -f 32 --confirm")["/bottleneck/advice/gain"],
      simulate("collective all_reduce -b 4M --confirm")["/bottleneck/advice/gain"], 0.005);
}

TEST(Confirm, RefusesAnInputThatOnlyOneRunCanRead) {
  const Finished done = run_process(
      {"bash", "-c", "\"$0\" perftest write_bw --confirm --config <(echo 'link.length: 1km')",
       built_path("bin/inflight")});
  EXPECT_EQ(done.code, 2);
  EXPECT_THAT(done.err, Mentions("--confirm", "save it as a file"));
}

TEST(Confirm, TheTrialsWriteNoFile) {
  const ScratchFolder scratch;
  const auto timeline_of = [&](const std::string& name, const std::string& flag) {
    const std::string folder = scratch.path() / name;
    const Result result = simulate("collective all_reduce -b 1M" + flag,
                                   {"--out=" + folder, "--timeline", folder + ".json"});
    EXPECT_EQ(Result(read_file(folder + "/result.json")).text("/bottleneck"),
              result.text("/bottleneck"));
    EXPECT_FALSE(std::filesystem::exists(folder + "/previous"));
    return read_file(folder + ".json");
  };
  EXPECT_EQ(timeline_of("confirmed", " --confirm"), timeline_of("plain", ""));
}

}  // namespace
}  // namespace inflight::testing
