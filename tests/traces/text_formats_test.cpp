#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/traces/evaluator.h"
#include "traces/trace.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_shape.h"

namespace inflight::testing {
namespace {

using Mode = Message::Mode;

TraceOptions on_ranks(int ranks) {
  TraceOptions options;
  options.mirror = ranks;
  return options;
}

Trace load(const std::string& text, const TraceOptions& options = {}) {
  const ScratchFolder folder;
  Trace trace = load_trace(folder.write("trace.txt", text), options);
  check_workload_shape(trace.workload);
  return trace;
}

template <class Failure = InputError>
std::string refusal(const std::string& text, const TraceOptions& options = {}) {
  return message_of<Failure>([&] { load(text, options); });
}

std::int64_t assumed(const TraceSummary& summary, std::string_view words) {
  std::int64_t count = 0;
  for (const Assumption& each : summary.assumptions)
    count += each.text.find(words) != std::string::npos ? each.count : 0;
  return count;
}

/// In nanoseconds, if each collective takes a microsecond.
Time step_of(const std::string& text) {
  const Workload workload = load(text, on_ranks(4)).workload;
  check_workload(workload);
  return evaluate(workload, each_takes(kMicrosecond)) / kNanosecond;
}

/// Rank 0's collectives.
std::vector<Collective> calls_of(const Workload& workload) {
  std::vector<Collective> calls;
  for (const Operation& operation : workload.programs[0]) {
    if (operation.kind == Operation::Kind::Collective)
      calls.push_back(workload.collectives[operation.index]);
  }
  return calls;
}

std::vector<std::vector<int>> groups_of(const Workload& workload) {
  std::vector<std::vector<int>> groups;
  for (const Collective& call : calls_of(workload))
    groups.push_back(workload.groups[call.group].ranks);
  return groups;
}

const std::string kLayer = "l -1 100 ALLREDUCE 8 20 ALLREDUCE 8 3 ALLREDUCE 8 0\n";
const std::string kGoal =
    "num_ranks 2 // two\nrank 0 {\na: calc 5 cpu 2\nb: send 65535b to 1 tag 7\n/* and\nthen */\n"
    "c: send 65536b to 1 tag 8\nd: calc 9\nb requires a\nd irequires b\n}\n"
    "rank 1 {\nx: recv 65536b from 0 tag 8\ny: recv 65535b from -1 tag -1\n}\n";
const std::string kMatrix =
    "# flows\nNodes 3\nConnections 5\nTriggers 2\n"
    "0->1 id 1 start 7 size 5000000000 send_done_trigger 1 recv_done_trigger 2\n"
    "1->2 id 2 start 0 size 10 prio 3 send_done_trigger 1 recv_done_trigger 2\n"
    "2->0 id 3 trigger 1 size 10\n2->1 id 4 trigger 1 size 10\n1->0 id 5 trigger 2 size 10\n"
    "trigger id 1 multishot\ntrigger id 2 barrier count 2\n";
const std::string kFlowList =
    "2\n2 1 3 100 2000 2\n3 1 3 100 500 2.000001\n4 1 3 100 9 3\nThe end.\n";

TEST(Layers, EachPolicyTakesItsClosedFormTime) {
  const std::string rows = "\n2\n" + kLayer + kLayer;
  const std::string two_ways = " model_parallel_NPU_group: 2";
  EXPECT_EQ(step_of("MICRO\n1\n" + kLayer), 1000);
  EXPECT_EQ(step_of("DATA" + rows), 200 + 3 + 20 + 3 + 1000);
  EXPECT_EQ(step_of("DISTRIBUTED_INFERENCE" + rows), 2200);
  EXPECT_EQ(step_of("MODEL" + rows), 2200 + 20 + 1000 + 20 + 3);
  EXPECT_EQ(step_of("HYBRID_DATA_MODEL" + rows), 2200 + 20 + 1000 + 20 + 3 + 1000);
  EXPECT_EQ(step_of("HYBRID_TRANSFORMER" + two_ways + rows), 2200 + 2 * 1023 + 1000);
  EXPECT_EQ(step_of("HYBRID_TRANSFORMER_FWD_IN_BCKWD" + two_ways +
                    " checkpoints: 1 0 checkpoint_initiates: 1 1" + rows),
            2200 + 1100 + 2 * 1023 + 1000);
  EXPECT_EQ(step_of("HYBRID_DLRM 1\n3\ne -1 100 ALLTOALL 8 20 ALLTOALL 8 3 NONE 0 7\n"
                    "b -1 100 NONE 0 20 NONE 0 3 NONE 0 0\nt -1 100 NONE 0 20 NONE 0 3 NONE 0 0\n"),
            100 + 1007 + 100 + 3 + 20 + 1007);
}

TEST(Layers, GroupsAreLaidOutAsInTheSimulators) {
  using Groups = std::vector<std::vector<int>>;
  const Trace trace = load(
      "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ep: 2 pp: 2 all_gpus: 16 pp_comm: 8.0\n2\n"
      "a -1 5 ALLREDUCE 8 5 NONE 0 5 ALLREDUCE 8 0\n"
      "b -1 5 ALLTOALL_EP 8 5 NONE 0 5 ALLREDUCE_DP_EP 8 0\n");
  EXPECT_EQ(groups_of(trace.workload), (Groups{{0, 1}, {0, 2}, {0, 4}, {0, 2, 4, 6}}));
  EXPECT_EQ(trace.workload.messages.size(), 16U);
  const std::string row = "\n1\nl -1 5 ALLREDUCE 8 5 NONE 0 5 ALLREDUCE 8 0";
  EXPECT_EQ(groups_of(load("HYBRID_DATA_MODEL" + row, on_ranks(6)).workload),
            (Groups{{0, 1}, {0, 2, 4}}));
  EXPECT_EQ(groups_of(load("HYBRID_CUSTOMIZED" + row + " HYBRID_MODEL_DATA", on_ranks(6)).workload),
            (Groups{{0, 2, 4}, {0, 1}}));
  EXPECT_THAT(refusal("HYBRID_TRANSFORMER model_parallel_NPU_group: 4" + row, on_ranks(6)),
              Mentions("does not divide"));
  EXPECT_THAT(refusal("DATA" + row), Mentions("--mirror N"));
}

TEST(Layers, AnAllGatherFollowsItsSimulatorsConvention) {
  const std::string rows = "\n1\nl -1 1 NONE 0 1 NONE 0 1 ALLGATHER 4096 100\n";
  const Trace astra = load("DATA" + rows, on_ranks(4));
  EXPECT_EQ(astra.summary.format, "astra_text");
  EXPECT_EQ(astra.workload.collectives.at(0).bytes, 4096);
  EXPECT_FALSE(astra.summary.has_times);
  const Trace simai = load("DATA all_gpus: 4" + rows);
  EXPECT_EQ(simai.summary.format, "simai");
  EXPECT_EQ(simai.workload.collectives.at(0).bytes, 1024);
  TraceOptions options = on_ranks(4);
  options.format = "simai";
  options.time_unit = kMicrosecond;
  options.type = DataType::Fp64;
  const Trace told = load("DATA" + rows, options);
  EXPECT_EQ(told.workload.collectives.at(0).bytes, 1024);
  EXPECT_EQ(told.workload.collectives[0].type, DataType::Fp64);
  EXPECT_EQ(evaluate(told.workload, each_takes(0)), 102 * kMicrosecond);
}

TEST(KnownTrap, LayerSizesAboveFourGibibytesKeepAllTheirBits) {
  const std::vector<Collective> calls =
      calls_of(load("HYBRID_TRANSFORMER model_parallel_NPU_group: 2 all_gpus: 4\n2\n"
                    "r -1 1 NONE 0 1 NONE 0 1 REDUCESCATTER 12935233536 1\n"
                    "g -1 1 NONE 0 1 NONE 0 1 ALLGATHER 6467616768 1\n")
                   .workload);
  EXPECT_EQ(calls.at(0).bytes, 6467616768 / 2);
  EXPECT_EQ(calls.at(1).bytes, 12935233536);
}

TEST(KnownTrap, DeclaredAndActualRowsAreBothReported) {
  const TraceSummary summary = load("DATA\n839\n" + kLayer + kLayer, on_ranks(2)).summary;
  EXPECT_EQ(assumed(summary, "declares 839 rows and has 2"), 837);
  EXPECT_FALSE(summary.has_times);
  EXPECT_THAT(refusal("DATA\n1\n" + kLayer + kLayer, on_ranks(2)),
              Mentions("declares 1 row and has 2"));
  EXPECT_THAT(refusal("DATA\n2\n" + kLayer + "l -1 100", on_ranks(2)),
              Mentions("line 4", "3 columns"));
}

TEST(KnownTrap, ALayersEmptyCollectiveHoldsNothingUp) {
  EXPECT_EQ(step_of("MODEL\n2\nl -1 100 ALLREDUCE 0 0 NONE 0 0 NONE 0 5\n"
                    "l -1 100 ALLREDUCE 8 0 NONE 0 0 NONE 0 0\n"),
            1200);
}

TEST(Goal, KeepsDependenciesUnitsAndProtocols) {
  const Trace trace = load(kGoal);
  const Workload& workload = trace.workload;
  EXPECT_TRUE(trace.summary.has_times);
  EXPECT_TRUE(trace.summary.assumptions.empty());
  std::map<Bytes, Mode> modes;
  for (const Message& message : workload.messages) modes[message.bytes] = message.mode;
  EXPECT_EQ(modes, (std::map<Bytes, Mode>{{65535, Mode::Eager}, {65536, Mode::Rendezvous}}));
  const Program& program = workload.programs[0];
  EXPECT_EQ(program.front().unit, 2);
  EXPECT_EQ(program.back().unit, 0);
  EXPECT_FALSE(program[program.back().after.at(0)].communicates());
  EXPECT_EQ(evaluate(workload, each_takes(0)), 14 * kNanosecond);
}

TEST(Goal, PairsByDependenciesAndCountsEachGuess) {
  const std::string sends = "num_ranks 3\nrank 1 {\na: send 1b to 0\nb: send 2b to 0\n";
  const std::string receives =
      "}\nrank 0 {\nx: recv 2b from 1\ny: recv 1b from 1\ny requires x\n}\n";
  const TraceSummary ordered = load(sends + "a irequires b\n" + receives).summary;
  EXPECT_EQ(assumed(ordered, "line order") + assumed(ordered, "another size"), 0);
  EXPECT_EQ(assumed(load(sends + receives).summary, "line order"), 1);
  EXPECT_EQ(assumed(load("num_ranks 3\nrank 1 { send 1b to 0 }\nrank 2 { send 1b to 0 }\n"
                         "rank 0 {\nrecv 1b from -1\nrecv 1b from -1\n}")
                        .summary,
                    "wildcard"),
            1);
}

TEST(Goal, EachNicIsARankOfItsNode) {
  const Trace trace = load(
      "num_ranks 2\nrank 0 {\nc: calc 5\na: send 8b to 1 nic 2\nd: calc 7\na requires c\n"
      "d requires a\n}\nrank 1 {\nrecv 8b from 0 nic 1\n}\n");
  check_workload(trace.workload);
  EXPECT_EQ(trace.summary.world_size, 6);
  EXPECT_EQ(trace.summary.ranks_per_host, 3);
  EXPECT_EQ(trace.workload.messages.at(0).from, 2);
  EXPECT_EQ(trace.workload.messages[0].to, 4);
}

TEST(Goal, NamesWhatIsNeverMatched) {
  const std::string send = "num_ranks 2\nrank 0 {\nsend 8b to 1 tag 3\n}\n";
  EXPECT_THAT(refusal<StallError>(send), Mentions("line 3", "tag 3", "never received"));
  EXPECT_THAT(refusal<StallError>(send + "rank 1 {\nrecv 8b from 0 tag 4\n}"),
              Mentions("line 6", "tag 4", "no send"));
  EXPECT_THAT(refusal(send + "rank 1 {\n"), Mentions("ends inside"));
}

TEST(KnownTrap, AGoalCycleIsNamed) {
  EXPECT_THAT(
      refusal("num_ranks 1\nrank 0 {\na: calc 1\nb: calc 1\na requires b\nb irequires a\n}"),
      Mentions("cycle", "'b'", "line 3"));
}

TEST(Htsim, KeepsStartsAndTriggers) {
  const Trace trace = load(kMatrix);
  const Workload& workload = trace.workload;
  const auto operation = [&](OperationId id) { return workload.programs[id.rank][id.operation]; };
  EXPECT_FALSE(trace.summary.has_times);
  EXPECT_EQ(assumed(trace.summary, "priority"), 1);
  EXPECT_EQ(workload.messages.at(0).bytes, 5'000'000'000);
  EXPECT_EQ(workload.messages[0].mode, Mode::Eager);
  EXPECT_EQ(workload.programs[0].at(0).duration, 7 * kMicrosecond);
  ASSERT_EQ(workload.triggers.size(), 3U);
  for (int index = 0; index < 3; ++index) {
    const Trigger& trigger = workload.triggers[index];
    EXPECT_EQ(trigger.needed, index == 0 ? 1 : 2);
    EXPECT_EQ(operation(trigger.target).index, index + 2);
    EXPECT_EQ(operation(trigger.sources.at(1)).kind,
              index < 2 ? Operation::Kind::Send : Operation::Kind::Receive);
  }
  TraceOptions options;
  options.time_unit = 1;
  EXPECT_EQ(load(kMatrix, options).workload.programs[0][0].duration, 7);
}

TEST(Htsim, TheUnitOfAStartIsInferredOrAskedFor) {
  const auto matrix = [](const std::string& words) {
    return "Nodes 3\nConnections 2\n1->0 id 1 start 0 size 8\n2->0 id 2 size 8 " + words + "\n";
  };
  const auto start_of = [&](const std::string& words) {
    return evaluate(load(matrix(words)).workload, each_takes(0));
  };
  EXPECT_EQ(start_of("start 100"), 100 * kMicrosecond);
  EXPECT_EQ(start_of("start 0.25"), 250 * kNanosecond);
  EXPECT_EQ(start_of("start 62004000"), 62'004 * kNanosecond);
  EXPECT_EQ(start_of("msg 2 start 5000"), 5000 * kMicrosecond);
  EXPECT_THAT(refusal(matrix("start 5000")), Mentions("trace.txt", "--time-unit 1us"));
  const ScratchFolder folder;
  EXPECT_EQ(summarize_trace(folder.write("flows", matrix("start 5000"))).world_size, 3);
}

TEST(Htsim, ReadsTheMessagesOfAReusedConnection) {
  for (const std::string flow :
       {"0->1 id 1 msg start 0 size 4096\n", "0->1 id 1 msg 7 start 0 size 4096\n",
        "0->1 id 1 start 0 size 4096 msg\n"}) {
    const Trace trace = load(join({"Nodes 2\nConnections 2\nTriggers 0\n", flow, flow}, ""));
    ASSERT_EQ(trace.workload.messages.size(), 2U);
    for (const Message& message : trace.workload.messages) EXPECT_EQ(message.bytes, 4096);
  }
}

TEST(Hpcc, ReadsConWeavesFiveColumns) {
  const Trace trace = load("2\n0 1 3 1000000 2.000000\n2 1 3 1000000 2.000010\n");
  ASSERT_EQ(trace.workload.messages.size(), 2U);
  for (const Message& message : trace.workload.messages) EXPECT_EQ(message.bytes, 1'000'000);
  EXPECT_EQ(evaluate(trace.workload, each_takes(0)), 10 * kMicrosecond);
  EXPECT_THAT(refusal("2\n0 1 3 100 1000 2\n2 1 3 1000 2\n"), Mentions("line 3", "5 columns"));
  EXPECT_THAT(refusal("1\n0 1 3 10000000 2 9\n"), Mentions("line 2", "the port"));
}

TEST(Htsim, RefusesWhatCannotRun) {
  const std::string head = "Nodes 2\nConnections 1\n";
  EXPECT_THAT(refusal(head), Mentions("declares 1 connection and has 0"));
  EXPECT_THAT(refusal(head + "0->1 start 0\n"), Mentions("line 3", "size"));
  EXPECT_THAT(refusal(kMatrix + "failure switch_type AGG switch_id 0 link_id 0\n"),
              Mentions("topology"));
  EXPECT_THAT(refusal<StallError>(head + "0->1 trigger 1 size 8\ntrigger id 1 oneshot\n"),
              Mentions("line 3", "never starts"));
}

TEST(Hpcc, ReadsTheDeclaredFlowsFromTheFirstStart) {
  const Trace trace = load(kFlowList);
  EXPECT_EQ(trace.summary.format, "hpcc");
  EXPECT_EQ(trace.workload.messages.size(), 2U);
  EXPECT_EQ(assumed(trace.summary, "declares 2 flows and has 3"), 1);
  EXPECT_EQ(evaluate(trace.workload, each_takes(0)), kMicrosecond);
}

TEST(TextFormats, ADamagedFileIsReadWellFormedOrRefused) {
  const ScratchFolder folder;
  std::mt19937 engine(1);
  const std::string layers =
      "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 all_gpus: 4 checkpoints: 1 0 "
      "checkpoint_initiates: 1 1\n2\n" +
      kLayer + kLayer;
  const std::string letters = "0123456789-,;:{}\"#/@. \n\xff";
  for (const std::string& whole :
       {kGoal, kMatrix, kFlowList, read_file(source_path("traces/samples/pipeline.csv")), layers}) {
    int refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::string text = whole;
      text[engine() % text.size()] = letters[engine() % letters.size()];
      if (trial % 4 == 0) text.resize(engine() % text.size());
      const std::string path = folder.write("damaged", text);
      try {
        check_workload_shape(load_trace(path).workload);
      } catch (const Error& error) {
        ASSERT_THAT(error.what(), Mentions(path)) << text;
        ++refused;
      }
    }
    EXPECT_GT(refused, 50);
  }
}

using Totals = std::map<std::string, std::int64_t>;

/// From "fwd:ALLGATHER=6,ig:ALLTOALL_EP=2" or "recv=7,send=7", by our names without underscores.
Totals totals_of(const std::string& cell) {
  Totals totals;
  for (const std::string& item : split(cell, ",")) {
    const std::vector<std::string> words = split(item.substr(item.find(':') + 1), "_=");
    const std::string name = lower_case(words.front());
    const bool is_end = name == "send" || name == "recv";
    totals[is_end || name == "flow" ? "sendrecv" : name] +=
        std::stoll(words.back()) * (name == "flow" ? 2 : 1);
  }
  return totals;
}

TEST(TextCaptures, AgreeWithTheManifestAndLoad) {
  SKIP_WITHOUT_CAPTURES();
  int files = 0;
  for (const std::string& line : split(read_file(capture_path("MANIFEST.tsv")), "\n")) {
    const std::vector<std::string> row = split(line, "\t");
    const std::string format = line.substr(0, line.find('/'));
    const bool has_layers = format == "simai" || format == "astra_text";
    if (!has_layers && format != "goal" && format != "htsim") continue;
    SCOPED_TRACE(row[0]);
    ++files;
    const std::string path = capture_path(row[0]);
    const int world = row.at(7) == "not recorded" ? 16 : std::stoi(row[7]);
    TraceOptions options = row[7] == "not recorded" ? on_ranks(world) : TraceOptions{};
    if (world <= 1024) check_workload(load_trace(path, options).workload);
    if (has_layers) options.type = DataType::Uint8;
    const TraceSummary summary = summarize_trace(path, options);
    EXPECT_EQ(summary.format, format);
    EXPECT_EQ(summary.world_size, world);
    Totals counts;
    Totals bytes;
    for (const RankSummary& rank : summary.ranks) {
      for (const auto& [name, total] : rank.collectives) {
        counts[join(split(name, "_"), "")] += total.count;
        bytes[join(split(name, "_"), "")] += total.bytes;
      }
    }
    if (has_layers) {
      // The manifest tallies rows, and a pipeline's sends have none.
      counts.erase("sendrecv");
      bytes.erase("sendrecv");
    }
    Totals expected = totals_of(row.at(9));
    if (format == "simai" && expected.count("allgather") > 0) {
      // The manifest has whole outputs, so each is divided by its group's size.
      const std::vector<std::string> header = split(read_file(path).substr(0, 200), " \t\n");
      const int model = header[0] == "MICRO" ? 1 : std::stoi(header[2]);
      const int data = world / model / (header[5] == "pp:" ? std::stoi(header[6]) : 1);
      expected["allgather"] = 0;
      for (const std::string& item : split(row[9], ",")) {
        if (item.find("ALLGATHER") == std::string::npos) continue;
        const int members = item[0] != 'w'                          ? model
                            : item.find("_EP") == std::string::npos ? data
                                                                    : data / std::stoi(header[4]);
        expected["allgather"] += divide_up(totals_of(item).at("allgather"), members);
      }
    }
    EXPECT_EQ(counts, totals_of(row[8]));
    EXPECT_EQ(bytes, expected);
  }
  EXPECT_GE(files, 29);
}

}  // namespace
}  // namespace inflight::testing
