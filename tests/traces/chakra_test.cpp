#include <random>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/chakra_files.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/manifest_rows.h"
#include "tests/traces/recorder.h"
#include "traces/formats/chakra/writer.h"
#include "traces/formats/group_file.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Nodes = std::vector<EtNode>;
using ::testing::ElementsAre;

Trace load_files(const std::vector<std::string>& ranks, TraceOptions options = {},
                 const std::string& groups = "") {
  const ScratchFolder folder;
  if (!groups.empty()) options.groups = folder.write("groups.txt", groups);
  Trace trace = load_trace(write_et_files(folder, ranks), options);
  check_workload(trace.workload);
  return trace;
}

Trace load_pair(const Nodes& nodes, const TraceOptions& options = {}) {
  return load_files({et_file(nodes), et_file(nodes)}, options);
}

std::string refusal(const Nodes& nodes) {
  return message_of<InputError>([&] { load_pair(nodes); });
}

/// In microseconds, where a collective takes 100.
Time step(const Trace& trace) {
  return evaluate(trace.workload, each_takes(100 * kMicrosecond)) / kMicrosecond;
}

const std::vector<int>& ranks_of(const Trace& trace, std::size_t collective) {
  return trace.workload.groups[trace.workload.collectives.at(collective).group].ranks;
}

TEST(KnownTrap, ChakraDanglingDependenciesAreCounted) {
  const Trace trace = load_pair({et_compute(1, 5).inside(0), et_collective(2).after(1).after(9)});
  EXPECT_EQ(assumed(trace.summary, "not in the file"), 4);
  EXPECT_EQ(step(trace), 105);
}

TEST(KnownTrap, ChakraCycleIsNamedByItsNodes) {
  const std::string message = refusal(
      {et_collective(1).after(7), et_compute(7, 1, "A").after(8), et_compute(8, 1, "B").after(7)});
  EXPECT_THAT(message, Mentions("job.0.et",
                                "cycle: node 7 'A' follows node 8 'B', which follows node 7 'A';"));
}

TEST(KnownTrap, ChakraCallStackParentsMakeNoCycle) {
  const Trace trace = load_pair({et_compute(1, 5).inside(2), et_collective(2).after(1)});
  EXPECT_EQ(assumed(trace.summary, "call-stack parent"), 2);
  EXPECT_EQ(step(trace), 105);
}

TEST(KnownTrap, ChakraKernelsGetTheirStreamOrderBack) {
  Nodes nodes{
      et_compute(1, 1).on_host(),
      et_compute(2, 50).after(1),
      et_compute(3, 0, "record_param_comms")
          .on_host()
          .after(1)
          .inputs("[[[5, 6, 0, 256, 4, 'cuda:0']], 12, ['0', 'default_pg'], 0, 'allreduce']"),
      et_collective(4).after(3),
      et_compute(6, 1).on_host().after(3),
      et_compute(7, 20).after(6)};
  const Trace unawaited = load_pair(nodes);
  EXPECT_EQ(step(unawaited), 1 + 50 + 100);
  EXPECT_EQ(assumed(unawaited.summary, "nothing waits"), 2);

  nodes.insert(nodes.begin() + 4, et_compute(5, 0, "record_param_comms")
                                      .on_host()
                                      .after(3)
                                      .inputs("[12, ['', ''], 0, 'wait', [], []]"));
  const Trace awaited = load_pair(nodes);
  EXPECT_EQ(step(awaited), 1 + 50 + 100 + 20);
  EXPECT_EQ(assumed(awaited.summary, "nothing waits"), 0);
}

TEST(KnownTrap, ChakraCollectiveOfNoSizeReleasesItsChildren) {
  const Trace trace =
      load_pair({et_collective(1, 0), et_compute(2, 5).after(1), et_collective(3).after(2)});
  EXPECT_EQ(step(trace), 105);
  EXPECT_EQ(assumed(trace.summary, "no data"), 1);
}

TEST(KnownTrap, ChakraSizesTakeSixtyFourBits) {
  const Trace trace =
      load_pair({et_collective(1, 6'467'616'768, 2), et_collective(2, 12'935'233'536, 7)});
  EXPECT_EQ(trace.workload.collectives.at(0).bytes, 6'467'616'768);
  EXPECT_EQ(trace.workload.collectives.at(1).bytes, 12'935'233'536);
  EXPECT_EQ(trace.workload.collectives.at(1).kind, CollectiveKind::ReduceScatter);
}

TEST(KnownTrap, ChakraCallsAreMatchedWithinTheirGroup) {
  std::vector<std::string> ranks(4, et_file({et_collective(1, 1024, 2)}));
  ranks.resize(
      8, et_file({et_collective(1).with("pg_name", "1"), et_collective(2, 1024, 2).after(1)}));
  const Trace trace = load_files(ranks, {}, R"({"1": [4, 5, 6, 7]})");
  EXPECT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_EQ(step(trace), 200);
}

TEST(KnownTrap, ChakraSizeIsReadFromAnyNumberTypeWithoutIsCpuOp) {
  using namespace std::string_literals;
  const auto bare = [] { return EtNode(1, 7).with("comm_type", 0, 13); };
  Nodes forms{bare().with("comm_size", 2048, 15), bare().with("comm_size", 2048, 17),
              bare().with_encoded("comm_size", "\x9d\x01\x00\x04\0\0"s),
              bare().with_encoded("comm_size", "\xc9\x01\x00\x04\0\0\0\0\0\0"s),
              bare().with_encoded("comm_size", "\x19\0\0\0\0\0\0\x90\x40"s)};
  for (const int field : {7, 9, 11, 13}) forms.push_back(bare().with("comm_size", 1024, field));
  for (const EtNode& node : forms) {
    EXPECT_EQ(load_pair({node}).summary.ranks[1].collectives.at("all_reduce").bytes, 1024);
  }
  EXPECT_THAT(refusal({et_collective(1, -4)}), Mentions("comm_size is -4"));
}

TEST(KnownTrap, ChakraElementCountsCanBeScaled) {
  TraceOptions options;
  options.size_scale = 2;
  options.type = DataType::Bf16;
  const Trace trace = load_pair({et_collective(1, 1001)}, options);
  EXPECT_EQ(trace.workload.collectives.at(0).bytes, 2002);
  EXPECT_EQ(trace.workload.collectives.at(0).type, DataType::Bf16);
}

TEST(KnownTrap, ChakraStallSaysWhoWaitsForWhat) {
  EXPECT_THAT(
      message_of<StallError>([] {
        load_files({et_file({et_collective(1), et_collective(2)}), et_file({et_collective(1)})});
      }),
      Mentions("rank 0 waits in call #2", "for rank 1"));
}

TEST(KnownTrap, ChakraUnnamedGroupsAreStatedAndCanBeOverridden) {
  const std::vector<std::string> ranks(
      4, et_file({et_collective(1, 64), et_collective(2, 4096), et_collective(3, 8, 2)}));
  EXPECT_EQ(assumed(load_files(ranks).summary, "group is not recorded"), 12);
  const Trace trace = load_files(ranks, {}, R"({"unnamed:64/a": [0, 1], "unnamed:64/b": [2, 3],
      "unnamed:all_reduce/a": [0, 2], "unnamed:all_reduce/b": [1, 3]})");
  std::vector<std::pair<Bytes, std::vector<int>>> found;
  found.reserve(trace.workload.collectives.size());
  for (const Collective& collective : trace.workload.collectives) {
    found.emplace_back(collective.bytes, ranks_of(trace, found.size()));
  }
  std::sort(found.begin(), found.end());
  EXPECT_EQ(found,
            (decltype(found){
                {8, {0, 1, 2, 3}}, {64, {0, 1}}, {64, {2, 3}}, {4096, {0, 2}}, {4096, {1, 3}}}));
  EXPECT_THAT(message_of<InputError>([&] { load_files(ranks, {}, R"({"unnamed": [0, 1]})"); }),
              Mentions("job.2.et"));
  EXPECT_THAT(message_of<InputError>([&] { load_files(ranks, {}, R"({"tp": [0, 1]})"); }),
              Mentions("lists no group"));
}

TEST(Chakra, GroupsComeFromAFileBesideOrFromMetadata) {
  const ScratchFolder folder;
  const std::string first = et_file({et_collective(1).with("pg_name", "0.0")});
  const std::string second = et_file({et_collective(1).with("pg_name", "1")});
  const std::string prefix = write_et_files(folder, {first, first, second, second});
  EXPECT_THAT(message_of<InputError>([&] { load_trace(prefix); }),
              Mentions("group '1'", "--groups"));
  folder.write("comm_group.json", R"({"0": [0, 1], "1": [3, 2]})");
  const Trace trace = load_trace(folder.path().string());
  EXPECT_THAT(ranks_of(trace, 0), ElementsAre(0, 1));
  EXPECT_THAT(ranks_of(trace, 1), ElementsAre(3, 2));
  EXPECT_EQ(assumed(trace.summary, "comm_group.json"), 1);
  folder.write("other.json", R"({"0": [0, 1, 2, 3]})");
  EXPECT_THAT(message_of<InputError>([&] { load_trace(prefix); }), Mentions("other.json"));

  TraceOptions mirrored;
  mirrored.mirror = 4;
  const EtNode metadata = EtNode(1, 1).inputs(
      R"(['[{"pg_name": "0", "ranks": [], "group_size": 4}, {"pg_name": "tp", "ranks": [0, 2]}, {"pg_n)");
  EXPECT_THAT(
      ranks_of(load_files({et_file({metadata, et_collective(2).with("pg_name", "tp")})}, mirrored),
               1),
      ElementsAre(1, 3));
}

TEST(Chakra, SomeDimensionsAreNotTakenForAllRanks) {
  const Nodes nodes{et_collective(1).with("involved_dim", std::string("\x0a\x02\x01\x00", 4), 28)};
  EXPECT_THAT(refusal(nodes), Mentions("unnamed:dims=10/a"));
  const Trace trace = load_files({4, et_file(nodes)}, {},
                                 R"({"unnamed:dims=10/a": [0, 1], "unnamed:dims=10/b": [2, 3]})");
  EXPECT_THAT(ranks_of(trace, 1), ElementsAre(2, 3));
}

TEST(Chakra, ABadGroupFileIsRefused) {
  const ScratchFolder folder;
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"[[0, 1]]", "no groups"},
                                          {R"({"a": [0, 0]})", "rank 0 twice"},
                                          {R"({"a": [-1]})", "no rank"},
                                          {R"({"a": []})", "not a list"},
                                          {R"({"a": [0], "a": [1]})", "defined twice"}}) {
    const std::string path = folder.write("groups.json", text);
    EXPECT_THAT(message_of<InputError>([&] { read_group_file(path); }), Mentions(path, cause));
  }
}

TEST(Chakra, AParentMayComeLaterAndAHeaderlessFileMayUseControlEdges) {
  const std::string file = et_file(
      {et_collective(0, 64).inside(2), et_collective(1, 128), et_compute(2, 7).inside(1)}, false);
  const Trace trace = load_files({file, file});
  EXPECT_EQ(trace.workload.collectives.at(0).bytes, 128);
  EXPECT_EQ(step(trace), 207);
}

TEST(Chakra, OldSchemasAreRefusedByName) {
  EXPECT_THAT(message_of<InputError>([] {
                load_files({et_file({EtNode(1, 6).number(13, 1).number(18, 64)}, false)});
              }),
              Mentions("first schema"));
  EXPECT_THAT(refusal({EtNode(1, 7).bytes(11, "\x0a\x01x")}), Mentions("mid-2023"));
}

TEST(Chakra, MessagesMeetByTagAndSendsDoNotWait) {
  const auto message = [](int id, int type, int peer, int tag, int size) {
    return EtNode(id, type)
        .with("comm_type", type)
        .with(type == 5 ? "comm_dst" : "comm_src", peer)
        .with("comm_tag", tag)
        .with("comm_size", size);
  };
  const Workload workload =
      load_files({et_file({message(1, 5, 1, 7, 101), message(2, 5, 1, 8, 202)}),
                  et_file({message(1, 6, 0, 8, 202), message(2, 6, 0, 7, 101)})})
          .workload;
  EXPECT_EQ(workload.messages.at(workload.programs[1][1].index).bytes, 202);
  EXPECT_EQ(workload.messages.at(0).mode, Message::Mode::Eager);
  EXPECT_THAT(refusal({EtNode(1, 5).with("comm_size", 8)}), Mentions("names no peer"));
}

TEST(Chakra, TheHostOperatorCorrectsTheKindAndTheTensorGivesTheType) {
  const Trace trace = load_pair(
      {EtNode(1, 7, "nccl:_reduce_scatter_base").on_host(),
       et_collective(2, 1024, 6).after(1).lasts(9).inputs("[]", "['Tensor(c10::BFloat16)']"),
       EtNode(3, 7, "ncclKernel_AllReduce_Sum_f16_RING")
           .with("comm_type", 0)
           .with("comm_size", 2)});
  const std::vector<Collective>& collectives = trace.workload.collectives;
  ASSERT_EQ(collectives.size(), 2U);
  EXPECT_EQ(collectives[0].kind, CollectiveKind::ReduceScatter);
  EXPECT_EQ(collectives[0].type, DataType::Bf16);
  EXPECT_EQ(collectives[0].captured, 9 * kMicrosecond);
  EXPECT_EQ(collectives[1].type, DataType::Fp16);
}

TEST(Chakra, GatherScatterAndBarrierAreReplayed) {
  using Parts = std::vector<std::vector<Bytes>>;
  const Workload workload = load_pair({et_collective(1, 64, 3), et_collective(2, 64, 4),
                                       EtNode(3, 7).with("comm_type", 9)})
                                .workload;
  EXPECT_EQ(workload.collectives.at(0).parts, (Parts{{64, 0}, {64, 0}}));
  EXPECT_EQ(workload.collectives.at(1).parts, (Parts{{32, 32}, {0, 0}}));
  EXPECT_EQ(workload.collectives.at(2).kind, CollectiveKind::Barrier);
}

TEST(Chakra, DurationsHaveAUnitAndRooflineNodesHaveNone) {
  Nodes nodes{et_compute(1, 3000, "COMP_NODE_conv1_FWD"), et_collective(2).after(1)};
  EXPECT_EQ(step(load_pair(nodes)), 103) << "the text converter's names";
  EXPECT_EQ(step(load_pair({et_compute(1, 3000, "conv1"), et_collective(2).after(1)})), 3100);
  TraceOptions options;
  options.time_unit = kMicrosecond;
  const Trace as_written = load_pair(nodes, options);
  EXPECT_EQ(step(as_written), 3100);
  EXPECT_EQ(as_written.workload.programs[0][1].unit, 0);
  EXPECT_TRUE(as_written.summary.has_times);
  options.time_unit = kNanosecond;
  EXPECT_EQ(step(load_pair(nodes, options)), 103);
  nodes.push_back(EtNode(3, 4).with("num_ops", 1000));
  EXPECT_FALSE(load_pair(nodes, options).summary.has_times);
  EXPECT_THAT(refusal({EtNode(1, 4).lasts(~0ULL), et_collective(2)}), Mentions("26 days"));
}

TEST(Chakra, CommunicationOfUnknownSizeKeepsItsTimeAlsoWhenConverted) {
  const Trace read = load_pair({et_compute(1, 900, "void deep_ep::internode::dispatch<8>(int*)"),
                                et_compute(2, 50, "ncclDevKernel_Generic(Args)").after(1),
                                EtNode(3, 7, "ncclDevKernel_Generic(Args)").lasts(20).after(2),
                                et_compute(4, 7, "gemm").after(3), et_collective(5).after(4)});
  const ScratchFolder folder;
  chakra::write(read, folder.path() / "job");
  for (const Trace& trace : {read, load_trace(folder.path())}) {
    EXPECT_EQ(step(trace), 1077);
    const RankSummary& rank = trace.summary.ranks.at(1);
    EXPECT_EQ(rank.kernels, 1);
    EXPECT_EQ(rank.unsimulated.at("deep_ep::internode::dispatch").time, 900 * kMicrosecond);
    EXPECT_EQ(rank.unsimulated.at("ncclDevKernel_Generic").time, 70 * kMicrosecond);
  }
  EXPECT_THAT(refusal({EtNode(1, 7), et_collective(2)}), Mentions("no comm_size and no duration"));
}

TEST(Chakra, AKernelFollowsACollectiveOnItsStreamOrBeforeTheOptimizer) {
  const auto job = [](int stream, const std::string& caller) {
    return step(load_pair({et_compute(1, 0).on_host(), et_compute(2, 10).with("stream", 7).after(1),
                           et_collective(3).with("stream", stream).after(1),
                           et_compute(4, 0, caller).on_host().after(1),
                           et_compute(5, 30).with("stream", 7).after(4)}));
  };
  EXPECT_EQ(job(20, "aten::mm"), 110);
  EXPECT_EQ(job(7, "aten::mm"), 140);
  EXPECT_EQ(job(20, "Optimizer.step#SGD.step"), 140);
}

TEST(Chakra, AnUnreadableLastRankDoesNotShrinkTheJob) {
  const std::string file = et_file({et_collective(1)});
  EXPECT_THAT(message_of<InputError>([&] { load_files({file, file, ""}); }), Mentions("job.2.et"));
}

TEST(Chakra, DamagedFilesAreReadOrRefused) {
  const std::string whole =
      et_file({et_compute(1, 5).on_host(), et_collective(2).after(1).with("pg_name", "0"),
               et_collective(3, 64, 3).after(2).inputs("[]", "['Tensor(float)']")});
  EXPECT_THAT(message_of<InputError>([&] {
                load_files({whole, whole.substr(0, whole.size() - 1)});
              }),
              Mentions("job.1.et", "ends inside a record"));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = round % 5 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      load_files({damaged, damaged});
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Captures, ChakraFilesAgreeWithTheManifest) {
  SKIP_WITHOUT_CAPTURES();
  int files = 0;
  for (const std::vector<std::string>& row : manifest_rows("chakra")) {
    if (row.at(8) == "-") continue;
    SCOPED_TRACE(row[0]);
    ++files;
    const std::filesystem::path path = capture_path(row[0]);
    if (path.extension() == ".eg") {
      EXPECT_THAT(message_of<InputError>([&] { summarize_trace(path); }), Mentions("first schema"));
      continue;
    }
    const RankSummary rank = summarize_trace(path).ranks.at(0);
    EXPECT_EQ(std::to_string(rank.rank), row[6]);
    std::map<std::string, std::int64_t> counts;
    std::map<std::string, std::int64_t> bytes;
    for (const auto& [name, total] : rank.collectives) {
      counts[name] = total.count;
      bytes[name] = total.bytes;
    }
    EXPECT_EQ(counts, manifest_totals(row[8]));
    EXPECT_EQ(bytes, manifest_totals(row[9]));
    if (rank.rank > 0) continue;
    TraceOptions options;
    const bool is_alone = row[7] == "not recorded";
    if (is_alone) options.mirror = 8;
    const Trace trace = load_trace(path.parent_path(), options);
    check_workload(trace.workload);
    if (!is_alone) {
      EXPECT_EQ(std::to_string(trace.summary.world_size), row[7]);
      continue;
    }
    Time captured = 0;
    for (const Collective& collective : trace.workload.collectives)
      captured += as_captured(collective);
    EXPECT_EQ(std::to_string(captured / kMicrosecond), row[11]);
  }
  EXPECT_GE(files, 98);
}

}  // namespace
}  // namespace inflight::testing
