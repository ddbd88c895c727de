// run(), through the public headers alone. Each test needs a process of its own, as CTest gives it.

#include <inflight/results.h>
#include <inflight/run.h>

#include <boost/json/parse.hpp>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::Mentions;
using testing::message_of;

constexpr Time kCompute = 300 * kMicrosecond;
constexpr Bytes kMessage = 64 * kMiB;

/// Rank 0 computes, and then writes to rank 1.
Scenario compute_then_write() {
  Workload workload;
  workload.messages = {{0, 1, kMessage, Message::Mode::Eager}};
  workload.programs = {
      {{Operation::Kind::Compute, 0, kCompute, {}}, {Operation::Kind::Send, 0, 0, {0}}},
      {{Operation::Kind::Receive, 0, 0, {}}}};
  Scenario scenario;
  scenario.set("node.gpus", "1");
  scenario.set("link.rate", "100Gb/s");
  scenario.workload = workload;
  return scenario;
}

Scenario write_bw(std::vector<Bytes> sizes) {
  PerftestOptions test = perftest_named("write_bw");
  test.sizes = std::move(sizes);
  test.iterations = 10;
  Scenario scenario;
  scenario.set("fabric.topology", "back_to_back");
  scenario.workload = test;
  return scenario;
}

TEST(RunFunction, AWorkloadTakesItsComputeAndItsBytesOnTheWire) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const Result result = run(compute_then_write());
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(),
            "");

  // A packet has 26 bytes of headers, and a byte takes 80 ps. Latencies add a few microseconds.
  constexpr std::int64_t kPackets = kMessage / 4096;
  constexpr Time kOnWire = kPackets * (4096 + 26) * 80;
  EXPECT_NEAR(result.time.value_or(0), kCompute + kOnWire + 3 * kMicrosecond, 3 * kMicrosecond);
  EXPECT_EQ(result.statistics.total(metric::kDataPacketsSent), 2 * kPackets);
  EXPECT_NEAR(result.statistics[kDevicesNode]["node0"]["port1"][metric::kBusy], kOnWire,
              kOnWire * 0.001);
  EXPECT_EQ(std::get<JobsResult>(result.workload).jobs.at(0).messages.at(0).start, kCompute);
  EXPECT_EQ(result.scenario.fabric.shape.nodes, 2);
  EXPECT_EQ(verdict_of(result).findings.at(0).kind, "link");
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(RunFunction, ItsJsonIsThatOfTheCommandLine) {
  Scenario scenario;
  scenario.use_preset("roce");
  scenario.set("fabric.nodes", "4");
  scenario.payload = true;
  scenario.workload = CollectiveSweep{CollectiveKind::AllGather, {64 * kKiB, 128 * kKiB}};
  const auto without_host = [](const std::string& text) {
    boost::json::object object = boost::json::parse(text).as_object();
    object.erase("host");
    return object;
  };
  const std::string command =
      "collective all_gather -b 64K -e 128K --preset roce --set fabric.nodes=4 --payload --json";
  EXPECT_EQ(without_host(format_result(run(scenario)).json),
            without_host(testing::run_inflight(command).out));
}

TEST(RunFunction, StatisticsAreOfAllSizesAndOfTheLast) {
  std::vector<std::size_t> rows_so_far;
  RunControl control;
  control.on_partial_result = [&](const Result& partial) {
    EXPECT_FALSE(partial.time);
    rows_so_far.push_back(std::get<PerftestResult>(partial.workload).rows.size());
  };
  const Result result = run(write_bw({4 * kKiB, 8 * kKiB, 32 * kKiB}), control);
  EXPECT_THAT(rows_so_far, ElementsAre(1, 2));
  EXPECT_EQ(result.statistics.total(metric::kDataPacketsSent), 10 * (1 + 2 + 8));
  EXPECT_EQ(result.last_statistics().total(metric::kDataPacketsSent), 10 * 8);
}

TEST(RunFunction, ALimitGivesAPartialResultWithNoTimeOrVerdict) {
  Scenario scenario = compute_then_write();
  scenario.set("limit.simulated_time", "1ms");
  std::vector<RunPhase> phases;
  RunControl control;
  control.on_phase = [&](RunPhase phase) { phases.push_back(phase); };
  const Result result = run(scenario, control);
  EXPECT_THAT(phases, ElementsAre(RunPhase::Reading, RunPhase::Building, RunPhase::Simulating,
                                  RunPhase::Stopping));
  EXPECT_EQ(result.ending.code, ExitCode::Stall);
  EXPECT_TRUE(result.ending.was_stopped());
  EXPECT_NEAR(result.ending.progress.reached, kMillisecond, 1);
  // For 0.7 ms, a packet has left every 330 ns on each of two cables.
  EXPECT_NEAR(result.statistics.total(metric::kDataPacketsSent), 2 * 700000 / 329.76, 30);
  EXPECT_FALSE(result.time);
  EXPECT_THROW(verdict_of(result), InputError);
}

TEST(RunFunction, BadInputLeavesTheProcessUsableButASecondRunIsRefused) {
  const auto refusal = [](const Scenario& scenario) {
    return message_of<InputError>([&] { run(scenario); });
  };
  Scenario scenario;
  EXPECT_THAT(refusal(scenario), Mentions("no workload"));
  scenario.workload = JobSet{};
  EXPECT_THAT(refusal(scenario), Mentions("no job"));
  scenario.workload = TrafficOptions{};
  EXPECT_THAT(refusal(scenario), Mentions("duration"));
  scenario.workload = CollectiveSweep{CollectiveKind::AllReduce, {-4}};
  EXPECT_THAT(refusal(scenario), Mentions("size must be from 0"));
  scenario = write_bw({8});
  std::get<PerftestOptions>(scenario.workload).queue_pairs = 0;
  EXPECT_THAT(refusal(scenario), Mentions("queue_pairs"));
  scenario = compute_then_write();
  std::get<Workload>(scenario.workload).programs[1][0].index = 7;
  EXPECT_THAT(refusal(scenario), Mentions("rank 1"));

  EXPECT_TRUE(run(write_bw({8})).time);
  EXPECT_THAT(refusal(write_bw({8})), Mentions("only once", "fork()"));
}

TEST(RunFunction, JobsBuiltInCodeShareTheFabricAndAreTimedAlone) {
  Scenario scenario = compute_then_write();
  JobSet set;
  for (int job = 0; job < 2; ++job)
    set.jobs.emplace_back(scenario).trace.workload = std::get<Workload>(scenario.workload);
  set.jobs.back().settings.assign("replay.compute_scale=2");
  scenario.workload = set;
  const Result result = run(scenario);
  const auto& jobs = std::get<JobsResult>(result.workload);
  EXPECT_THAT(result.jobs().jobs.at(1).gpus, ElementsAre(2, 3));
  EXPECT_NEAR(jobs.jobs.at(1).end - jobs.jobs.at(0).end, kCompute, kMicrosecond);
  EXPECT_NEAR(jobs.alone.at(1).value_or(0), jobs.jobs.at(1).end, kMicrosecond);
}

TEST(RunFunction, RecordersFillTheResult) {
  RecorderOptions options;
  options.follow = "node0:3";
  const std::unique_ptr<Recorders> recorders = make_recorders(options);
  RunControl control;
  control.observers = {recorders.get()};
  const Recordings recordings = run(write_bw({4 * kKiB}), control).recordings;
  EXPECT_THAT(recordings.packet, Mentions("packet 3 of node0", "reached node1"));
  // The last stage is from its head to its tail: 4 KiB and 42 bytes of headers at 400 Gb/s.
  ASSERT_THAT(recordings.packet_stages, ::testing::Not(IsEmpty()));
  EXPECT_EQ(recordings.packet_stages.back().end - recordings.packet_stages.back().start, 4138 * 20);
}

TEST(Scenarios, ACopyHasSettingsOfItsOwn) {
  Scenario original;
  original.set("link.lanes", "2");
  Scenario copy = original;
  copy.set("link.lanes", "3");
  copy.set("fabric.nodes", "5");
  EXPECT_EQ(original.fabric.link.lanes, 2);
  EXPECT_EQ(copy.fabric.link.lanes, 3);
  EXPECT_FALSE(original.settings.set_by_user("fabric.nodes"));
  original = copy;
  copy.set("fabric.nodes", "6");
  EXPECT_TRUE(original.settings.set_by_user("fabric.nodes"));
  EXPECT_EQ(original.settings.entry("fabric.nodes").text(), "5");
}

TEST(Scenarios, ASettingOfTheUsersSaysWhenItHasNoEffect) {
  std::array<double, 4> gains{};
  Scenario scenario = write_bw({8});
  scenario.add_settings([&](Settings& settings) {
    const auto add = [&](int index, const IdleRules& idle) {
      settings.add(gains.at(index), {"own.gain" + std::string(1, 'a' + index), "1", "0", "9",
                                     Origin::Assumed, "", idle});
    };
    add(0, needs("hca.congestion_control", {"swift"}));
    add(1, needs("hca.congestion_control", {"none"}));
    add(2, needs(Feature::Collectives));
    add(3, idle_if([&](const Settings&) { return gains[0] > 1; }, "own.gaina is {own.gaina}"));
  });
  for (const char* key : {"own.gaina", "own.gainb", "own.gainc", "own.gaind"})
    scenario.set(key, "2");
  std::vector<std::string> heard;
  RunControl control;
  control.on_warning = [&](const std::string& warning) { heard.push_back(warning); };
  const Result result = run(scenario, control);
  EXPECT_THAT(heard, ElementsAre("own.gainc has no effect, since perftest runs no collective",
                                 "own.gaina has no effect, since hca.congestion_control is none",
                                 "own.gaind has no effect, since own.gaina is 2"));
  EXPECT_EQ(result.warnings, heard);
}

}  // namespace
}  // namespace inflight
