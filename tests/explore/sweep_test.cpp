#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "models/base/text.h"
#include "testbenches/system/process.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

const std::string kShortWrites = " -- perftest write_bw -s 1M -n 16";

std::size_t count_of(const Result& result, const std::string& pointer) {
  return result.at(pointer).as_array().size();
}

TEST(Sweep, EachPointIsWhatItsCommandGivesAlone) {
  const Result sweep = simulate(
      "sweep --vary switch.vl_buffer=16KiB..64KiB --vary link.length=5m,100m" + kShortWrites);
  ASSERT_EQ(count_of(sweep, "/points"), 6);
  int index = 0;
  for (const char* buffer : {"16KiB", "32KiB", "64KiB"}) {
    for (const char* length : {"5m", "100m"}) {
      const std::string point = fmt::format("/points/{}/", index++);
      EXPECT_EQ(sweep.text(point + "settings/switch.vl_buffer"), buffer);
      EXPECT_EQ(sweep.text(point + "settings/link.length"), length);
      const Result alone =
          simulate(kShortWrites.substr(4) +
                   set(fmt::format("switch.vl_buffer={} link.length={}", buffer, length)));
      EXPECT_EQ(sweep.at(point + "result/rows"), alone.at("/rows"));
      EXPECT_EQ(sweep.at(point + "result/config"), alone.at("/config"));
      EXPECT_EQ(sweep[point + "time_ns"], alone["/rows/0/time_ns"]);
    }
  }
}

TEST(Sweep, VariesAFlagInThePlaceOfTheCommandsOwn) {
  const Result sweep = simulate(
      "sweep --set fabric.nodes=8 --vary algo=ring,sharp --vary b=64K..128K -- collective "
      "all_reduce --algo tree");
  EXPECT_EQ(sweep.text("/points/0/result/rows/0/algorithm"), "ring");
  EXPECT_EQ(sweep.text("/points/3/result/rows/0/algorithm"), "sharp");
  EXPECT_EQ(sweep["/points/3/result/rows/0/bytes"], 131072);
  EXPECT_EQ(sweep["/points/3/result/config/fabric.nodes"], 8);
}

TEST(Sweep, TakesASettingsOwnSpellings) {
  const Result sweep = simulate(
      "sweep --vary pcie.generation=Gen4,Gen5 --vary fabric.oversubscription=2:1" + kShortWrites);
  EXPECT_EQ(sweep["/vary/0/values/0"], 4);
  EXPECT_EQ(sweep["/vary/1/values/0"], 2);
  EXPECT_EQ(sweep["/points/1/result/config/pcie.generation"], 5);
  EXPECT_EQ(simulate("size --minimize pcie.lanes=x4..x16" + kShortWrites)["/best/pcie.lanes"], 16);
}

TEST(Sweep, AddsToAFlagThatRepeatsAndWarnsOfAnAxisWithoutEffect) {
  const Result sweep = simulate("sweep --vary set=sharp.radix=4,sharp.radix=8" + kShortWrites +
                                set("link.length=300m"));
  EXPECT_EQ(sweep.text("/points/1/result/config/link.length"), "300m");
  EXPECT_EQ(sweep["/points/1/result/config/sharp.radix"], 8);
  EXPECT_THAT(sweep.text("/warnings"), HasSubstr("changed no point's time"));
}

TEST(Sweep, ReadsEachMetricFromItsPlaceInTheResult) {
  const auto point = [](const std::string& metric, const std::string& command) {
    return simulate(fmt::format("sweep --metric {} --vary link.length=7m -- {}", metric, command));
  };
  const std::string replay =
      "run --mirror 2 --trace " + source_path("traces/samples/ddp_gradients.json").string();
  const Result alone = simulate(replay + set("link.length=7m"));
  const std::string time = "/points/0/time_ns";
  EXPECT_NEAR(point("transfer", replay)[time], transfer_time(alone), 0.01);
  EXPECT_EQ(point("exposed", replay)[time], alone["/step/exposed_ns"]);
  EXPECT_EQ(point("step", replay)[time], alone["/step_time/mean_ns"]);
  const Result tail = point("p99", "collective alltoall -b 1M");
  EXPECT_EQ(tail[time], tail["/points/0/result/latency/p99_ns"]);
  // Half of 400 Gb/s moves a MiB in 41.9 us, however long the run is told to last.
  EXPECT_NEAR(point("transfer", "traffic uniform --load 0.5")[time], 41943, 1500);
}

TEST(Sweep, SeedsGiveAnIntervalAndOneAloneAWarning) {
  const std::string command = " --vary collective.skew=0us,20us -- collective all_reduce -b 64K";
  const Result seeded = simulate("sweep --seeds 2" + command + " --seed 7");
  EXPECT_EQ(seeded["/points/0/ci95_ns"], 0);
  EXPECT_EQ(seeded["/host/runs_simulated"], 1 + 2);
  std::vector<double> times;
  for (const char* seed : {"7", "8"}) {
    times.push_back(simulate("collective all_reduce -b 64K --set collective.skew=20us --seed",
                             {seed})["/rows/0/time_ns"]);
  }
  ASSERT_NE(times[0], times[1]);
  EXPECT_NEAR(seeded["/points/1/time_ns"], (times[0] + times[1]) / 2, 1e-6);
  EXPECT_NEAR(seeded["/points/1/ci95_ns"] / std::abs(times[0] - times[1]), 12.706 / 2, 0.001);
  EXPECT_THAT(simulate("sweep --seeds 1" + command).text("/warnings"),
              Mentions("single draws", "--seeds"));
  EXPECT_EQ(count_of(simulate("sweep --vary link.length=5m,9m" + kShortWrites), "/warnings"), 0);
}

TEST(Sweep, AFailedPointIsReportedAndSpoilsNoOther) {
  const ScratchFolder folder;
  const Finished run =
      run_inflight(fmt::format("sweep --json --out {} --vary switch.vl_buffer=1B,64B,128KiB --vary "
                               "link.bit_error_rate=0,1e-3{}",
                               folder.path().string(), kShortWrites));
  ASSERT_EQ(run.code, 0) << run.err;
  const Result sweep(run.out);
  EXPECT_THAT(sweep.text("/points/0/error"), HasSubstr("out of range"));
  EXPECT_EQ(sweep["/points/2/exit_code"], 2);
  EXPECT_GT(sweep["/points/4/result/rows/0/bandwidth_Gbps"], 380);
  EXPECT_EQ(sweep["/points/5/exit_code"], 3);
  EXPECT_THAT(run.err, HasSubstr("switch.vl_buffer=128KiB link.bit_error_rate=1e-3 failed"));
  EXPECT_EQ(read_file(folder.path() / "result.json"), run.out);
  EXPECT_THAT(read_file(folder.path() / "points.csv"),
              Mentions("switch.vl_buffer,link.bit_error_rate,time_ns,", "\n1B,0,,",
                       fmt::format("\n128KiB,0,{},", sweep["/points/4/time_ns"])));
  EXPECT_EQ(run_inflight("sweep --vary switch.vl_buffer=1B,64B" + kShortWrites).code, 2);
}

TEST(Sweep, StopsARunAtTheTimeoutAndTriesItAgainNextTime) {
  const ScratchFolder folder;
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Finished run = run_inflight("sweep --json --timeout 200ms --vary duration=100s --out " +
                                      folder.path().string() + " -- traffic uniform");
    EXPECT_EQ(run.code, 1);
    EXPECT_THAT(Result(run.out).text("/points/0/error"), HasSubstr("--timeout"));
    EXPECT_EQ(Result(run.out)["/host/runs_simulated"], 1);
  }
}

TEST(Sweep, ReusesARunOnlyWhileItsInputsAndBuildAreTheSame) {
  const ScratchFolder folder;
  const std::string trace = read_file(source_path("traces/samples/ddp_gradients.json"));
  const std::string command = fmt::format(
      "sweep --seeds 2 --vary link.rate=200Gb/s --out {} -- run --mirror 2 --trace {} --config {} "
      "--set collective.skew=1us",
      (folder.path() / "out").string(), folder.write("trace.json", trace),
      folder.write("chip.yaml", "link.length: 10m\n"));
  const auto simulated = [&] { return simulate(command)["/host/runs_simulated"]; };
  const Result first = simulate(command);
  EXPECT_EQ(first["/host/runs_simulated"], 2);
  folder.write("trace.json", trace);
  const Result again = simulate(command);
  EXPECT_EQ(again["/host/runs_reused"], 2);
  EXPECT_EQ(again.without_host(), first.without_host());

  folder.write("chip.yaml", "link.length: 90m\n");
  EXPECT_EQ(simulate(command).text("/points/0/result/config/link.length"), "90m");
  folder.write("trace.json", trace + "\n");
  EXPECT_EQ(simulated(), 2);
  for (const fs::directory_entry& file : fs::directory_iterator(folder.path() / "out/points"))
    fs::resize_file(file, file.file_size() / 2);
  EXPECT_EQ(simulated(), 2);

  Strings rebuilt = split(command + " --json", " ");
  rebuilt.insert(rebuilt.begin(),
                 folder.write("inflight", read_file(built_path("bin/inflight")) + "x"));
  fs::permissions(rebuilt[0], fs::perms::owner_all);
  EXPECT_EQ(Result(run_process(rebuilt).out)["/host/runs_simulated"], 2);
  EXPECT_EQ(simulated(), 0);
}

std::map<fs::path, fs::file_time_type> saved_runs(const fs::path& folder) {
  std::map<fs::path, fs::file_time_type> runs;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
    if (file.path().extension() == ".json" && file.path().stem() != "result")
      runs[file] = file.last_write_time();
  }
  return runs;
}

/// With an --out folder, or with only the cache.
class KilledSweep : public ::testing::TestWithParam<bool> {};

TEST_P(KilledSweep, RepeatsNoFinishedPoint) {
  const ScratchFolder folder;
  const std::string rest =
      " --cores 1 --seeds 1 --vary link.length=1m..12m+1m -- traffic uniform --json";
  const Strings command =
      split(fmt::format("env XDG_CACHE_HOME={} {} sweep {}{}", folder.path().string(),
                        built_path("bin/inflight").string(),
                        GetParam() ? "--out " + folder.path().string() : "", rest),
            " ");
  {
    Process sweep("env", command);
    while (saved_runs(folder.path()).size() < 4) {
      ASSERT_FALSE(sweep.poll());
      Process::nap(sweep.age());
    }
  }
  const auto before = saved_runs(folder.path());
  ASSERT_LT(before.size(), 12);
  const Result resumed(run_process(command).out);
  EXPECT_EQ(resumed["/host/runs_reused"], before.size());
  EXPECT_EQ(resumed["/host/runs_simulated"], 12 - before.size());
  EXPECT_EQ(resumed.without_host(), simulate("sweep" + rest).without_host());
  if (GetParam()) {
    EXPECT_THAT(saved_runs(folder.path()), ::testing::IsSupersetOf(before));
  } else {
    EXPECT_TRUE(fs::is_empty(folder.path() / "inflight"));
  }
}

INSTANTIATE_TEST_SUITE_P(Sweep, KilledSweep, ::testing::Bool());

TEST(Sweep, UsersTextStaysTextInTheCsv) {
  const Finished run = run_inflight(
      "sweep --csv --vary", {"fabric.routing=static;=1+1,\"x\"", "--", "perftest", "write_lat"});
  EXPECT_THAT(run.out, HasSubstr("\n\"'=1+1,\"\"x\"\"\",,"));
}

TEST(Sweep, BadInputIsRefusedBeforeAnyRun) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sweep --vary switch.vl_bufer=1KiB" + kShortWrites, "did you mean 'switch.vl_buffer'"},
      {"sweep --vary switch.vl_buffer" + kShortWrites, "KEY=A,B,C"},
      {"sweep --vary switch.vl_buffer=1parsec" + kShortWrites, "1parsec"},
      {"sweep --vary switch.vl_buffer=64KiB..8KiB" + kShortWrites, "downwards"},
      {"sweep --vary link.length=0m..8m" + kShortWrites, "0 cannot be doubled"},
      {"sweep --vary link.length=1000m,1km" + kShortWrites, "twice"},
      {"sweep --vary link.length=1m --vary link.length=2m" + kShortWrites, "twice"},
      {"sweep --vary switch.vl_buffer=64B..1GiB+1B" + kShortWrites, "larger step"},
      {"sweep --vary algo=ring" + kShortWrites, "--algo"},
      {"sweep --vary out=a,b" + kShortWrites, "--out"},
      {"sweep --vary link.length=1m", "needs a command after --"},
      {"sweep --vary link.length=1m perftest write_bw", "put -- before"},
      {"sweep --vary link.length=1m -- verify", "simulating command"},
      {"sweep --vary link.length=1m" + kShortWrites + " --pcap x", "every run would write"},
      {"sweep --vary link.length=1m" + kShortWrites + kShortWrites, "one command"},
      {"sweep --vary replay.repeat=1,2 -- run --model resnet50 --confirm", "--confirm after --"},
      {"sweep --vary replay.repeat=1,2 --vary repeat=3 -- run --model resnet50", "twice"},
      {"sweep --vary link.length=1m -- run --trace /dev/stdin", "save it as a file"},
      {"sweep --metric speed --vary link.length=1m" + kShortWrites, "transfer"},
      {"size --minimize link.length" + kShortWrites, "no size, count or rate"},
      {"size --minimize sharp.alu.count=0..8" + kShortWrites, "1 to 4096"},
      {"size --minimize switch.vl_buffer --within 5" + kShortWrites, "5% or 500%"},
      {"size --minimize switch.vl_buffer -- run --trace missing.json", "missing.json"}};
  for (const auto& [command, words] : cases) {
    const Finished run = run_inflight(command);
    EXPECT_EQ(run.code, 2) << command;
    EXPECT_THAT(run.err, HasSubstr(words)) << command;
    EXPECT_EQ(run.out, "") << command;
  }
}

}  // namespace
}  // namespace inflight::testing
