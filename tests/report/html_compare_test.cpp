// The report of two sweeps and of two size searches, in headless Chromium.

#include <fmt/core.h>

#include <map>

#include "tests/report/html_reports.h"

namespace inflight::testing {
namespace {

namespace json = boost::json;
using ::testing::Not;

const std::string kWrites = " OUT -- perftest write_bw -n 100";

class Compared : public Reports {
 protected:
  ShownPage show(const std::string& question = "") const {
    return show_report(report("a", "--compare " + folder("b")), question);
  }

  static std::string change(double from, double to) {
    return fmt::format("{}{:.1f}%", to > from ? "+" : "−", 100 * std::abs(to / from - 1));
  }

  static std::string label_at(const Result& result, const std::string& index, const char* key) {
    return result.text(fmt::format("/points/{}/settings/{}", result[index], key));
  }
};

TEST_F(Compared, SweepsShareAxesAndMatchPointsByValue) {
  const Result a =
      record("a", "sweep --vary switch.vl_buffer=16KiB..512KiB" + kWrites + set("link.length=30m"));
  const Result b = record("b", "sweep --vary switch.vl_buffer=1MiB,512KiB,256KiB,128KiB,65536B" +
                                   kWrites + set("link.length=300m"));
  const ShownPage page = show(R"(
    return chart('Against switch.vl_buffer').data.datasets.map((set) => set.data.map(({x, y}) => [x, y]));)");
  const auto curve_of = [](const Result& result) {
    std::map<double, double> times;
    for (std::size_t index = 0; index < result.at("/points").as_array().size(); ++index)
      times[result[fmt::format("/vary/0/values/{}", index)]] =
          result[fmt::format("/points/{}/time_ns", index)];
    return times;
  };
  for (const auto& [side, result] : {std::pair(0, &a), std::pair(1, &b)}) {
    const std::map<double, double> times = curve_of(*result);
    ASSERT_EQ(page.answer.at(side).as_array().size(), times.size());
    for (const json::value& dot : page.answer.at(side).as_array())
      EXPECT_DOUBLE_EQ(number(dot.at(1)), times.at(number(dot.at(0))));
  }

  const double near = curve_of(a).at(64 * kKiB);
  const double far = curve_of(b).at(64 * kKiB);
  EXPECT_THAT(page.section("matched-points"),
              Mentions(fmt::format("|64KiB|{}|{}|{}|", shown_time(near), shown_time(far),
                                   change(near, far)),
                       "Without a match: 2 points of A and 1 of B"));
  const std::string verdict = page.section("verdict");
  EXPECT_THAT(
      verdict,
      Mentions("|B is slower|at 4 of 4 points|most at switch.vl_buffer=64KiB: " + change(near, far),
               "|link.length|30m|300m|", "|--set link.length=30m|--set link.length=300m|"));
  const auto knee_of = [](const Result& result) {
    return fmt::format(
        "|{}| at {}", label_at(result, "/knees/0/point", "switch.vl_buffer"),
        shown_time(result[fmt::format("/points/{}/time_ns", result["/knees/0/point"])]));
  };
  EXPECT_THAT(verdict, Mentions(knee_of(a) + knee_of(b)));
  EXPECT_THAT(verdict, Not(Mentions("different workloads")));
}

TEST_F(Compared, KeysMayComeInAnotherOrderAndAPointMayFail) {
  const Result a =
      record("a", "sweep --vary switch.vl_buffer=1KiB,32KiB --vary link.length=5m,300m" + kWrites);
  record("b", "sweep --vary link.length=300m,5m --vary switch.vl_buffer=32KiB,1KiB" + kWrites);
  const ShownPage page = show();
  const std::string time = shown_time(a["/points/3/time_ns"]);
  EXPECT_THAT(
      page.section("matched-points"),
      Mentions(fmt::format("|32KiB|300m|{}|{}|same|", time, time), "|1KiB|5m|failed|failed|"));
  EXPECT_THAT(page.section("verdict"),
              Mentions("|The same time|at 2 of 4 points|", "same command and settings"));
}

TEST_F(Compared, ASettingThatDiffersOnlyAtSomePointsSaysSo) {
  const std::string sweep = "sweep --vary preset=sharp-800g,quantum2" + kWrites;
  record("a", sweep);
  record("b", sweep + set("link.rate=400Gb/s"));
  EXPECT_THAT(show().section("verdict"),
              Mentions("|link.rate|800Gb/s|400Gb/s|at 1 of 2 matched points|"));
}

TEST_F(Compared, WhatTheSeedsCouldExplainIsNoFinding) {
  const auto sweep = [&](const char* name, int seeds, const std::string& rest) {
    return record(
        name,
        fmt::format("sweep --vary link.length=5m --seeds {} OUT -- collective all_reduce -b 1K {}",
                    seeds, rest));
  };
  const Result a = sweep("a", 4, "--set collective.skew=1ms");
  const Result b = sweep("b", 4, "--set collective.skew=1ms --seed 50");
  ASSERT_NE(a["/points/0/time_ns"], b["/points/0/time_ns"]);
  ASSERT_LT(std::abs(a["/points/0/time_ns"] - b["/points/0/time_ns"]),
            a["/points/0/ci95_ns"] + b["/points/0/ci95_ns"]);
  const ShownPage page = show();
  EXPECT_THAT(page.section("verdict"), Mentions("|Within the seeds’ intervals|at 1 of 1 point|"));
  EXPECT_THAT(page.section("matched-points"), Not(Mentions("%")));

  sweep("b", 1, "--set collective.skew=100ms");
  EXPECT_THAT(show().section("verdict"), Mentions("|One draw, so maybe chance|at 1 of 1 point|"));
  sweep("b", 8, "--set collective.skew=100ms");
  EXPECT_THAT(show().section("verdict"), Mentions("|B is slower|at 1 of 1 point|"));
}

TEST_F(Compared, WarnsOfOtherGpusAndOtherWorkEvenWithNoPointInCommon) {
  record("a",
         "sweep --vary link.length=5m,9m OUT -- collective all_reduce -b 1K --preset sharp-800g");
  record("b", "sweep --vary link.length=20m,30m OUT -- collective all_reduce -b 2K");
  const std::string gpus = "the GPUs differ: a node has 1 b200 in a and 1 h100 in b";
  EXPECT_THAT(run_inflight("report " + folder("a") + " --compare " + folder("b")).err,
              Mentions(gpus));
  const ShownPage page = show();
  EXPECT_THAT(
      page.section("verdict"),
      Mentions(gpus, "different workloads", "|link.rate|800Gb/s|400Gb/s|", "No point ran in both"));
  EXPECT_THAT(page.section("matched-points"), Mentions("no point with the same values"));
}

TEST_F(Compared, SearchesGiveBothAnswersTheirAreasAndWhatEachHoldsFor) {
  const std::string size = "size --minimize switch.vl_buffer hca.rx_buffer" + kWrites;
  const Result a = record("a", size + set("link.length=30m"));
  const Result b = record("b", size + set("link.length=300m"));
  const ShownPage page = show(R"(
    const rings = chart('Against switch.vl_buffer').data.datasets.find((set) => set.label === 'answer');
    return rings.data.map(({y}) => y);)");
  const auto at_answer = [](const Result& result, const char* field) {
    return result[fmt::format("/points/{}/{}", result["/best_point"], field)];
  };
  EXPECT_DOUBLE_EQ(number(page.answer.at(0)), at_answer(a, "time_ns"));
  EXPECT_DOUBLE_EQ(number(page.answer.at(1)), at_answer(b, "time_ns"));
  const double area_a = at_answer(a, "area_mm2");
  const double area_b = at_answer(b, "area_mm2");
  EXPECT_THAT(
      page.section("verdict"),
      Mentions(
          a.text("/answer"), b.text("/answer"), "cables of 30m", "cables of 300m",
          fmt::format("|switch.vl_buffer|{}|{}|{}|", label_at(a, "/best_point", "switch.vl_buffer"),
                      label_at(b, "/best_point", "switch.vl_buffer"),
                      change(a["/best/switch.vl_buffer"], b["/best/switch.vl_buffer"])),
          fmt::format("|{:.5g} mm²|{:.5g} mm²|{}|", area_a, area_b, change(area_a, area_b))));
}

TEST_F(Compared, ASearchWithoutAnAnswerHasNoFigures) {
  const Result a = record("a", "size --minimize switch.vl_buffer" + kWrites);
  record("b", "size --minimize switch.vl_buffer --target 1ns" + kWrites);
  EXPECT_THAT(
      show().section("verdict"),
      Mentions("The target was not met",
               "|switch.vl_buffer|" + label_at(a, "/best_point", "switch.vl_buffer") + "|–|"));
}

TEST_F(Compared, AUsersTextStaysText) {
  const std::string name = "<img src=x onerror=console.log(1)>";
  const std::string config = scratch_.write(name + ".yaml", "link.length: 9m\n");
  record("a", "sweep --vary switch.vl_buffer=32KiB,64KiB" + kWrites);
  ASSERT_EQ(run_inflight("sweep --vary switch.vl_buffer=32KiB,64KiB",
                         {"--out", folder(name), "--", "perftest", "write_bw", "--config", config})
                .code,
            0);
  ASSERT_EQ(run_inflight("report " + folder("a"), {"--compare", folder(name)}).code, 0);
  const ShownPage page = show_report(without_policy(read_file(folder("a/report.html"))));
  EXPECT_THAT(page.text_of("header"), Mentions("a and " + name, config));
  EXPECT_THAT(page.section("verdict"), Mentions(name));
  EXPECT_THAT(page.markup_of("header") + page.markup_of("main"), Not(Mentions("<img")));
}

}  // namespace
}  // namespace inflight::testing
