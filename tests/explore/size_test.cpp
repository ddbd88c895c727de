#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kBandwidth = " -- perftest write_bw -s 4M -n 16";
const std::string kReduction = " -- collective all_reduce --algo sharp";

/// The answer is the first step that is at least `needed`, or the step on either side of that.
void expect_within_a_step(double answer, double needed) {
  const auto step_at = [](double value) { return std::exp2(std::floor(std::log2(value))) / 4; };
  const double exact = std::ceil(needed / step_at(needed)) * step_at(needed);
  EXPECT_GE(answer, exact - step_at(exact * 0.99)) << "the closed form is " << needed;
  EXPECT_LE(answer, exact + step_at(exact)) << "the closed form is " << needed;
  fmt::print("size gives {}, and the closed form {:.1f}\n", answer, needed);
}

std::string point(const Result& result, const std::string& index) {
  return fmt::format("/points/{}/", result[index]);
}

TEST(Size, ALinksBufferIsItsRoundTrip) {
  constexpr double kPacketTime = 4122 * 8 / 400.0;
  for (const int metres : {30, 300, 1000}) {
    // From a packet's start to its credit being usable: out, through the input buffer, and back.
    const double round_trip = 2 * (metres * 5.05 + 80) + kPacketTime + 130 + 6;
    const Result result = simulate(fmt::format("size --minimize switch.vl_buffer{}{}", kBandwidth,
                                               set(fmt::format("link.length={}m", metres))));
    const double best = result["/best/switch.vl_buffer"];
    expect_within_a_step(best, std::ceil(round_trip / kPacketTime / 1.01) * 4160);
    EXPECT_LE(result[point(result, "/best_point") + "time_ns"], result["/limit_ns"]);
    EXPECT_GT(result[point(result, "/below/0/point") + "time_ns"], result["/limit_ns"]);
    EXPECT_THAT(result.text(point(result, "/below/0/point") + "result/bottleneck"),
                HasSubstr("its round trip needs"));
    EXPECT_LT(result["/host/runs_simulated"], 20);
  }
}

TEST(Size, HeadroomIsWhatArrivesDuringThePauseReactionInCells) {
  // Meanwhile each of the four senders' queues drains at this much of its rate.
  constexpr double kShareOfTheOutput = 0.25;
  for (const int mtu : {4096, 256}) {
    const int frame = mtu + 62;
    const double frame_time = (frame + 20) * 8 / 400.0;
    // The sender's last frame leaves one round trip and a reaction after the threshold is crossed.
    const double in_flight = 2 * (300 * 5.05 + 80) + 1000;
    const double cells = std::ceil(frame / 192.0) * 192;
    const Result result = simulate(
        "size --minimize switch.buffer.headroom -- traffic incast --preset roce --size 2M --window "
        "2M" +
        set(fmt::format("link.mtu={} link.length=300m link.pfc.reaction=1us fabric.nodes=5 "
                        "switch.buffer.size=24MB switch.buffer.alpha=1/64 switch.ecn.marks=false",
                        mtu)));
    expect_within_a_step(result["/best/switch.buffer.headroom"],
                         (std::ceil(in_flight / frame_time) + 1) * cells * (1 - kShareOfTheOutput));
    EXPECT_EQ(result[point(result, "/best_point") + "result/totals/dropped_packets"], 0);
    EXPECT_THAT(result.text(point(result, "/below/0/point") + "miss"), HasSubstr("headroom"));
  }
}

TEST(Size, AlusFor64PortsAddAsFastAsTheLinksDeliver) {
  const double port_bytes_a_cycle = 50.0 * 4096 / (4096 + 26 + 16);
  const Result result = simulate("size --minimize sharp.alu.count" + kReduction + " -b 16M" +
                                 set("fabric.nodes=64 sharp.alu.width=16B"));
  expect_within_a_step(result["/best/sharp.alu.count"], 64 * port_bytes_a_cycle / 16 / 1.01);
  EXPECT_EQ(result.text(point(result, "/below/0/point") + "bottleneck/kind"), "alu");
}

TEST(Size, ComesWithinFivePercentOfTheKneeOfADenseSweep) {
  const auto check = [](const std::string& key, const char* dense, const std::string& rest) {
    const Result size = simulate("size --minimize " + key + rest);
    const Result sweep = simulate(fmt::format("sweep --vary {}={}{}", key, dense, rest));
    std::size_t first = 0;
    while (sweep[fmt::format("/points/{}/time_ns", first)] > size["/limit_ns"]) ++first;
    ASSERT_GT(first, 0);
    const double knee = sweep[fmt::format("/vary/0/values/{}", first)];
    EXPECT_GE(size["/best/" + key], knee) << rest;
    EXPECT_LE(size["/best/" + key], 1.05 * knee) << rest;
  };
  // The coarse steps would give 160 KiB, 320 KiB and 40.
  check("switch.vl_buffer", "120KiB..150KiB+1KiB",
        " -- perftest write_bw -s 1M -n 8 --set link.length=220m");
  check("switch.vl_buffer", "250KiB..290KiB+1KiB",
        " -- perftest write_bw -s 1M -n 8 --set link.length=480m");
  check("sharp.alu.count", "28..40+1",
        kReduction + " -b 4M" + set("fabric.nodes=11 sharp.alu.width=16B"));
}

TEST(Size, SeveralKeysGiveTheCheapestAndAFront) {
  const std::string rest = kReduction + " -b 4M --set fabric.nodes=8";
  const std::string counts = "sharp.alu.count=1,2,4,8,16,32";
  const std::string widths = "sharp.alu.width=16B,32B,64B,128B,256B,512B";
  const Result result = simulate(fmt::format("size --minimize {} {}{}", counts, widths, rest));
  const Result grid = simulate(fmt::format("sweep --vary {} --vary {}{}", counts, widths, rest));
  double cheapest = 1e9;
  for (const boost::json::value& each : grid.at("/points").as_array()) {
    if (each.at("time_ns").to_number<double>() <= result["/limit_ns"])
      cheapest = std::min(cheapest, each.at("area_mm2").to_number<double>());
  }
  EXPECT_NEAR(result[point(result, "/best_point") + "area_mm2"], cheapest, 1e-9);
  const std::size_t front = result.at("/pareto").as_array().size();
  ASSERT_GE(front, 3);
  for (std::size_t place = 1; place < front; ++place) {
    const std::string smaller = point(result, fmt::format("/pareto/{}", place - 1));
    const std::string larger = point(result, fmt::format("/pareto/{}", place));
    EXPECT_LT(result[smaller + "area_mm2"], result[larger + "area_mm2"]);
    EXPECT_GT(result[smaller + "time_ns"], result[larger + "time_ns"]);
  }
}

TEST(Size, SeveralWorkloadsGetWhatTheNeediestNeeds) {
  const std::string far = kBandwidth + set("link.length=300m");
  const std::string size = "size --minimize switch.vl_buffer";
  // The near one takes most of the time, so a target for their sum would let the far one starve.
  const Result both = simulate(size + " -- perftest write_bw -s 64M -n 8" + far);
  EXPECT_EQ(both["/best/switch.vl_buffer"], simulate(size + far)["/best/switch.vl_buffer"]);
  EXPECT_EQ(both.text(point(both, "/below/0/point") + "miss"), "workload 2 is too slow");
}

TEST(Size, SaysWhenTheTargetCannotBeMet) {
  for (const char* question : {"switch.vl_buffer --target 1us", "switch.vl_buffer=8KiB..32KiB"}) {
    const Result result =
        simulate(fmt::format("size --minimize {}{} --set link.length=300m", question, kBandwidth));
    EXPECT_TRUE(result.at("/best").is_null());
    EXPECT_THAT(result.text("/answer"), Mentions("cannot be met", "Limited by"));
  }
}

TEST(Size, WarnsOfAKeyThatNeverLimitedTheRun) {
  const Result result = simulate("size --minimize sharp.alu.count switch.vl_buffer" + kBandwidth);
  EXPECT_THAT(result.text("/warnings"), HasSubstr("sharp.alu.count never limited"));
  EXPECT_THAT(result.text("/warnings"), Not(HasSubstr("switch.vl_buffer never limited")));
}

TEST(Size, WarnsOfWhatWouldMakeTheAnswerTooSmall) {
  const Result result = simulate("size --minimize sharp.alu.count" + kReduction + " -b 1M" +
                                 set("sharp.buffer=16KiB"));
  EXPECT_THAT(result.text("/warnings"),
              Mentions("only 8 of the switch's 64 ports", "holds the reference back"));
}

TEST(Size, DoesNotShortenATailByStarvingTheSenders) {
  const Result result = simulate(
      "size --minimize switch.vl_buffer --metric p99 -- traffic uniform --duration 50us --load "
      "0.9");
  EXPECT_GT(result[point(result, "/best_point") + "result/throughput"], 0.85);
}

TEST(Size, JudgesByTransferTimeSinceComputeHidesAStarvedAlu) {
  const std::string rest = fmt::format(
      " --minimize sharp.alu.count -- run --algo sharp --mirror 8 --compute-scale 30 --trace {}",
      source_path("traces/samples/ddp_gradients.json").string());
  EXPECT_GE(simulate("size" + rest)["/best/sharp.alu.count"], 6);
  EXPECT_LE(simulate("size --metric step" + rest)["/best/sharp.alu.count"], 3);
}

TEST(Size, SensitivityNamesWhatTheRoundTripIsMadeOf) {
  const Result result =
      simulate("size --sensitivity --minimize switch.vl_buffer -- perftest write_bw -s 1M -n 16");
  // On 5 m of cable most of it is the two ends' FEC, which is assumed.
  EXPECT_EQ(result.text("/sensitivity/settings/0/key"), "link.fec_latency");
  const Result doubled = simulate(
      "size --minimize switch.vl_buffer -- perftest write_bw -s 1M -n 16 --set "
      "link.fec_latency=160ns");
  const std::string answer =
      doubled.text(point(doubled, "/best_point") + "settings/switch.vl_buffer");
  EXPECT_GT(doubled["/best/switch.vl_buffer"], result["/best/switch.vl_buffer"]);
  EXPECT_EQ(result.text("/sensitivity/settings/0/answer_at_high/switch.vl_buffer"), answer);
  EXPECT_EQ(result.text("/sensitivity/range/switch.vl_buffer/high"), answer);
}

TEST(Size, SearchesOnAWholeStep) {
  const Finished run = run_inflight(
      "size --json --minimize sharp.alu.count=1..16 -- run --model bert-large --algo sharp" +
      set("parallel.data=8 node.gpus=1 model.gradient_type=fp32"));
  ASSERT_EQ(run.code, 0) << run.err;
  const Result result(run.out);
  EXPECT_THAT(run.err, ::testing::StartsWith("The search takes about"));
  for (const char* index : {"/best_point", "/below/0/point"}) {
    EXPECT_EQ(result.text(point(result, index) + "result/config/replay.calls"), "all");
    EXPECT_GT(result[point(result, index) + "result/skipped/share"], 0.5);
  }
  expect_within_a_step(result["/best/sharp.alu.count"], 8 * 49.5 / 64);
}

}  // namespace
}  // namespace inflight::testing
