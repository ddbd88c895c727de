// RTL that is wrong, and the evidence that it leaves.

#include <regex>

#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/cosim/contracts/ports.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

std::string captured(const std::string& text, const std::string& pattern) {
  std::smatch match;
  return std::regex_search(text, match, std::regex(pattern)) ? match[1].str() : "no " + pattern;
}

/// Runs the command of a report as a user would, in a shell.
void expect_reproduces(const Finished& run) {
  const Finished again = run_process({"sh", "-c", captured(run.err, "reproduce: +(.*)")});
  EXPECT_EQ(again.code, 4);
  for (const char* part : {"at cycle (\\d+)", "stimulus: (.*)", "expected: (.*)"}) {
    EXPECT_EQ(captured(again.err, part), captured(run.err, part));
  }
}

class PlantedFault : public ::testing::TestWithParam<std::string> {};

TEST_P(PlantedFault, EndsTheRunWithExitCode4AndCanBeReproduced) {
  const ScratchFolder scratch;
  const std::string out = scratch.path() / "it's a $folder";
  const std::string load = small_run_through(GetParam());
  for (const char* mode : {":shadow", ":drive"}) {
    const Finished run = run_inflight(
        load, with_library("faulty", {"--rtl", GetParam() + mode, "--json", "--out", out}));
    EXPECT_EQ(run.code, 4);
    EXPECT_THAT(run.err, Mentions("RTL mismatch in " + GetParam(),
                                  "stimulus:", "packet:", "part of:    collective 0"));
    EXPECT_EQ(Result(run.out)["/cosim/mismatches"], 1);
    // An assertion of the arbiter's own is quicker than the scoreboard.
    EXPECT_THAT(run.err,
                Mentions(GetParam() == "vl_arbiter" ? "a_grant_is_to_a_contender" : "actual:"));
    expect_reproduces(run);
  }
  EXPECT_EQ(run_inflight("verify " + GetParam(), with_library("faulty")).code, 4);
}

INSTANTIATE_TEST_SUITE_P(Mismatch, PlantedFault, ::testing::ValuesIn(kBlocks),
                         [](const auto& each) { return each.param; });

TEST(Mismatch, AFaultAfterMillionsOfCyclesIsReproducedOnTheBlockAlone) {
  const ScratchFolder scratch;
  // The sender goes wrong when its counters first wrap, after 2^22 blocks.
  const Finished run = run_inflight(
      "perftest write_bw -s 1M -n 300 --rtl credit.sender@node0" + set("link.credit_bits=22"),
      with_library("faulty", {"--out", scratch.path()}));
  EXPECT_EQ(run.code, 4);
  EXPECT_GT(std::stoll(captured(run.err, "credit.sender of node0.port1 at cycle (\\d+)")),
            5'000'000);
  expect_reproduces(run);
  EXPECT_EQ(run_inflight("verify --replay", {captured(run.err, "vectors: +(.*)")}).code, 0);

  // FST's header block gives the first and the last time, in big-endian picoseconds.
  const std::string waves = read_file(captured(run.err, "waves: +(.*)"));
  const auto time_at = [&](std::size_t offset) {
    std::int64_t time = 0;
    for (const char byte : waves.substr(offset, 8))
      time = time << 8 | static_cast<unsigned char>(byte);
    return time;
  };
  EXPECT_EQ(time_at(17), 1000 * std::stoll(captured(run.err, "at cycle (\\d+)")));
  EXPECT_GE(time_at(17) - time_at(9), 499'000);
  EXPECT_GT(time_at(9), 5'000'000'000);
}

TEST(Mismatch, AnEarlierRunsWavesAreNotGivenAsThoseOfABuildWithout) {
  const ScratchFolder scratch;
  const auto out = with_library("faulty", {"--out", scratch.path()});
  const std::string command = small_run_through("icrc") + " --rtl icrc";
  const std::filesystem::path vectors = captured(run_inflight(command, out).err, "vectors: +(.*)");
  const std::string earlier = scratch.write(vectors.stem().string() + ".fst", "waves");
  EXPECT_THAT(run_inflight(command, out).err, Mentions("none, since it was built with NO_WAVES"));
  EXPECT_FALSE(std::filesystem::exists(earlier));

  const std::string replayed = scratch.write(vectors.stem().string() + ".replay.fst", "waves");
  const Finished replay = run_inflight(
      "verify --waves", with_library("faulty", {"--out", scratch.path(), "--replay", vectors}));
  EXPECT_EQ(replay.code, 2);
  EXPECT_THAT(replay.err, Mentions("NO_WAVES"));
  EXPECT_EQ(read_file(replayed), "waves");
}

TEST(Mismatch, TheReportNamesTheCollectiveAmongSeveral) {
  const ScratchFolder scratch;
  const Finished run =
      run_inflight("collective all_reduce -b 16 -e 64K -f 4096 --algo sharp --rtl responder",
                   with_library("faulty", {"--out", scratch.path()}));
  // Only a message of several packets shows this fault.
  EXPECT_THAT(run.err,
              Mentions("opcode 0x06", "from switch0 (LID", "in the size 64 KiB, after 1 other",
                       "collective 0 (all_reduce of 64 KiB"));
  EXPECT_THAT(run.out, Mentions("Partial: only 1 of 2 sizes finished"));
}

TEST(Mismatch, InShadowModeSlowerRtlNeedsAWindow) {
  const ScratchFolder scratch;
  const auto run = [&](const std::string& scoreboard) {
    return run_inflight("perftest write_lat -n 5 --rtl icrc --scoreboard " + scoreboard,
                        with_library("slow", {"--out", scratch.path()}));
  };
  EXPECT_THAT(run("exact").err, Mentions("took 44 cycles where the model takes 4"));
  EXPECT_EQ(run("window:44..44").code, 0);
  EXPECT_THAT(run("window:1..43").err, Mentions("outside its window"));
  EXPECT_THAT(run("window:45..50").err, Mentions("outside its window"));
  EXPECT_EQ(run("window:5..4").code, 2);
}

TEST(Vectors, EveryInstanceOfARunCanBeRecordedAndReplayed) {
  const ScratchFolder scratch;
  const Result run =
      simulate(kSmallRun + " --rtl all@leaf0 --rtl all@node0:drive", {"--record", scratch.path()});
  double compared = 0;
  for (const auto& file : std::filesystem::directory_iterator(scratch.path())) {
    compared += simulate("verify --replay", {file.path()})["/cosim/compared"];
  }
  EXPECT_EQ(compared, run["/cosim/compared"]);
}

const std::string kIcrcHeader =
    "inflight-vectors 1\nmodule icrc\ninstance mine\nparameters Bytes=128\nmode shadow\nperiod_ps "
    "1000\nlatency 4\nstatic\n"
    "columns cycle last_i words_i data_i last_o crc_o good_o\n";

Finished replay(const std::string& text) {
  const ScratchFolder scratch;
  return run_inflight("verify --replay", {scratch.write("mine.vectors", text)});
}

TEST(Vectors, TheyCanBeWrittenByHand) {
  // The CRC-32 of four bytes of ones is all ones.
  EXPECT_EQ(replay(kIcrcHeader + "# mine\r\n7 1 1 FFFFFFFF 1 ffffffff 0\r\n").code, 0);
  EXPECT_THAT(replay(kIcrcHeader + "7 1 1 ffffffff 1 fffffffe 0").err,
              Mentions("at cycle 11", "wrong in crc_o"));
}

TEST(Mismatch, ShowsNamesAndTheElementsOfArrays) {
  const Contract allocator("allocator", {{"Ports", 8}, {"Iterations", 1}});
  AllocatorBlock::Request request;
  request.wanted.resize(8);
  request.wanted[0].set(2).set(5);
  request.wanted[7].set(7);
  request.lanes = {0, 0, 3, 0, 0, 0, 0, 12};
  const Words asked = pack(allocator.request, allocator.shape, request);
  EXPECT_EQ(describe(allocator.request, asked), "requests_i={0:{2,5},7:{7}} lanes_i={2:3,7:12}");
  request.lanes[7] = 4;
  EXPECT_EQ(describe_difference(allocator.request, asked,
                                pack(allocator.request, allocator.shape, request)),
            "lanes_i[7]");

  const Contract alu("alu", {{"Bytes", 8}});
  AluBlock::Request beat;
  beat.op = ReduceOp::Min;
  beat.type = DataType::Bf16;
  EXPECT_THAT(describe(alu.request, pack(alu.request, alu.shape, beat)),
              Mentions("op_i=min type_i=bf16"));
}

TEST(Vectors, AssertionsFireUnderVerilator) {
  const Finished run = replay(kIcrcHeader + "7 1 0 0 1 0 0\n");
  EXPECT_EQ(run.code, 4);
  EXPECT_THAT(run.err,
              Mentions("ifl_icrc.sv:", "Assertion failed", "a_words_in_range", "words_i=0"));
  EXPECT_THAT(run.out, ::testing::Not(Mentions("Assertion")));
}

TEST(Vectors, ABadFileIsRefusedWithItsLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "ends before"},
           {"hello", ":1: it should begin"},
           {"inflight-vectors 2", "version is '2'"},
           {kIcrcHeader + "1 2 1 0 1 0 0", ":10: last_i is '2'"},
           {kIcrcHeader + "1 1 1 0 1 0", "good_o is ''"},
           {kIcrcHeader + "1 1 1 0 1 0 0 0", "more values"},
           {kIcrcHeader + "x", "the cycle is 'x'"},
           {std::regex_replace(kIcrcHeader, std::regex("128"), "256") + "1 1 1 0 1 0 0",
            "Bytes=256"}}) {
    const Finished run = replay(text);
    EXPECT_EQ(run.code, 2) << text;
    EXPECT_THAT(run.err, Mentions("mine.vectors", message));
  }
}

}  // namespace
}  // namespace inflight::testing
