// The report of a sweep and of a size search, in headless Chromium.

#include "tests/report/html_reports.h"

namespace inflight::testing {
namespace {

namespace json = boost::json;

using SweepReport = Reports;

TEST_F(SweepReport, CurvesKneesHeatMapAndFrontAreTheResults) {
  const Result result = record("a",
                               "sweep --vary switch.vl_buffer=16KiB..1MiB --vary "
                               "link.length=5m,300m OUT -- perftest write_bw -n 200");
  const std::string html = report("a");
  const ShownPage page = show_report(html, R"(
    const sets = (title) => chart(title).data.datasets.map((set) => set.data.map(({x, y}) => [x, y]));
    const heat = [...document.querySelectorAll('.heat tr')].slice(1).map((row) =>
      [...row.querySelectorAll('td')].map((cell) => cell.title));
    return {curves: sets('Against switch.vl_buffer'), front: sets('Time against')[0], heat};)");
  const json::array& points = result.at("/points").as_array();
  const json::array& knees = result.at("/knees").as_array();
  ASSERT_GE(knees.size(), 2U);
  for (const json::value& point : points) {
    const json::value& settings = point.at("settings");
    EXPECT_THAT(page.section("points"),
                Mentions("|" + std::string(settings.at("switch.vl_buffer").as_string()) + "|" +
                         std::string(settings.at("link.length").as_string()) + "|" +
                         shown_time(number(point.at("time_ns"))) + "|"));
  }

  const json::value& drawn = page.answer;
  const auto expect_at = [&](const json::value& place, double x, const json::value& point) {
    EXPECT_DOUBLE_EQ(number(place.at(0)), x);
    EXPECT_DOUBLE_EQ(number(place.at(1)), number(point.at("time_ns")));
  };
  const auto buffer_of = [&](const json::value& point) {
    return number(result.at("/vary/0/values").at(point.at("at").at(0).as_int64()));
  };
  for (const json::value& point : points) {
    const std::int64_t buffer = point.at("at").at(0).as_int64();
    const std::int64_t length = point.at("at").at(1).as_int64();
    expect_at(drawn.at("curves").at(length).at(buffer), buffer_of(point), point);
    EXPECT_THAT(std::string(drawn.at("heat").at(length).at(buffer).as_string()),
                Mentions(shown_time(number(point.at("time_ns")))));
  }
  ASSERT_EQ(drawn.at("curves").at(2).as_array().size(), knees.size());
  const json::value& knee = points.at(knees[0].at("point").as_int64());
  expect_at(drawn.at("curves").at(2).at(0), buffer_of(knee), knee);
  const json::array& front = result.at("/pareto").as_array();
  ASSERT_EQ(drawn.at("front").as_array().size(), front.size());
  const json::value& last = points.at(front.back().as_int64());
  expect_at(drawn.at("front").as_array().back(), number(last.at("area_mm2")), last);
}

TEST_F(SweepReport, AFailedPointIsShownAndAMenuChoosesWhatIsHeld) {
  run_inflight(
      "sweep --vary switch.vl_buffer=1KiB,32KiB,64KiB --vary switch.queueing=voq,fifo "
      "--vary link.length=5m,300m --seeds 2 --out " +
      folder("a") + " -- traffic uniform --duration 30us");
  const ShownPage page = show_report(report("a"), R"(
    const times = () => chart('Against switch.vl_buffer').data.datasets[0].data.map(({y}) => y);
    const near = times();
    const menu = [...document.querySelectorAll('#curves select')].at(-1);
    menu.value = 1;
    menu.dispatchEvent(new Event('change'));
    return {near, far: times(), text: document.querySelector('main').innerText};)");
  const json::value& drawn = page.answer;
  EXPECT_THAT(json::serialize(drawn.at("text")),
              Mentions("4 of 12 points failed", "95% confidence intervals over 2 seeds", "±"));
  EXPECT_TRUE(drawn.at("near").at(0).is_null());
  EXPECT_GT(number(drawn.at("far").at(1)), 2 * number(drawn.at("near").at(1)));
}

TEST_F(SweepReport, ASizeSearchGivesItsAnswerTheStepBelowAndItsSensitivity) {
  const Result result = record("a",
                               "size --minimize switch.vl_buffer --within 1% --sensitivity OUT -- "
                               "perftest write_bw -n 50" +
                                   set("link.length=100m"));
  const std::string best = "/points/" + result.text("/best_point");
  const std::string below = "/points/" + result.text("/below/0/point");
  const ShownPage page = show_report(report("a"));
  EXPECT_THAT(
      page.section("verdict"),
      Mentions("Smallest: switch.vl_buffer=" + result.text(best + "/settings/switch.vl_buffer"),
               result.text("/answer"), "|Target|" + shown_time(result["/limit_ns"]) + "|",
               "|" + shown_time(result[below + "/time_ns"]) + "|", "a step below"));
  EXPECT_THAT(page.section("sensitivity"),
              Mentions(result.text("/sensitivity/range/switch.vl_buffer/high"),
                       "|Raises it|At|the answer is|and at|it is|Rise|" +
                           result.text("/sensitivity/settings/0/key")));
  for (const json::value& sentence : result.at("/holds_for/text").as_array())
    EXPECT_THAT(page.section("verdict"), Mentions(std::string(sentence.as_string())));
  EXPECT_THAT(page.section("verdict"), Mentions("cables of 100m"));

  // As the first release wrote it.
  scratch_.write("a/result.json", boost::replace_all_copy(read_file(folder("a/result.json")),
                                                          "\"effect\"", "\"unknown\""));
  EXPECT_THAT(
      show_report(report("a")).section("sensitivity"),
      Mentions("|Moves it|", "|Swing, in steps|" + result.text("/sensitivity/settings/0/key")));
}

TEST_F(SweepReport, SaysWhatWasHeldWhatElseDiffersAndWhatTheSeedsLeaveOpen) {
  record("a", "sweep --vary preset=sharp-800g,quantum2 OUT -- collective all_reduce -b 1K" +
                  set("collective.skew=1ms"));
  EXPECT_THAT(show_report(report("a")).section("verdict"),
              Mentions("node.gpu=h100", "|link.rate|800Gb/s|400Gb/s|", "|Fastest|not settled|"));
}

TEST_F(SweepReport, TwoRunsSideBySideSayThatTheirGpusDifferAndThatOneIsADraw) {
  record("a", "collective all_reduce -b 1K --preset sharp-800g OUT");
  record("b", "collective all_reduce -b 1K --set collective.skew=1us OUT");
  EXPECT_THAT(show_report(report("a", "--compare " + folder("b"))).section("verdict"),
              Mentions("the GPUs differ: a node has 1 b200 in a and 1 h100 in b",
                       "times of b are one draw"));
}

TEST_F(SweepReport, ATargetThatCannotBeMetIsNoAnswer) {
  const Result result = record("a",
                               "size --minimize switch.vl_buffer --minimize switch.output_buffer "
                               "--target 1ns OUT -- perftest write_bw -n 20");
  const std::string verdict = show_report(report("a")).section("verdict");
  EXPECT_THAT(verdict, Mentions("The target was not met", result.text("/answer")));
  EXPECT_THAT(verdict, ::testing::Not(Mentions("Smallest")));
}

}  // namespace
}  // namespace inflight::testing
