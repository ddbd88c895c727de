// Settings that an earlier release stored, whose default or meaning has changed since.

#include <boost/json/serialize.hpp>

#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kReleased = source_path("tests/data/released/b365c98");
const std::string kStale = " are set to the defaults of an earlier release";

/// The settings that a result warns of as former defaults.
std::vector<std::string> stale_keys(const Result& result) {
  for (const boost::json::value& warning : result.at("/warnings").as_array()) {
    const std::string text(warning.as_string());
    if (const std::size_t end = text.find(kStale); end != std::string::npos)
      return split(text.substr(0, end), ", ");
  }
  return {};
}

TEST(Migration, AStoredFileWithoutTheLinesThatItIsWarnedOfGivesTodaysTimes) {
  const std::string sweep =
      "collective all_reduce -b 1K -e 4M -f 8" + set("fabric.nodes=1 node.gpus=8 node.gpu=b200");
  const Result stored = simulate(sweep + " --config " + kReleased + "/settings.yaml");
  const std::vector<std::string> keys = stale_keys(stored);
  EXPECT_THAT(keys,
              ::testing::IsSupersetOf({"collective.proxy_latency", "collective.ll128_setup"}));

  std::string text;
  for (const std::string& line : split(read_file(kReleased + "/settings.yaml"), "\n")) {
    if (std::count(keys.begin(), keys.end(), line.substr(0, line.find(':'))) == 0)
      text += line + "\n";
  }
  const ScratchFolder scratch;
  const Result mended = simulate(sweep + " --config " + scratch.write("mended.yaml", text));
  EXPECT_THAT(stale_keys(mended), ::testing::IsEmpty());
  EXPECT_EQ(mended.at("/rows"), simulate(sweep).at("/rows"));
  EXPECT_NE(mended.at("/rows"), stored.at("/rows"));
}

TEST(Migration, AResultsConfigGetsTodaysRateOfAWarp) {
  const ScratchFolder scratch;
  const Result stored(read_file(kReleased + "/run/result.json"));
  const std::string call = "collective all_reduce -b 1M";
  const Result now =
      simulate(call + " --config " +
               scratch.write("old.json", boost::json::serialize(stored.at("/config"))));
  EXPECT_EQ(now.text("/config/node.channel_rate"), "624Gb/s");
  EXPECT_EQ(now.text("/config/node.warp_add_rate"),
            simulate(call + set("node.channel_rate=624Gb/s")).text("/config/node.warp_add_rate"));
  EXPECT_THAT(now.text("/warnings"), HasSubstr("node.warp_add_rate is taken as auto"));
  EXPECT_THAT(stale_keys(now), ::testing::Contains("node.channel_rate"));
}

TEST(Migration, TodaysFilesAndChosenValuesAreLeftAlone) {
  const ScratchFolder scratch;
  for (const char* gpu : {"v100", "a100", "h100", "b200"}) {
    const Result first = simulate("config" + set(std::string("node.gpu=") + gpu));
    const Finished again =
        run_inflight("config --config " +
                     scratch.write("new.json", boost::json::serialize(first.at("/config"))));
    EXPECT_THAT(again.err, Not(HasSubstr("earlier release"))) << gpu;
  }
  const Result chosen =
      simulate("collective all_reduce -b 8" +
               set("collective.launch_latency=6600ns collective.proxy_latency=1us "
                   "node.channel_rate=500Gb/s node.warp_add_rate=11Gb/s"));
  EXPECT_THAT(chosen.text("/warnings"), Not(HasSubstr("earlier release")));
  EXPECT_EQ(chosen.text("/config/node.warp_add_rate"), "11Gb/s");
}

}  // namespace
}  // namespace inflight::testing
