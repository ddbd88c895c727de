#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

std::string sample() { return source_path("traces/samples/ddp_gradients.json"); }

/// A two-rank capture of all-reduces on one stream, in the named groups.
std::string capture(int rank, const std::vector<std::string>& groups) {
  std::string events;
  int start = 0;
  for (const std::string& group : groups) {
    events += fmt::format(
        R"({}{{"ph":"X","cat":"kernel","name":"ncclDevKernel_AllReduce","pid":0,"tid":7,"ts":{},)"
        R"("dur":90,"args":{{"stream":7,"Collective name":"allreduce","dtype":"Float",)"
        R"("In msg nelems":1024,"Group size":2,"Process Group Name":"{}",)"
        R"("Process Group Ranks":"[0, 1]"}}}})",
        events.empty() ? "" : ",", start += 100, group);
  }
  return fmt::format(R"({{"distributedInfo":{{"rank":{},"world_size":2}},"traceEvents":[{}]}})",
                     rank, events);
}

template <class... Parts>
void expect_refusal(const Finished& run, int code, const Parts&... parts) {
  EXPECT_EQ(run.code, code) << run.err;
  EXPECT_THAT(run.err, Mentions(parts...));
  EXPECT_EQ(run.out, "");
}

TEST(Run, SharpShortensTheSampleStep) {
  const Result ring = simulate("run --mirror 4 --algo ring --trace", {sample()});
  const Result sharp = simulate("run --mirror 4 --algo sharp --trace", {sample()});
  EXPECT_EQ(ring["/config/fabric.nodes"], 4);
  EXPECT_EQ(ring["/step/compute_ns"], sharp["/step/compute_ns"]);
  EXPECT_LT(sharp["/time_ns"], ring["/time_ns"]);
  EXPECT_NEAR(ring["/time_ns"] - sharp["/time_ns"],
              ring["/step/exposed_ns"] - sharp["/step/exposed_ns"], 1000);
  ASSERT_EQ(sharp.at("/collectives").as_array().size(), 5);
  EXPECT_EQ(sharp.text("/collectives/4/kind"), "all_reduce");
  EXPECT_EQ(sharp.text("/collectives/4/algorithm"), "sharp");
  EXPECT_EQ(sharp["/collectives/4/ranks"], 4);
  const double transfer = sharp["/collectives/4/end_ns"] - sharp["/collectives/4/start_ns"];
  // Its bytes at the link's rate, and some tens of microseconds to start and to end.
  EXPECT_NEAR(transfer - 8 * sharp["/collectives/4/bytes"] / 396, 25000, 15000);
}

TEST(Run, TheDlrmCaptureReplaysWithPayloadAndRtl) {
  SKIP_WITHOUT_CAPTURES();
  for (const std::string algorithm : {"ring", "sharp"}) {
    const Result result =
        simulate("run --set node.gpus=1 --payload --rtl credit --algo " + algorithm + " --trace",
                 {capture_path("kineto/dlrm_8xV100")});
    ASSERT_EQ(result.at("/collectives").as_array().size(), 8);
    EXPECT_EQ(result.text("/collectives/0/algorithm"), "pairwise");
    EXPECT_EQ(result.text("/collectives/4/algorithm"), algorithm);
    EXPECT_EQ(result["/collectives/4/bytes"], 1576964);
    // One rank spent 7.6 ms of the capture waiting in this call.
    EXPECT_LT(result["/collectives/0/end_ns"] - result["/collectives/0/start_ns"], 20000);
    EXPECT_GT(result["/payload/checked"], 8 * 2485252 / 4);
    EXPECT_EQ(result["/payload/wrong"], 0);
  }
}

TEST(LongRun, TheMegatronCaptureReplays) {
  SKIP_WITHOUT_CAPTURES();
  for (const auto& [algorithm, bytes_sent] : {std::pair("ring", 1.75), {"sharp", 1.0}}) {
    const Result result =
        simulate(fmt::format("run --set node.gpus=1 --algo {} --trace", algorithm),
                 {capture_path("kineto/megatron_tp8_8xA100")});
    ASSERT_EQ(result.at("/collectives").as_array().size(), 84);
    const double transfer = result["/collectives/40/end_ns"] - result["/collectives/40/start_ns"];
    // The link carries 397 Gb/s of payload, but not while the call starts or a slice is handed on.
    const double rate = 8 * bytes_sent * (64 << 20) / transfer;
    EXPECT_LT(rate, 397);
    EXPECT_GT(rate, 0.95 * 397);
    const Result alone = simulate(fmt::format("collective all_reduce -b 64M --algo {}", algorithm) +
                                  set("fabric.nodes=8"));
    EXPECT_NEAR(transfer, alone["/rows/0/time_ns"], 0.01 * transfer);
  }
}

TEST(Output, OneSeedGivesOneResultAndTheFolderHoldsIt) {
  const ScratchFolder scratch;
  const std::string run =
      "collective alltoall -b 1K -e 1M -f 32 --payload --rtl credit:drive --seed 5 --json --out";
  const Finished first = run_inflight(run, {scratch.path() / "a"});
  const Finished second = run_inflight(run, {scratch.path() / "b"});
  EXPECT_EQ(Result(first.out).without_host(), Result(second.out).without_host());
  EXPECT_EQ(first.out, read_file(scratch.path() / "a/result.json"));
  EXPECT_EQ(read_file(scratch.path() / "a/counters.json"),
            read_file(scratch.path() / "b/counters.json"));
  EXPECT_EQ(first.err, "");
}

TEST(Output, TheTablesCarryTheFiguresOfTheJson) {
  const std::string sweep = "collective all_gather -b 1M -d bf16";
  EXPECT_THAT(run_inflight(sweep).out,
              Mentions(" 1048576 ", " 65536 ",
                       fmt::format(" {:.2f} ", simulate(sweep)["/rows/0/busbw_GBps"])));
  const std::string ping = "perftest write_lat";
  EXPECT_THAT(run_inflight(ping).out,
              Mentions(fmt::format(" {:.3f} ", simulate(ping)["/rows/0/time_ns"] / 1000)));
  EXPECT_THAT(run_inflight("trace info", {sample()}).out, Mentions("all_reduce", " 104857600"));
  EXPECT_EQ(simulate("trace info", {sample()})["/ranks/0/collectives/all_reduce/bytes"], 104857600);
}

TEST(Config, PresetThenFileThenSetAndWhatIsPrintedReadsBack) {
  const ScratchFolder scratch;
  const std::string file =
      scratch.write("a.yaml", "link: {rate: 200Gb/s, length: 30m}\nfabric.nodes: 100");
  const std::vector<std::string> choices{"--set", "link.rate=100Gb/s", "--config", file};
  const Result chosen = simulate("config", choices);
  EXPECT_EQ(chosen.text("/config/link.rate"), "100Gb/s");
  EXPECT_EQ(chosen.text("/config/link.length"), "30m");
  EXPECT_EQ(chosen.text("/config/fabric.topology"), "fat_tree");
  for (const std::string& saved : {run_inflight("config", choices).out, chosen.text("/config")}) {
    EXPECT_EQ(simulate("config --config", {scratch.write("b.yaml", saved)}).without_host(),
              chosen.without_host());
  }
}

TEST(Config, TheReferencePageIsCurrent) {
  EXPECT_EQ(run_inflight("config --reference").out, read_file(source_path("docs/settings.md")))
      << "run: inflight config --reference > docs/settings.md";
}

TEST(Config, ASettingThatCannotActIsWarnedOf) {
  EXPECT_THAT(
      simulate("perftest write_lat" + set("fabric.topology=back_to_back switch.vl_buffer=8KiB"))
          .text("/warnings"),
      Mentions("switch.vl_buffer has no effect"));
  EXPECT_THAT(simulate("collective alltoall -b 1K --algo sharp" + set("sharp.alu.count=2"))
                  .text("/warnings"),
              Mentions("alltoall ran as pairwise", "sharp.alu.count has no effect"));
}

TEST(BadInput, ATruncatedTrace) {
  const ScratchFolder scratch;
  const std::string file = scratch.write("cut.json", read_file(sample()).substr(0, 3000));
  expect_refusal(run_inflight("run --mirror 4 --trace", {file}), 2, "cut.json", "truncated");
}

TEST(BadInput, AMissingRank) {
  const ScratchFolder scratch;
  scratch.write("0.json", capture(0, {"a"}));
  expect_refusal(run_inflight("run --trace", {scratch.path()}), 2, "rank 1", "missing", "--mirror");
}

TEST(BadInput, AWorkloadThatDeadlocks) {
  const ScratchFolder scratch;
  scratch.write("0.json", capture(0, {"a", "b"}));
  scratch.write("1.json", capture(1, {"b", "a"}));
  expect_refusal(run_inflight("run --trace", {scratch.path()}), 3, "deadlock", "rank 0", "'a'",
                 "rank 1", "'b'");
}

TEST(BadInput, ABufferSmallerThanOnePacket) {
  for (const std::string key : {"switch.vl_buffer", "switch.output_buffer", "hca.rx_buffer",
                                "hca.tx_buffer", "sharp.buffer"}) {
    expect_refusal(run_inflight("collective all_reduce" + set(key + "=4095B")), 2, key,
                   "smaller than one packet");
  }
  expect_refusal(run_inflight("perftest write_bw" + set("link.credit_bits=7")), 2,
                 "link.credit_bits", "smaller than one packet");
}

TEST(BadInput, EachSlipNamesItsFlagAndItsRemedy) {
  for (const auto& [arguments, remedy] : std::vector<std::pair<std::string, std::string>>{
           {"", "collective"},
           {"collective allreduce", "all_reduce"},
           {"collective all_reduce -b 2M -e 1M", "swap"},
           {"collective all_reduce -b lots", "-b: 'lots'"},
           {"collective all_reduce --algo star", "ring"},
           {"collective all_reduce -o band", "only for integers"},
           {"collective all_reduce --set collective.stragglers=8:1us", "ranks are 0 to 7"},
           {"collective all_reduce -b 1024G --payload", "this process may use"},
           {"collective broadcast -r 8", "0 to 7"},
           {"collective barrier --seed -1", "--seed"},
           {"collective barrier --rtl alu2", "credit"},
           {"collective barrier --rtl credit@leaf0", "no instance matches"},
           {"collective barrier --out /dev/null/x", "another folder"},
           {"collective barrier --set fabric.nodes=65 --set fabric.topology=single_switch",
            "fat_tree"},
           {"perftest write_bw -s 0", "another size"},
           {"perftest write_lat -b", "--bidirectional"},
           {"perftest write_bw --use_cuda --cuda_side left", "client, server, both"},
           {"perftest write_bw --set fabric.nodes=1", "two nodes"},
           {"config --preset quantum9", "quantum2"},
           {"config --config absent.yaml", "absent.yaml"},
           {"config --set switch.allocator=best", "islip"},
           {"config --set link.rate", "KEY=VALUE"}}) {
    expect_refusal(run_inflight(arguments), 2, remedy);
  }
  expect_refusal(run_inflight("run --mirror 16 --set fabric.nodes=8 --trace", {sample()}), 2,
                 "16 GPUs", "raise fabric.nodes");
}

}  // namespace
}  // namespace inflight::testing
