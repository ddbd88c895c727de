// The report of a run, and of two, in headless Chromium.

#include <fmt/core.h>

#include "tests/report/html_reports.h"

namespace inflight::testing {
namespace {

namespace json = boost::json;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

constexpr const char* kStep =
    "ranks,8\nranks,operation,time,size,type\nall,compute,20us\nall,all_reduce,,256KiB,bf16\n"
    "all,compute,10us\nall,all_gather,,8KiB\n";

class RunReport : public Reports {
 protected:
  std::string run_of(const std::string& table) const {
    return "run OUT --trace " + scratch_.write("trace.csv", "inflight,1\n" + table) + " ";
  }
};

TEST_F(RunReport, SaysWhichSizeItsDetailsAreOfAndThatItIsOneDraw) {
  record("a", "collective all_reduce -b 1K -e 4K --set collective.skew=1us OUT");
  const ShownPage page = show_report(report("a"));
  EXPECT_THAT(page.section("verdict"),
              Mentions("are those of 4 KiB", "one draw: the seed decided skew"));
  EXPECT_THAT(page.section("sizes"),
              ::testing::AllOf(Mentions("Every size"), Not(Mentions("all sizes together"))));
  record("b", "collective all_reduce -b 4K OUT");
  EXPECT_THAT(show_report(report("b")).section("verdict"),
              ::testing::AllOf(Not(Mentions("are those of")), Not(Mentions("one draw"))));
}

TEST_F(RunReport, TheChecksNoticeAnErrorAndARequestAndThePolicyStopsBoth) {
  record("a", "perftest write_bw -n 5 OUT");
  const DeadPort port;
  const std::string url = "http://" + port.address() + "/a.png";
  const std::string tampered =
      report("a") + "<img src='" + url + "'><script>throw new Error('planted')</script>";

  const ShownPage open = show_page(without_policy(tampered));
  EXPECT_THAT(open.console, Contains(Mentions("planted")));
  EXPECT_THAT(open.requests, Contains(url));

  const ShownPage guarded = show_page(tampered);
  EXPECT_THAT(guarded.console, Contains(Mentions("Content Security Policy", url)));
  EXPECT_THAT(guarded.console, Not(Contains(Mentions("planted"))));
  EXPECT_THAT(guarded.requests, ElementsAre());
}

TEST_F(RunReport, ItsFiguresAreTheResults) {
  const Result result =
      record("a", run_of(kStep) + "--algo sharp --payload --rtl credit" + set("sharp.alu.count=1"));
  const std::string html = report("a");
  const ShownPage page = show_report(html, R"(
    const timeline = chart('2 calls');
    const call = timeline.data.datasets.findIndex((set) => set.label === 'all_reduce');
    const bar = timeline.getDatasetMeta(call).data[0];
    const slots = chart('Aggregation slots').data.datasets[0].data.map((point) => point.y);
    const ends = [bar.base, bar.x].map((pixel) => timeline.scales.x.getValueForPixel(pixel));
    const paint = [...timeline.ctx.getImageData((bar.base + bar.x) / 2, bar.y, 1, 1).data];
    const {left, top} = timeline.canvas.getBoundingClientRect();
    for (const [type, x] of [['pointerdown', bar.base], ['pointerup', bar.x]])
      timeline.canvas.dispatchEvent(new PointerEvent(type, {clientX: left + x, clientY: top + 40}));
    return {ends, paint, slots: Math.max(...slots), zoomed: chart('ALU use').scales.x.min};)");
  EXPECT_EQ(page.text_of("nav"),
            "|Verdict|Timeline|Fabric|Buffers and ALUs|Latency|Numerical error|Co-simulation|"
            "Settings|");
  EXPECT_THAT(page.section("verdict"),
              Mentions(result.text("/bottleneck/text"), result.text("/bottleneck/advice/text"),
                       "|Step time|" + shown_time(result["/time_ns"]) + "|",
                       "|Exposed communication|" + shown_time(result["/step/exposed_ns"]) + "|"));
  EXPECT_THAT(
      page.section("buffers-and-alus"),
      Mentions(fmt::format("|switch0.sharp|{:.1f}%|", 100 * result["/aggregation/0/alu_use"])));
  const auto without_commas = [&](const char* id) {
    return boost::replace_all_copy(page.section(id), ",", "");
  };
  EXPECT_THAT(without_commas("numerical-error"),
              Mentions(result.text("/payload/checked") + " elements checked 0 wrong",
                       fmt::format("|{:.2f}|{}|", result["/numerical_error/sharp/mean_ulp"],
                                   result["/numerical_error/sharp/max_ulp"])));
  EXPECT_THAT(without_commas("co-simulation"),
              Mentions(result.text("/cosim/compared") + " transactions compared 0 mismatched"));
  EXPECT_THAT(page.section("settings"), Mentions("|sharp.alu.count|1|64|assumed|"));
  EXPECT_THAT(html, Mentions("Chart.js Contributors", "Permission is hereby granted"));

  const json::value& drawn = page.answer;
  EXPECT_NEAR(number(drawn.at("ends").at(0)), result["/collectives/0/start_ns"], 1);
  EXPECT_NEAR(number(drawn.at("ends").at(1)), result["/collectives/0/end_ns"], 1);
  EXPECT_EQ(drawn.at("paint"), (json::array{0x00, 0x72, 0xb2, 0xff}));
  EXPECT_EQ(number(drawn.at("slots")), result["/aggregation/0/peak_slots"]);
  EXPECT_NEAR(number(drawn.at("zoomed")), result["/collectives/0/start_ns"],
              result["/time_ns"] / 400);
}

TEST_F(RunReport, AnIncastShowsItsFullLinkAndNamesTheFlagsForWhatIsAbsent) {
  const Result result = record("a", "traffic incast --duration 200us OUT");
  const Result history(read_file(folder("a/history.json")));
  double stall = 0;
  for (const json::value& link : history.at("/links").as_array())
    stall = std::max(stall, number(link.at("stall")));
  ASSERT_GT(stall, 0.8);
  const ShownPage page = show_report(report("a"));
  EXPECT_THAT(page.section("fabric"), Mentions(fmt::format("|{:.1f}%|The busiest", 100 * stall),
                                               "|" + result.text("/bottleneck/place") + "|node7|"));
  EXPECT_THAT(page.section("latency"),
              Mentions("|p99|" + shown_time(result["/latency/p99_ns"]) + "|"));
  EXPECT_THAT(page.section("numerical-error"), Mentions("Run with |--payload|"));
  EXPECT_THAT(page.section("co-simulation"), Mentions("Run with |--rtl all|"));
}

TEST_F(RunReport, MarkupInNamesStaysText) {
  const std::string name = "</script><!--<script><img/src=x/onerror=alert(1)><b>&amp;";
  scratch_.write("trace.csv", "inflight,1\nranks,2\nassumption," + name +
                                  ",1\nranks,operation,size,group,name\n0..1,group,,g," + name +
                                  "\ng,all_reduce,1KiB,,\n");
  const std::string jobs =
      scratch_.write("jobs.yaml", "version: 1\njobs:\n  - {name: '<i>job', trace: trace.csv}\n");
  const Result result = record("<u>a", "run OUT --jobs " + jobs);
  ASSERT_EQ(result.text("/collectives/0/group"), name);
  const std::string html = report("<u>a");
  // Without the policy, which is only the second line of defence.
  const ShownPage page = show_report(without_policy(html), R"(
    return [document.querySelectorAll('img, i, u').length,
            chart('1 call').data.datasets.at(-1).data[0].text[0]];)");
  EXPECT_THAT(page.section("settings"), Mentions("|" + name + "|"));
  EXPECT_THAT(page.section("verdict"), Mentions("|<i>job|"));
  EXPECT_THAT(page.text_of("h1"), Mentions("<u>a"));
  const json::value& found = page.answer;
  EXPECT_EQ(found, (json::array{0, "<i>job: " + name + ": all_reduce"}));
}

TEST_F(RunReport, TwoRunsStandSideBySideWithWhatDiffers) {
  const std::string command = "collective all_reduce -b 64K -e 1M --latencies OUT";
  const Result fast = record("a", command);
  const Result slow =
      record("b", command + " --seed 18446744073709551615" + set("link.rate=100Gb/s"));
  const std::string verdict =
      show_report(report("a", "--compare " + folder("b"))).section("verdict");
  EXPECT_THAT(
      verdict,
      Mentions(fast.text("/bottleneck/text"), slow.text("/bottleneck/text"),
               "|link.rate|400Gb/s|100Gb/s|", "|--seed|1|18446744073709551615|",
               fmt::format("|Time at 1 MiB|{}|{}|+{:.1f}%|", shown_time(fast["/rows/4/time_ns"]),
                           shown_time(slow["/rows/4/time_ns"]),
                           100 * (slow["/rows/4/time_ns"] / fast["/rows/4/time_ns"] - 1))));
  EXPECT_THAT(verdict, Not(Mentions("different workloads")));

  record("c", run_of(kStep) + "--preset roce");
  EXPECT_THAT(show_report(report("a", "--compare " + folder("c"))).section("verdict"),
              Mentions("different workloads"));
}

TEST_F(RunReport, ARunThatStoppedShowsItsErrorAndNoEarlierRunsHistory) {
  const std::string command = "perftest write_bw -n 20 --latencies --rtl credit OUT";
  record("a", command);
  const Result result =
      record("a", command + " --rtl-library " + built_path("lib/faulty.so").string(), 4);
  const ShownPage page = show_report(report("a"));
  EXPECT_THAT(page.section("verdict"), Mentions("The run stopped", result.text("/error")));
  EXPECT_THAT(page.section("latency"), Not(Mentions("p99")));
  EXPECT_THAT(page.section("fabric"), Mentions("stopped before this was recorded"));
  EXPECT_THAT(page.markup_of("section id=\"co-simulation\""),
              Mentions("status bad", "1 mismatched"));
}

TEST_F(RunReport, At4096GpusItAggregatesSaysSoAndLosesNoWork) {
  std::string table = "ranks,4096\nranks_per_host,8\nranks,operation,time,size,group,name\n";
  for (int group = 0; group < 512; ++group) {
    table += fmt::format(
        "{0}..4095/512,group,,,g{0},dp/{0}\ng{0},all_reduce,,1KiB\n"
        "g{0},compute,50us\ng{0},all_reduce,,1KiB\n",
        group);
  }
  const Result result = record("a", run_of(table) + set("fabric.topology=rail"));
  const std::string html = report("a");
  EXPECT_LT(html.size(), 1'500'000U);
  const ShownPage page = show_report(html, R"(
    const calls = chart('1,024 calls').data.datasets.find((set) => set.label === 'all_reduce').data;
    return {busy: calls.reduce((sum, at) => sum + (at.right - at.x) * (at.bottom - at.y) / LANE_HEIGHT, 0),
            boxes: document.querySelector('svg').querySelectorAll('rect').length,
            text: document.querySelector('main').innerText};)");
  const json::value& drawn = page.answer;
  EXPECT_NEAR(number(drawn.at("busy")),
              Result(read_file(folder("a/history.json")))["/communicating_ns"], 1);
  EXPECT_LE(number(drawn.at("boxes")), 4 * 32);
  EXPECT_THAT(json::serialize(drawn.at("text")),
              Mentions("a lane marked ×N holds N groups", "too many calls to draw",
                       "A box stands for up to 128 devices", "host, up\\t4,096"));
}

TEST_F(RunReport, EqualBurstsLookEqualEarlyAndLateInALongRun) {
  const std::string burst = "all,all_reduce,,64KiB\n";
  record("a",
         run_of("ranks,2\nranks,operation,time,size\n" + burst + "all,compute,20ms\n" + burst));
  const Result history(read_file(folder("a/history.json")));
  ASSERT_EQ(history.text("/series/1/counter"), "max_load");
  const json::array& loads = history.at("/series/1/values").as_array();
  std::array<double, 2> halves{};
  for (std::size_t at = 0; at < loads.size(); ++at)
    halves[2 * at / loads.size()] += number(loads[at]);
  EXPECT_GT(halves[0], 0.01);
  EXPECT_NEAR(halves[0], halves[1], 0.003);
}

}  // namespace
}  // namespace inflight::testing
