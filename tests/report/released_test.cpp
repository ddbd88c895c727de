// Files that a released version wrote or read must open whole. They are never to be regenerated.

#include <fmt/core.h>

#include <set>

#include "models/base/text.h"
#include "tests/report/html_reports.h"

namespace inflight::testing {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

const fs::path kReleases = source_path("tests/data/released");

class Released : public Reports {
 protected:
  /// A copy, since `report` writes into a folder.
  void SetUp() override {
    fs::copy(kReleases / "b365c98", scratch_.path(), fs::copy_options::recursive);
  }

  Result stored(const std::string& name) const {
    return Result(read_file(folder(name) + "/result.json"));
  }

  void expect_all_points_shown(const Result& result, const ShownPage& page) const {
    for (const json::value& point : result.at("/points").as_array()) {
      EXPECT_THAT(page.section("points"),
                  Mentions(fmt::format(
                      "|{}|{}|", point.at("settings").at("switch.vl_buffer").as_string().c_str(),
                      shown_time(number(point.at("time_ns"))))));
    }
  }
};

TEST_F(Released, EveryKindOfFileHasATestHere) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch_.path()))
    names.insert(entry.path().filename());
  EXPECT_THAT(names, ::testing::ElementsAre("jobs.yaml", "plan.yaml", "run", "settings.yaml",
                                            "size", "sweep", "table.csv", "vectors"));
}

TEST_F(Released, TheCopyHasAllOfTheSamples) {
  const fs::path samples = capture_path("../released");
  if (!fs::exists(samples)) GTEST_SKIP() << "the releases' samples are absent";
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(samples)) {
    if (!entry.is_regular_file()) continue;
    EXPECT_TRUE(read_file(entry) == read_file(kReleases / entry.path().lexically_relative(samples)))
        << entry;
  }
}

TEST_F(Released, SettingsKeepEveryValue) {
  const Finished loaded = run_inflight("config --config " + folder("settings.yaml"));
  ASSERT_EQ(loaded.code, 0) << loaded.err;
  const auto assignments = [](const std::string& yaml) {
    std::set<std::string> lines;
    for (const std::string& line : split(yaml, "\n"))
      lines.emplace(trim(line.substr(0, line.find('#'))));
    return lines;
  };
  const std::set<std::string> released = assignments(read_file(folder("settings.yaml")));
  EXPECT_GT(released.size(), 200U);
  EXPECT_THAT(assignments(loaded.out), ::testing::IsSupersetOf(released));
  EXPECT_GT(simulate("collective all_reduce -b 4K --config " + folder("settings.yaml"))["/time_ns"],
            0);
}

TEST_F(Released, ATableAndItsRunsSettingsGiveThatRunsCalls) {
  const Result before = stored("run");
  const std::string config = scratch_.write("config.json", json::serialize(before.at("/config")));
  const Result now = simulate("run --trace " + folder("table.csv") + " --config " + config);
  const auto calls = [](const Result& result) {
    std::multiset<std::string> all;
    for (const json::value& call : result.at("/collectives").as_array())
      all.insert(json::serialize(json::array{call.at("kind"), call.at("group"), call.at("bytes")}));
    return all;
  };
  EXPECT_EQ(calls(now), calls(before));
  EXPECT_EQ(now.at("/rank_nodes"), before.at("/rank_nodes"));
  EXPECT_EQ(now["/step/compute_ns"], before["/step/compute_ns"]);
}

TEST_F(Released, ATableMayHaveItsSizesInAnyLetterCase) {
  const std::string table = scratch_.write(
      "lower.csv",
      "inflight,1\nranks,2\nranks,operation,size\nall,all_reduce,64kb\nall,all_reduce,512b\n");
  EXPECT_EQ(simulate("trace info " + table)["/ranks/0/collectives/all_reduce/bytes"], 64'512);
}

TEST_F(Released, JobsRunWithTheirOwnSettings) {
  const Result result = simulate("run --jobs " + folder("jobs.yaml"));
  EXPECT_EQ(result.text("/jobs/0/name"), "first");
  EXPECT_EQ(result["/jobs/0/ranks"], 8);
  EXPECT_EQ(result["/jobs/1/ranks"], 4);
  EXPECT_EQ(result.text("/jobs/1/config/algo"), "sharp");
  EXPECT_EQ(result["/jobs/1/config/sharp.job_quota"], 0.5);
}

TEST_F(Released, ARunIsDrawnWholeAndBesideANewOne) {
  const Result result = stored("run");
  const ShownPage page = show_report(report("run"));
  EXPECT_THAT(page.section("verdict"),
              Mentions(shown_time(result["/time_ns"]), shown_time(result["/step/exposed_ns"])));
  EXPECT_THAT(page.text_of("nav"), Mentions("|Timeline|Fabric|Buffers and ALUs|"));
  EXPECT_THAT(page.dom, Mentions("node0"));

  const Result now =
      record("new", "run OUT --trace " + folder("table.csv") + set("link.rate=100Gb/s"));
  EXPECT_THAT(show_report(report("new", "--compare " + folder("run"))).section("verdict"),
              Mentions(shown_time(result["/time_ns"]), shown_time(now["/time_ns"])));
}

TEST_F(Released, ASweepIsDrawnWhole) {
  expect_all_points_shown(stored("sweep"), show_report(report("sweep")));
}

TEST_F(Released, ASearchIsDrawnWholeWithItsAnswer) {
  const ShownPage page = show_report(report("size"));
  expect_all_points_shown(stored("size"), page);
  EXPECT_THAT(page.text_of("main"), Mentions("switch.vl_buffer=256KiB"));
}

TEST_F(Released, ASweepAndASearchAreComparedWithNewOnes) {
  const std::string rest = " OUT -- perftest write_bw -n 20" + set("link.length=300m");
  const Result sweep = record("new_sweep", "sweep --vary switch.vl_buffer=32KiB,64KiB" + rest);
  const ShownPage sweeps = show_report(report("sweep", "--compare " + folder("new_sweep")));
  EXPECT_THAT(
      sweeps.section("matched-points"),
      Mentions(fmt::format("|32KiB|{}|{}|", shown_time(stored("sweep")["/points/0/time_ns"]),
                           shown_time(sweep["/points/0/time_ns"]))));
  EXPECT_THAT(sweeps.section("verdict"),
              Mentions("|link.length|100m|300m|", "different versions of inflight"));

  const Result size = record("new_size", "size --minimize switch.vl_buffer" + rest);
  EXPECT_THAT(show_report(report("new_size", "--compare " + folder("size"))).section("verdict"),
              Mentions(size.text("/answer"), stored("size").text("/answer"), "cables of 300m",
                       "does not say what its answer holds for"));
}

TEST_F(Released, VectorsReplayEveryTransaction) {
  constexpr int kHeaderLines = 9;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder("vectors"))) {
    const Result result = simulate("verify --replay", {entry.path()});
    EXPECT_TRUE(result.at("/passed").as_bool());
    EXPECT_EQ(result["/builds/0/tests/0/transactions"],
              split(read_file(entry), "\n").size() - kHeaderLines);
  }
}

TEST_F(Released, AVerificationPlanIsMet) {
  EXPECT_TRUE(simulate("verify icrc --plan " + folder("plan.yaml")).at("/passed").as_bool());
}

}  // namespace
}  // namespace inflight::testing
