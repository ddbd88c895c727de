// PyTorch's formats without times: execution traces, PARAM and the flight recorder.

#include <random>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Texts = std::vector<std::string>;
using Parts = std::vector<std::vector<Bytes>>;
using ::testing::ElementsAre;

Trace load_ranks(const Texts& files, const std::string& groups = "") {
  const ScratchFolder folder;
  for (std::size_t rank = 0; rank < files.size(); ++rank) {
    folder.write(fmt::format("dump_{}", rank), files[rank]);
  }
  TraceOptions options;
  if (!groups.empty()) options.groups = folder.write(".groups", groups);
  Trace trace = load_trace(folder.path(), options);
  check_workload(trace.workload);
  EXPECT_FALSE(trace.summary.has_times);
  return trace;
}

/// How many collectives run one after another.
Time depth(const Trace& trace) { return evaluate(trace.workload, each_takes(1)); }

std::string tensor(int elements) { return fmt::format(R"([1, 2, 0, {}, 2, "cuda:0"])", elements); }

/// Writes an execution trace, with the nodes in reverse.
class NodeWriter {
 public:
  explicit NodeWriter(std::string schema) : schema_(std::move(schema)) {}

  int node(const std::string& name, const std::string& values, int parent = 1) {
    constexpr std::string_view kTypes = R"x(["GenericList[Tensor(c10::Half),Tensor(c10::Half)]"])x";
    const std::string rest =
        schema_ == "1.0.1"
            ? fmt::format(R"("parent": {}, "inputs": [{}], "input_types": {})", parent, values,
                          kTypes)
            : fmt::format(R"("ctrl_deps": {}, "inputs": {{"values": [{}], "types": {}}})", parent,
                          values, kTypes);
    nodes_.insert(nodes_.begin(),
                  fmt::format(R"({{"id": {}, "name": "{}", {}}})", ++id_, name, rest));
    return id_;
  }

  /// In one of two groups of two ranks.
  int call(const std::string& name, int group, int number, int rank, const std::string& tensors,
           const std::string& splits = "[]", int parent = 1) {
    return node("record_param_comms",
                fmt::format(R"([{}], {}, {}, {}, "{}", {}, []{})", tensors, sequence(number),
                            schema_ == "1.0.1" ? std::to_string(9000 + group)
                                               : fmt::format(R"(["{}", ""])", group),
                            rank, name, splits, schema_ == "1.0.1" ? "" : ", 0, 1, 2"),
                parent);
  }

  void wait(int number) {
    node("record_param_comms", fmt::format(R"({}, 0, 0, "wait", [], [])", sequence(number)));
  }

  std::string text() const {
    return fmt::format("{{\"schema\": \"{}\", \"nodes\": [\n{}]}}", schema_, join(nodes_, ",\n"));
  }

 private:
  std::string sequence(int number) const {
    return schema_ < "1.1" ? std::to_string(number) : fmt::format("[{}, false]", number);
  }

  std::string schema_;
  Texts nodes_;
  int id_ = 1;
};

const Texts kSchemas{"1.0.1", "1.0.2-chakra.0.0.4", "1.1.1-chakra.0.0.4"};

template <class Job>
Texts run_job(const std::string& schema, Job job) {
  Texts files;
  for (const int rank : {0, 1}) {
    NodeWriter writer(schema);
    job(writer, rank);
    files.push_back(writer.text());
  }
  return files;
}

TEST(ExecutionTrace, EverySchemaGivesSizesSplitsAndRoots) {
  for (const std::string& schema : kSchemas) {
    const Trace trace = load_ranks(run_job(schema, [](NodeWriter& writer, int rank) {
      writer.call("allreduce_coalesced", 0, 1, rank, tensor(10) + ", " + tensor(5));
      writer.call("all_to_allv", 0, 2, rank, tensor(8), rank == 0 ? "[1, 3]" : "[4, 0]");
      writer.call("broadcast", 0, 3, 1, tensor(7));
    }));
    EXPECT_EQ(trace.summary.format, "pytorch_et");
    const std::vector<Collective>& collectives = trace.workload.collectives;
    ASSERT_EQ(collectives.size(), 3U) << schema;
    EXPECT_EQ(collectives[0].bytes, 30);
    EXPECT_EQ(collectives[0].type, DataType::Fp16);
    EXPECT_EQ(collectives[1].parts, (Parts{{4, 12}, {16, 0}}));
    EXPECT_EQ(collectives[2].root, 1);
  }
}

TEST(ExecutionTrace, ACallFollowsOnlyItsGroupAndWhatWasWaitedFor) {
  for (const std::string& schema : kSchemas) {
    for (const bool waits_early : {false, true}) {
      const Trace trace = load_ranks(run_job(schema, [&](NodeWriter& writer, int rank) {
        writer.call("allreduce", 0, 1, rank, tensor(4));
        writer.call("allreduce", 0, 2, rank, tensor(4));
        if (waits_early) writer.wait(2);
        writer.call("allreduce", 1, 7, rank, tensor(4));
        writer.wait(2);
      }));
      EXPECT_EQ(depth(trace), waits_early ? 3 : 2) << schema;
    }
  }
}

TEST(ExecutionTrace, ACallThatIsNotAsynchronousNeedsNoWait) {
  const Trace trace = load_ranks(run_job(kSchemas.back(), [](NodeWriter& writer, int rank) {
    writer.wait(0);
    const int caller = writer.node("c10d::allreduce_", R"([], "<Object>", false, -1)");
    writer.call("allreduce", 0, 1, rank, tensor(4), "[]", caller);
    writer.call("allreduce", 1, 1, rank, tensor(4));
  }));
  EXPECT_EQ(depth(trace), 2);
}

TEST(ExecutionTrace, ABarrierCountsOnceWithTheAllReduceInsideIt) {
  const Trace trace = load_ranks(run_job("1.0.2", [](NodeWriter& writer, int rank) {
    const int barrier = writer.node("record_param_comms", R"(1, ["0", ""], 0, "barrier", [], [])");
    writer.call("allreduce", 0, 1, rank, tensor(1), "[]", barrier);
  }));
  EXPECT_EQ(trace.workload.collectives.size(), 1U);
}

TEST(ExecutionTrace, ATruncatedListOfGroupsStillGivesThoseBeforeTheCut) {
  NodeWriter writer("1.0.1");
  writer.node("## process_group:init ##",
              R"("[{\"pg_name\": \"0\", \"ranks\": [], \"group_size\": 4}, {\"pg_name\": \"tp\", )"
              R"(\"backend_id\": 9001, \"ranks\": [1, 3], \"group_size\": 2}, {\"pg_na")");
  writer.call("allreduce", 1, 1, 1, tensor(4));
  const Trace trace = load_text(writer.text(), 4);
  EXPECT_EQ(trace.summary.ranks[0].rank, 3);
  EXPECT_THAT(trace.workload.groups.at(1).ranks, ElementsAre(1, 3));
}

TEST(ExecutionTrace, AnUnlistedSubgroupIsNotTakenForTheWorld) {
  Texts files;
  for (const int rank : {0, 1, 2, 3}) {
    NodeWriter writer("1.0.1");
    writer.call("allreduce", 0, 1, rank % 2, tensor(4));
    files.push_back(writer.text());
  }
  EXPECT_THAT(message_of<InputError>([&] { load_ranks(files); }), Mentions("dump_2", "--groups"));
  const Trace trace = load_ranks(files, R"({"a": [0, 1], "b": [2, 3]})");
  EXPECT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_THAT(trace.workload.groups.at(1).ranks, ElementsAre(2, 3));
}

TEST(ExecutionTrace, TheTensorsDevicesGiveTheRanksOnAHost) {
  for (const int per_host : {1, 2, 4}) {
    Texts files;
    for (const int rank : {0, 1, 2, 3}) {
      NodeWriter writer("1.0.1");
      writer.call("allreduce", 0, 1, rank,
                  fmt::format(R"([1, 2, 0, 4, 2, "cuda:{}"])", rank % per_host));
      files.push_back(writer.text());
    }
    // Processes that each see one GPU say nothing.
    EXPECT_EQ(load_ranks(files).summary.ranks_per_host, per_host > 1 ? per_host : 0);
  }
}

TEST(ExecutionTrace, SymmetricMemoryIsNotDroppedInSilence) {
  const Texts files = run_job(kSchemas.back(), [](NodeWriter& writer, int rank) {
    writer.call("allreduce", 0, 1, rank, tensor(4));
    writer.node("symm_mem::one_shot_all_reduce", tensor(4));
  });
  EXPECT_THAT(message_of<InputError>([&] { load_ranks(files); }), Mentions("symmetric memory"));
}

const std::string kParam = R"([
  {"comms": "init", "pg_id": 1, "global_ranks": [0, 1], "world_size": 2},
  {"comms": "all_reduce", "in_msg_size": 100, "out_msg_size": 100, "dtype": "Float", "req": 1,
   "world_size": 2},
  {"compute": "gemm", "mm_dim": 64},
  {"comms": "All_To_Allv", "in_msg_size": 4, "out_msg_size": 4, "dtype": "int64", "req": 2,
   "in_split": [1, 3], "out_split": [2, 2], "pg_id": 1},
  {"comms": "wait", "req": 1},
  {"comms": "reduce_scatter_base", "in_msg_size": 64, "out_msg_size": 32, "dtype": "bfloat16",
   "req": 3, "pg_id": 1},
  {"comms": "barrier", "pg_id": 1.0}
])";

TEST(Param, SizesAreElementsAndWaitsAreRequests) {
  const Trace trace = load_ranks({kParam, kParam});
  EXPECT_EQ(trace.summary.format, "param");
  const std::vector<Collective>& collectives = trace.workload.collectives;
  ASSERT_EQ(collectives.size(), 4U);
  EXPECT_EQ(collectives[0].bytes, 400);
  EXPECT_EQ(collectives[1].parts, (Parts{{8, 24}, {8, 24}}));
  EXPECT_EQ(collectives[2].bytes, 128);
  EXPECT_EQ(collectives[3].kind, CollectiveKind::Barrier);
  EXPECT_EQ(collectives[3].group, collectives[2].group);
  EXPECT_EQ(depth(trace), 3);
  EXPECT_EQ(assumed(trace.summary, "compute entry"), 2);
  EXPECT_EQ(load_text(kParam, 2).workload.collectives.size(), 4U);
}

TEST(Param, RootsAndPeersAreGlobalRanks) {
  const auto file = [](const char* name) {
    return fmt::format(
        R"([{{"comms": "init", "pg_id": 5, "global_ranks": [1, 2]}}, {{"comms": "{}", "pg_id": 5, )"
        R"("in_msg_size": 8, "dtype": "byte", "src_rank": 2, "dst_rank": 1}}, {{"comms": )"
        R"("broadcast", "pg_id": 5, "in_msg_size": 8, "dtype": "byte", "root": 1}}])",
        name);
  };
  const Trace trace = load_ranks({R"([{"compute": "gemm"}])", file("irecv"), file("isend")});
  EXPECT_EQ(trace.workload.messages.at(0).from, 2);
  EXPECT_EQ(trace.workload.messages.at(0).to, 1);
  EXPECT_EQ(trace.workload.collectives.at(0).root, 0);
}

TEST(Param, OnlyBatchedMessagesRunSideBySide) {
  for (const bool is_batch : {false, true}) {
    const auto file = [&](const char* name) {
      return fmt::format(R"([{0}, {0}, {{"comms": "batch_isend_irecv"}}, {0}])",
                         fmt::format(R"({{"comms": "{}", "in_msg_size": 8, "dtype": "byte", )"
                                     R"("src_rank": 0, "dst_rank": 1, "use_batch": {}}})",
                                     name, is_batch));
    };
    const Program program = load_ranks({file("isend"), file("irecv")}).workload.programs[0];
    EXPECT_THAT(program.at(2).after, ElementsAre(is_batch ? 0 : 1));
    EXPECT_EQ(program.at(3).after.back(), 2);
  }
}

std::string entry(const std::string& name, int number, const std::string& in,
                  const std::string& out = "[]", const std::string& group = "0") {
  return fmt::format(
      R"({{"record_id": {0}, "collective_seq_id": {0}, "profiling_name": "nccl:{1}", )"
      R"("process_group": ["{4}", "{5}"], "input_sizes": {2}, "output_sizes": {3}, )"
      R"("input_dtypes": ["Float", "Float"], "output_dtypes": ["Float"], "state": "completed", )"
      R"("duration_ms": 0.25, "retired": true}})",
      number, name, in, out, group, group == "0" ? "default_pg" : "undefined");
}

std::string dump(const Texts& entries, const std::string& world = "[0, 1]") {
  return fmt::format(R"({{"entries": [{}], "pg_config": {{"0": {{"desc": "default_pg", "ranks": )"
                     R"("{}"}}, "pipe": {{"ranks": "[1, 3]"}}}}, "version": "2.10"}})",
                     join(entries), world);
}

TEST(FlightRecorder, RanksAreMatchedWhereTheirRingsOverlap) {
  const auto ring = [](int first, int last) {
    Texts entries;
    for (int number = first; number <= last; ++number) {
      entries.push_back(entry("all_reduce", number, fmt::format("[[{}, 2]]", number)));
    }
    return dump(entries);
  };
  const Trace trace = load_ranks({ring(3, 7), ring(5, 9)});
  EXPECT_EQ(trace.summary.format, "flight_recorder");
  ASSERT_EQ(trace.workload.collectives.size(), 3U);
  EXPECT_EQ(trace.workload.collectives[0].bytes, 5 * 2 * 4);
  EXPECT_EQ(trace.workload.collectives[0].captured, 250 * kMicrosecond);
  EXPECT_EQ(assumed(trace.summary, "is left out"), 4);
}

TEST(FlightRecorder, ListsGivePartsAndRootsAndABatchCountsOnce) {
  const auto file = [](bool is_root) {
    return dump({entry("all_to_all", 1, "[[1], [3]]"),
                 entry("gather", 2, "[[5]]", is_root ? "[[5], [5]]" : "[[0]]"),
                 entry("_broadcast_oop", 3, "[[2]]"), entry("_broadcast_oop", 3, "[[6]]"),
                 entry("ALLGATHER_coalesced", 3, "[]")});
  };
  const Workload workload = load_ranks({file(false), file(true)}).workload;
  ASSERT_EQ(workload.collectives.size(), 4U);
  EXPECT_EQ(workload.collectives[0].parts, (Parts{{4, 12}, {4, 12}}));
  EXPECT_EQ(workload.collectives[1].parts, (Parts{{0, 20}, {0, 20}}));
}

TEST(FlightRecorder, RanksThatBothSendFirstDoNotDeadlock) {
  const auto file = [](int own) {
    return dump({entry(fmt::format("send {}->{}", own, 1 - own), 0, "[[4]]"),
                 entry(fmt::format("recv {}<-{}", own, 1 - own), 0, "[[4]]"),
                 entry("coalesced", 0, "[]"), entry("all_reduce", 1, "[[4]]")});
  };
  const Trace trace = load_ranks({file(0), file(1)});
  EXPECT_EQ(trace.workload.messages.size(), 2U);
  EXPECT_EQ(depth(trace), 1);
}

TEST(FlightRecorder, AnUnlistedGroupGetsItsRemedy) {
  const std::string file = dump({entry("all_reduce", 1, "[[4]]", "[]", "7")});
  EXPECT_THAT(message_of<InputError>([&] {
                load_ranks({file, file});
              }),
              Mentions("group '7'", "--groups"));
  EXPECT_EQ(load_ranks({file, file}, R"({"7": [0, 1]})").workload.collectives.size(), 1U);
}

TEST(KnownTrap, APeerIsTranslatedThroughItsGroup) {
  const auto file = [](const Texts& more) {
    Texts entries{entry("all_reduce", 1, "[[1]]")};
    entries.insert(entries.end(), more.begin(), more.end());
    return dump(entries, "[0, 1, 2, 3]");
  };
  const Trace trace = load_ranks({file({}), file({entry("send 0->1", 0, "[[9]]", "[]", "pipe")}),
                                  file({}), file({entry("recv 1<-0", 0, "[[9]]", "[]", "pipe")})});
  ASSERT_EQ(trace.workload.messages.size(), 1U);
  EXPECT_EQ(trace.workload.messages[0].from, 1);
  EXPECT_EQ(trace.workload.messages[0].to, 3);
  EXPECT_EQ(trace.workload.messages[0].bytes, 36);
}

TEST(UntimedFormats, DamageGivesASoundWorkloadOrAMessage) {
  NodeWriter writer(kSchemas.back());
  writer.call("all_to_allv", 0, 1, 0, tensor(8), "[1, 3]");
  writer.wait(1);
  writer.call("gather", 1, 2, 1, tensor(8));
  const Texts junk{"null", "-1", "0", "7", "9223372036854775807", "0.5", "\"\"", "[[]]", "{}"};
  std::mt19937 random(1);
  for (const std::string& text :
       {writer.text(), kParam,
        dump({entry("all_to_all", 1, "[[1], [3]]"), entry("scatter", 2, "[[5]]", "[[5]]")})}) {
    int loaded = 0;
    for (int trial = 0; trial < 400; ++trial) {
      std::string changed = text;
      const std::size_t at = random() % text.size();
      const std::size_t digit = std::min(text.find_first_of("0123456789", at), text.size());
      if (trial % 8 == 0) {
        changed.resize(at);
      } else if (trial % 8 < 3) {
        changed[at] = static_cast<char>(random());
      } else {
        changed.replace(digit, 1, junk[random() % junk.size()]);
      }
      Workload workload;
      try {
        workload = load_text(changed).workload;
      } catch (const InputError& error) {
        ASSERT_THAT(error.what(), Mentions("trace.json"));
        continue;
      }
      ++loaded;
      ASSERT_NO_THROW(check_workload(workload)) << changed;
    }
    EXPECT_GT(loaded, 40);
  }
}

}  // namespace
}  // namespace inflight::testing
