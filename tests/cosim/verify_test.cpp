#include <sys/stat.h>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include "models/base/errors.h"
#include "testbenches/cosim/bench/plan.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

class Benches : public ::testing::TestWithParam<std::string> {};

TEST_P(Benches, PassAndMeetThePlan) {
  const Result result = simulate("verify " + GetParam());
  EXPECT_GT(result["/cosim/compared"], 1000);
  const boost::json::value& coverage = result.at("/builds").as_array().back().at("coverage");
  EXPECT_TRUE(coverage.at("has_plan").as_bool());
  for (const char* kind : {"line", "functional"}) {
    EXPECT_GT(coverage.at(kind).at("hit").as_int64(), 5);
    EXPECT_EQ(coverage.at(kind).at("missed"), 0);
  }
  for (const boost::json::value& build : result.at("/builds").as_array()) {
    EXPECT_FALSE(build.at("cover").as_object().empty());
    for (const auto& [point, hits] : build.at("cover").as_object())
      EXPECT_GT(hits.as_int64(), 0) << build.at("name") << point;
  }
}

INSTANTIATE_TEST_SUITE_P(Blocks, Benches, ::testing::ValuesIn(kBlocks),
                         [](const auto& each) { return each.param; });
INSTANTIATE_TEST_SUITE_P(Devices, Benches, ::testing::Values("switch", "reducer"),
                         [](const auto& each) { return each.param; });

TEST(Verify, OurOwnArbitersAreLegalAndFair) {
  for (const char* block : {"allocator", "vl_arbiter"})
    EXPECT_EQ(run_inflight("verify --scoreboard legal", {block}).code, 0);
}

TEST(Verify, ASeedGivesOneResultAndAnotherSeedAnother) {
  const std::string run = "verify responder --test random.reset_in_flight --seed ";
  EXPECT_EQ(simulate(run + "5").without_host(), simulate(run + "5").without_host());
  EXPECT_NE(simulate(run + "5")["/builds/0/tests/0/cycles"],
            simulate(run + "6")["/builds/0/tests/0/cycles"]);
  EXPECT_EQ(simulate(run + "5 --seeds 2").at("/builds/0/tests/1"),
            simulate(run + "6").at("/builds/0/tests/0"));
}

TEST(Verify, AFailureIsInTheJunitFileWithTheCommandThatRepeatsIt) {
  const ScratchFolder scratch;
  const Finished run = run_inflight("verify credit.sender --seed 9",
                                    with_library("faulty", {"--junit", scratch.path() / "j.xml"}));
  EXPECT_EQ(run.code, 4);
  boost::property_tree::ptree xml;
  boost::property_tree::read_xml(scratch.path() / "j.xml", xml);
  const auto& suite = xml.get_child("testsuites.testsuite");
  EXPECT_EQ(suite.get<std::size_t>("<xmlattr>.tests"), suite.count("testcase"));
  EXPECT_GT(suite.get<int>("<xmlattr>.failures"), 0);

  const std::string command = run.err.substr(run.err.find("rerun:") + 6);
  const Finished again = run_process({"sh", "-c", "cd \"$0\" && " + command, scratch.path()});
  // AddressSanitizer warns first, in a line with "==PID==", that SystemC switches stacks.
  const auto without_warning = [](const std::string& text) {
    return text.rfind("==", 0) == 0 ? text.substr(text.find('\n')) : text;
  };
  EXPECT_EQ(without_warning(again.err), without_warning(run.err));
  EXPECT_GT(std::filesystem::directory_iterator(scratch.path() / "waves")->file_size(), 500);
}

TEST(Verify, WavesNeverReplaceAPipeOrADevice) {
  const ScratchFolder scratch;
  const auto exit_code = [&] {
    return run_process({"sh", "-c",
                        "cd \"$0\" && \"$1\" verify voq --test directed.streaming --waves",
                        scratch.path(), built_path("bin/inflight")})
        .code;
  };
  ASSERT_EQ(exit_code(), 0);
  const std::filesystem::path waves =
      std::filesystem::directory_iterator(scratch.path() / "waves")->path();
  std::filesystem::remove(waves);
  ASSERT_EQ(mkfifo(waves.c_str(), 0600), 0);
  EXPECT_EQ(exit_code(), 2);
  EXPECT_TRUE(std::filesystem::is_fifo(waves));
}

TEST(Verify, ABitThatNeverChangesIsNotToggled) {
  // Without back-pressure, out_ready_i is one of them.
  EXPECT_GT(
      simulate("verify responder --test directed.streaming")["/builds/1/coverage/toggle/missed"],
      0);
}

TEST(Verify, TooFewTestsFallShortOfThePlan) {
  const Finished run = run_inflight("verify voq --test directed.streaming",
                                    {"--plan", source_path("rtl/plan/voq.yaml")});
  EXPECT_EQ(run.code, 4);
  EXPECT_THAT(run.err,
              Mentions("cp_queues_stalled was not hit", "no stimulus 'random' has passed"));
}

TEST(Verify, ALibraryThatWasCutShortIsRefused) {
  const ScratchFolder scratch;
  const Finished run = run_inflight(
      "verify --rtl-library",
      {scratch.write("cut.so", read_file(built_path("lib/slow.so")).substr(0, 20000))});
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err, Mentions("cut short"));
}

TEST(Verify, BadChoicesAreRefused) {
  for (const auto& [arguments, message] : {std::pair("verify aluu", "alu"),
                                           {"verify alu --test nothing", "random.streaming"},
                                           {"verify --rtl-library absent.so", "absent.so"},
                                           {"verify --scoreboard fair", "window:2..6"}}) {
    const Finished run = run_inflight(arguments);
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, Mentions(message));
  }
}

using Kind = CoveragePoint::Kind;

const std::string kPlan =
    "version: 1\ntoggle_goal: 60\nitems:\n  - {id: a, risk: Some., stimuli: [random], cover: "
    "[cp_a]}\n";

std::vector<std::string> shortfalls(const std::string& plan,
                                    const std::vector<CoveragePoint>& more) {
  const SourceLines lines{{{"x.sv", 2}, "default: stop;"}};
  std::vector<CoveragePoint> points{{Kind::Functional, "x.sv", 1, "cp_a", 1},
                                    {Kind::Toggle, "x.sv", 1, "q[0]", 1}};
  points.insert(points.end(), more.begin(), more.end());
  return judge_coverage(points, lines, parse_plan(plan, "plan"), {"random"}).shortfalls;
}

TEST(Plan, EveryKindOfGapIsAShortfall) {
  using ::testing::ElementsAre;
  const std::string waived =
      kPlan + "waivers:\n  - {kind: line, file: x.sv, text: 'default:', reason: Unreachable.}\n";
  const CoveragePoint missed_line{Kind::Line, "x.sv", 2, "case", 0};
  EXPECT_THAT(shortfalls(kPlan, {}), ElementsAre());
  EXPECT_THAT(shortfalls(kPlan, {missed_line}), ElementsAre(Mentions("line coverage misses 1")));
  EXPECT_THAT(shortfalls(waived, {missed_line}), ElementsAre());
  EXPECT_THAT(shortfalls(waived, {}), ElementsAre(Mentions("excuses nothing")));
  EXPECT_THAT(shortfalls(kPlan, {{Kind::Toggle, "x.sv", 1, "q[1]", 0}}),
              ElementsAre(Mentions("50.0%")));
  EXPECT_THAT(shortfalls(kPlan, {{Kind::Functional, "x.sv", 1, "cp_b", 1}}),
              ElementsAre(Mentions("cp_b is in no item")));
}

TEST(Plan, ABadOneIsRefusedWithItsLine) {
  const auto message = [](const std::string& text) {
    return message_of<InputError>([&] { parse_plan(text, "plan"); });
  };
  EXPECT_THAT(message(kPlan + "waivers:\n  - {kind: line, file: x.sv, text: y}\n"),
              Mentions("plan:6", "'reason' is missing"));
  EXPECT_THAT(message(kPlan + "wavers: []\n"), Mentions("plan:5", "wavers"));
  EXPECT_THAT(message(""), Mentions("plan:1", "should be a map"));
}

}  // namespace
}  // namespace inflight::testing
