// A comparison of fabrics keeps the GPUs the same, and lists what else differs.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "models/base/text.h"
#include "models/presets/presets.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kStep = "run --model resnet50 --set parallel.data=2 --set node.gpus=1";

std::string setting_at(const Result& sweep, int point, const std::string& key) {
  return sweep.text(fmt::format("/points/{}/result/config/{}", point, key));
}

std::string json_at(const Result& result, const std::string& pointer) {
  return boost::json::serialize(result.at(pointer));
}

TEST(Fairness, AProtocolThatTheTunerChangesIsListed) {
  const std::string call = "collective all_reduce -b 1M --preset sharp-800g";
  const auto protocol_at = [&](const std::string& rate) {
    return simulate(call + set("link.rate=" + rate)).text("/rows/0/protocol");
  };
  EXPECT_THAT(
      json_at(simulate("sweep --vary link.rate=200Gb/s,400Gb/s -- " + call), "/differences"),
      HasSubstr(fmt::format(R"("protocols used","follows":"link.rate","values":["{}","{}"])",
                            protocol_at("200Gb/s"), protocol_at("400Gb/s"))));
}

TEST(Fairness, APresetDoesNotChangeTheGpu) {
  const std::string command = " --vary preset=sharp-800g,roce --metric step -- " + kStep;
  const std::string step = "/step_time/mean_ns";
  const Result sweep = simulate("sweep" + command);
  EXPECT_EQ(sweep["/points/0/time_ns"],
            simulate(kStep + " --preset sharp-800g" + set("node.gpu=h100"))[step]);
  EXPECT_EQ(sweep["/points/0/result/step/compute_ns"], sweep["/points/1/result/step/compute_ns"]);
  EXPECT_EQ(sweep["/host/runs_simulated"], 2);
  EXPECT_EQ(json_at(sweep, "/held"), R"({"node.gpu":"h100"})");
  EXPECT_THAT(
      json_at(sweep, "/differences"),
      HasSubstr(R"({"key":"link.rate","follows":"preset","values":["800Gb/s","400Gb/s"]})"));
  EXPECT_THAT(json_at(sweep, "/differences"), Not(HasSubstr("\"node.")));

  const Result own = simulate("sweep --own-gpus" + command);
  EXPECT_EQ(own["/points/0/time_ns"], simulate(kStep + " --preset sharp-800g")[step]);
  EXPECT_THAT(own.text("/warnings"), Mentions("different GPUs", "b200 or h100"));
}

TEST(Fairness, NoPresetLeavesAnythingOfTheNodeOrTheWorkloadDifferent) {
  const std::string command =
      "sweep --vary preset=" + join(preset_names(), ",") + " -- collective all_reduce -b 1K";
  const Result sweep = simulate(command);
  for (const boost::json::value& each : sweep.at("/differences").as_array()) {
    for (const char* part : {"node.", "host.", "collective.", "model.", "parallel.", "replay."})
      EXPECT_FALSE(each.at("key").as_string().starts_with(part))
          << each.at("key").as_string().c_str();
  }
  EXPECT_THAT(run_inflight(command).out,
              Mentions("Held the same", "node.gpu=h100", "Also differs with preset", "link.layer"));
}

TEST(Fairness, PresetsThatAgreeKeepTheirGpuAndWhatTheUserSetsStands) {
  const std::string small = " -- collective all_reduce -b 1K";
  EXPECT_EQ(
      setting_at(simulate("sweep --vary preset=sharp-800g,quantum-x800" + small), 1, "node.gpu"),
      "b200");
  const Result crossed =
      simulate("sweep --vary preset=sharp-800g,roce --vary node.gpu=a100,h200" + small);
  EXPECT_EQ(setting_at(crossed, 1, "node.gpu"), "h200");
  EXPECT_EQ(setting_at(crossed, 2, "node.gpu"), "a100");

  const ScratchFolder folder;
  const std::string files =
      fmt::format("sweep --vary config={},{}", folder.write("a.yaml", "node.gpu: b200\n"),
                  folder.write("b.yaml", "link.rate: 200Gb/s\n"));
  const Result told = simulate(files + small);
  EXPECT_EQ(setting_at(told, 0, "node.gpu"), "b200");
  EXPECT_THAT(told.text("/warnings"), Mentions("different GPUs", "--set node.gpu=h100"));
  EXPECT_EQ(setting_at(simulate(files + small + set("node.gpu=h100")), 0, "node.gpu"), "h100");
}

TEST(Fairness, ATracesOwnGpuIsEveryPoints) {
  const ScratchFolder folder;
  const auto sweep_of = [&](const std::string& heading) {
    return simulate("sweep --vary preset=sharp-800g,roce -- run --trace " +
                    folder.write("t.csv", "inflight,1\nranks,2\n" + heading +
                                              "ranks,operation,size\nall,all_reduce,1KiB\n"));
  };
  for (const auto& [heading, gpu] :
       {std::pair("gpu,NVIDIA A100\n", "a100"), {"gpu,NVIDIA H100\n", "h100"}, {"", "h100"}}) {
    const Result sweep = sweep_of(heading);
    EXPECT_EQ(setting_at(sweep, 0, "node.gpu"), gpu);
    EXPECT_EQ(setting_at(sweep, 1, "node.gpu"), gpu);
    EXPECT_EQ(sweep["/host/runs_simulated"], 2);
  }
}

TEST(Fairness, ATopologyOrACountOfHcasDoesNotChangeTheNumberOfGpus) {
  const std::string small = " -- collective all_reduce -b 64K --set fabric.nodes=2";
  const Result rails = simulate("sweep --vary fabric.topology=single_switch,rail" + small);
  EXPECT_EQ(rails["/points/0/result/config/node.gpus"], 8);
  EXPECT_EQ(rails["/points/1/result/config/node.gpus"], 8);
  EXPECT_EQ(simulate("sweep --vary node.hcas=1,4" + small)["/points/0/result/config/node.gpus"], 4);
  const Result search =
      simulate("size --minimize node.hcas=1..8" + small + set("fabric.topology=rail"));
  for (const boost::json::value& point : search.at("/points").as_array()) {
    if (!point.at("result").is_null()) {
      EXPECT_EQ(point.at("result").at("config").at("node.gpus"), 8);
    }
  }
  EXPECT_EQ(json_at(search, "/held"), R"({"node.gpus":"8"})");
}

}  // namespace
}  // namespace inflight::testing
