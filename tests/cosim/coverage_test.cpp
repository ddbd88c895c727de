// Coverage files of runs, replays and benches, what they add up to, and points on the stimulus.

#include "testbenches/cosim/coverage_file.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

using PointKind = CoveragePoint::Kind;

const std::string kSenderRun = "perftest write_bw -n 20 --rtl credit.sender@node0:drive";

std::vector<std::string> covered_into(const std::string& folder) {
  return with_library("covered", {"--out", folder});
}

Coverage sender_coverage_in(const std::string& folder) {
  return load_coverage(folder + "/credit.sender.coverage.dat", "");
}

TEST(Coverage, ARunAndTheReplayOfItsVectorsCountTheSame) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path();
  const Result run =
      simulate(kSenderRun + " --record " + folder + "/vectors", covered_into(folder + "/run"));
  simulate("verify --replay " + folder + "/vectors/credit.sender@node0.port1.vectors",
           covered_into(folder + "/replay"));
  const Coverage ran = sender_coverage_in(folder + "/run");
  EXPECT_EQ(ran.records, sender_coverage_in(folder + "/replay").records);
  EXPECT_EQ(ran.transactions, run["/cosim/compared"]);
  // 20 messages of 16 packets.
  EXPECT_GE(ran.hits_of(PointKind::Stimulus).at("sp_send"), 320);
  EXPECT_EQ(ran.hits_of(PointKind::Stimulus).at("sp_send"), hits(run, "credit.sender", "sp_send"));
  EXPECT_GT(ran.hits_of(PointKind::Line).at("if"), 0);

  const CoverHits toggles = ran.hits_of(PointKind::Toggle);
  EXPECT_GT(toggles.at("in_valid_i"), 320);
  // These are 1 from the start.
  EXPECT_EQ(toggles.at("out_ready_i"), 0);
  EXPECT_EQ(toggles.at("counter_mask_i[0]"), 0);
}

TEST(Coverage, ARunOfSeveralSizesAndModesCountsThemAll) {
  const ScratchFolder scratch;
  const Result run = simulate(
      "collective all_reduce -b 8K -e 32K --rtl credit.sender@node0 --rtl "
      "credit.sender@node1:drive",
      covered_into(scratch.path()));
  const Coverage ran = sender_coverage_in(scratch.path());
  EXPECT_EQ(ran.transactions, run["/cosim/compared"]);
  EXPECT_EQ(ran.hits_of(PointKind::Stimulus).at("sp_send"),
            run["/cosim/blocks/0/cover/sp_send"] + run["/cosim/blocks/1/cover/sp_send"]);
}

TEST(Coverage, ARegressionMeetsAPlanThatNoPartOfItMeets) {
  const ScratchFolder scratch;
  const std::string run = scratch.path() / "run";
  const std::string bench = scratch.path() / "bench";
  simulate(kSenderRun, covered_into(run));
  simulate("verify --test directed.back_pressure", covered_into(bench));
  const auto merge = [&](const std::vector<std::string>& folders) {
    const std::string plan = scratch.write("plan.yaml", R"(version: 1
toggle_goal: 40
items:
  - {id: a, risk: Some., stimuli: [directed], cover: [sp_no_credit, sp_count_wraps]}
)");
    return run_inflight("verify --json --plan " + plan + " --merge", folders);
  };
  const Finished alone = merge({run});
  EXPECT_EQ(alone.code, 4);
  EXPECT_THAT(alone.err, Mentions("no stimulus 'directed' has passed", "sp_no_credit was not hit"));
  EXPECT_THAT(alone.err, ::testing::Not(Mentions("sp_count_wraps")));

  const Finished both = merge({run, bench, run + "/credit.sender.coverage.dat"});
  EXPECT_EQ(both.code, 0) << both.err;
  const Result sum(both.out);
  const Result of_run(alone.out);
  const Result of_bench(merge({bench}).out);
  for (const char* count : {"/cosim/compared", "/builds/0/cover/sp_send"})
    EXPECT_EQ(sum[count], of_run[count] + of_bench[count]);
  const char* const toggled = "/builds/0/coverage/toggle/hit";
  EXPECT_GT(sum[toggled], std::max(of_run[toggled], of_bench[toggled]));
}

TEST(Coverage, OurBenchesFilesAreJudgedAsTheBenchesWere) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path();
  const Result benches = simulate("verify icrc --out " + folder + "/all");
  const Result merged = simulate("verify --out " + folder + "/sum --merge " + folder + "/all");
  EXPECT_EQ(merged.at("/builds/0/coverage"), benches.at("/builds/1/coverage"));
  EXPECT_EQ(simulate("verify --merge " + folder + "/sum").at("/builds/0/coverage"),
            benches.at("/builds/1/coverage"));
  EXPECT_EQ(run_process({"verilator_coverage", "--write", folder + "/theirs.dat",
                         folder + "/sum/icrc.coverage.dat"})
                .code,
            0);
  EXPECT_THAT(read_file(folder + "/theirs.dat"), Mentions("sp_bad_crc", "v_toggle"));

  simulate("perftest write_bw -n 2 --rtl icrc --out " + folder + "/run");
  const Finished run_alone = run_inflight("verify --merge " + folder + "/run");
  EXPECT_EQ(run_alone.code, 4);
  EXPECT_THAT(run_alone.err, Mentions("no lines or toggles were counted", "was not hit"));
}

TEST(Coverage, WhatFailedDoesNotCount) {
  const ScratchFolder scratch;
  const auto out = with_library("faulty", {"--out", scratch.path()});
  ASSERT_EQ(run_inflight("verify icrc --test directed.streaming", out).code, 4);
  const Finished merged = run_inflight("verify --merge", {scratch.path()});
  EXPECT_EQ(merged.code, 4);
  EXPECT_THAT(merged.err, Mentions("icrc.dat", "while directed failed"));

  ASSERT_EQ(run_inflight("perftest write_bw -n 2 --rtl icrc", out).code, 4);
  EXPECT_THAT(run_inflight("verify --merge", {scratch.path()}).err, Mentions("holds no .dat file"));
}

TEST(Coverage, FilesThatCannotBeMergedAreRefused) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path() / "run";
  simulate(kSenderRun + " --rtl icrc@node0", covered_into(folder));
  const std::string good = read_file(folder + "/credit.sender.coverage.dat");
  Coverage edited = sender_coverage_in(folder);
  edited.digests.at("slow_sender.sv") = "0";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "bad.dat is cut short"},
           {good.substr(0, good.rfind("C '")), "bad.dat is cut short"},
           {good + good, "more follows its end"},
           {"# SystemC::Coverage-3\nC 'x' 1\n", "bad.dat:2: it should be '# inflight-coverage 1'"},
           {good.substr(0, good.rfind("# end")) + "C 'x' -1\n", "does not end in its count"},
           {coverage_text(edited), "another version of slow_sender.sv"}}) {
    const Finished run = run_inflight("verify --merge", {folder, scratch.write("bad.dat", text)});
    EXPECT_EQ(run.code, 2) << message;
    EXPECT_THAT(run.err, Mentions(message));
  }
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"voq", "no file is of voq"},
           {"--plan " + source_path("rtl/plan/icrc.yaml").string(), "name its block"},
           {"--out " + folder, "would overwrite"},
           {"--seeds 2", "excludes"}}) {
    const Finished run = run_inflight("verify " + flags + " --merge", {folder});
    EXPECT_EQ(run.code, 2) << flags;
    EXPECT_THAT(run.err, Mentions(message));
  }
  EXPECT_EQ(read_file(folder + "/credit.sender.coverage.dat"), good);
}

TEST(StimulusPoints, TheyCountWhatTheRunCounts) {
  const Result run = simulate("perftest write_bw -n 100 --rtl icrc --rtl responder" +
                              set("fabric.topology=back_to_back link.bit_error_rate=1e-6"));
  EXPECT_GT(hits(run, "icrc", "sp_bad_crc"), 0);
  // These have twins among our RTL's own cover properties.
  for (const auto& [module, point] : {std::pair("icrc", "bad_crc"),
                                      {"icrc", "good_crc"},
                                      {"responder", "nak"},
                                      {"responder", "silent_gap"},
                                      {"responder", "ack"}}) {
    EXPECT_EQ(hits(run, module, std::string("sp_") + point),
              hits(run, module, std::string("cp_") + point));
  }
}

TEST(RequireCompared, ARunFailsForEachSelectionThatNoTrafficReached) {
  const std::string run = "perftest write_bw -n 2 --require-compared --rtl ";
  EXPECT_EQ(run_inflight(run + "all --rtl voq:model --rtl icrc@node7:drive").code, 0);
  const Finished idle = run_inflight(run + "icrc@node7 --rtl icrc@node3 --rtl alu");
  EXPECT_EQ(idle.code, 4);
  EXPECT_THAT(idle.err, Mentions("no traffic reached --rtl icrc@node3, --rtl alu,"));
  EXPECT_EQ(run_inflight(run + "icrc:model").code, 4);
  EXPECT_EQ(run_inflight("perftest write_bw -n 2 --require-compared").code, 2);
}

}  // namespace
}  // namespace inflight::testing
