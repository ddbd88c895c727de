#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <sstream>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/traces/evaluator.h"
#include "traces/formats/table/writer.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Kind = Operation::Kind;

Trace load(const std::string& text, const TraceOptions& options = {}) {
  const ScratchFolder folder;
  return load_trace(folder.write("trace.csv", text), options);
}

Trace load_rows(const std::string& rows) { return load("inflight,1\nranks,4\n" + rows); }

template <class Failure = InputError>
std::string refusal(const std::string& rows) {
  return message_of<Failure>([&] { load_rows(rows); });
}

std::string written(const Trace& trace) {
  std::ostringstream out;
  table::write(trace, out);
  return out.str();
}

/// Every field, with collectives numbered as they appear and messages within their pair of ranks.
std::vector<std::string> dump(const Trace& trace) {
  const Workload& workload = trace.workload;
  const TraceSummary& summary = trace.summary;
  std::vector<std::string> lines{
      fmt::format("[{}] {} {} {} {} {}", summary.gpu, summary.ranks_per_host, summary.has_times,
                  workload.programs.size(), workload.collectives.size(), workload.messages.size())};
  for (const Assumption& each : summary.assumptions)
    lines.push_back(fmt::format("[{}] {}", each.text, each.count));
  for (const Group& group : workload.groups)
    lines.push_back(fmt::format("[{}] {}", group.name, fmt::join(group.ranks, " ")));
  std::map<std::pair<int, int>, int> sent;
  std::vector<int> ordinals;
  ordinals.reserve(workload.messages.size());
  for (const Message& message : workload.messages)
    ordinals.push_back(sent[{message.from, message.to}]++);
  std::map<int, std::size_t> numbers;
  for (const Program& program : workload.programs) {
    lines.emplace_back("rank");
    for (const Operation& operation : program) {
      std::string& line = lines.emplace_back(
          fmt::format("{} {} on {} after {}: ", static_cast<int>(operation.kind),
                      operation.duration, operation.unit, fmt::join(operation.after, " ")));
      if (operation.kind == Kind::Collective) {
        const Collective& call = workload.collectives[operation.index];
        line += fmt::format("{} {} {} {} {} {} {} {}",
                            numbers.try_emplace(operation.index, numbers.size()).first->second,
                            name_of(call.kind), call.group, name_of(call.type), call.bytes,
                            call.root, call.captured.value_or(-1), name_of(call.op));
        for (const auto& parts : call.parts) line += fmt::format(" / {}", fmt::join(parts, " "));
      } else if (operation.communicates()) {
        const Message& message = workload.messages[operation.index];
        line += fmt::format("{} {} {} {} {}", ordinals[operation.index], message.from, message.to,
                            message.bytes, static_cast<int>(message.mode));
      }
    }
  }
  for (const Trigger& trigger : workload.triggers) {
    lines.push_back(fmt::format("{}.{} needs {} of", trigger.target.rank, trigger.target.operation,
                                trigger.needed));
    for (const OperationId& source : trigger.sources)
      lines.back() += fmt::format(" {}.{}", source.rank, source.operation);
  }
  return lines;
}

/// Well formed, though it may not be able to finish.
Trace random_trace(unsigned seed) {
  std::mt19937 engine(seed);
  const auto below = [&](std::size_t bound) { return static_cast<int>(engine() % bound); };
  const std::vector<std::string> names{"",     "tp/0", "tp/1", "0",           "=1+1", "a,\"b\"",
                                       " x ",  "all",  "1-3",  "a\r\nb",      "'q",   "50%41",
                                       "a;=b", "#c",   "@d",   "\u00e9\u00a0"};
  Trace trace;
  trace.summary.gpu = names[below(names.size())];
  trace.summary.ranks_per_host = below(3);
  trace.summary.has_times = below(2) == 0;
  trace.summary.assumptions = {{names[below(names.size())], 1 + below(1000)}};
  Workload& workload = trace.workload;
  const int world = 2 + below(9);
  workload.programs.resize(world);
  for (int left = 1 + below(5); left > 0; --left) {
    std::vector<int> ranks(world);
    std::iota(ranks.begin(), ranks.end(), 0);
    std::shuffle(ranks.begin(), ranks.end(), engine);
    ranks.resize(1 + below(world));
    if (below(2) == 0) std::sort(ranks.begin(), ranks.end());
    workload.groups.push_back({names[below(names.size())], ranks});
  }
  for (int left = 1 + below(8); left > 0; --left) {
    Collective call;
    call.kind = static_cast<CollectiveKind>(below(8));
    call.group = below(workload.groups.size());
    call.type = static_cast<DataType>(below(14));
    call.op = static_cast<ReduceOp>(below(is_float(call.type) ? 4 : 12));
    const std::vector<int>& ranks = workload.groups[call.group].ranks;
    call.root = below(ranks.size());
    call.bytes = Bytes{8} * below(1 << 30);
    if (below(2) == 0) call.captured = below(1 << 30);
    if (call.kind == CollectiveKind::AllToAll) {
      call.bytes *= below(2);
      call.parts.assign(ranks.size(), std::vector<Bytes>(ranks.size()));
      for (std::vector<Bytes>& parts : call.parts) {
        for (Bytes& part : parts) part = Bytes{8} * below(300);
        call.bytes = std::max(call.bytes, std::accumulate(parts.begin(), parts.end(), Bytes{0}));
      }
    }
    const int index = static_cast<int>(workload.collectives.size());
    for (const int rank : ranks)
      workload.programs[rank].push_back({Kind::Collective, index, 0, {}});
    workload.collectives.push_back(call);
  }
  const auto insert = [&](int rank, const Operation& operation) {
    Program& program = workload.programs[rank];
    program.insert(program.begin() + below(program.size() + 1), operation);
  };
  for (int index = 0, count = below(20); index < count; ++index) {
    const int from = below(world);
    const int to = (from + 1 + below(world - 1)) % world;
    workload.messages.push_back({from, to, below(1 << 20), static_cast<Message::Mode>(below(3))});
    insert(from, {Kind::Send, index, 0, {}});
    insert(to, {Kind::Receive, index, 0, {}});
  }
  for (int left = below(20); left > 0; --left) {
    insert(below(world), {below(2) == 0 ? Kind::Gap : Kind::Compute,
                          0,
                          Time{below(1 << 30)} * below(2000),
                          {},
                          below(3) - 1});
  }
  std::vector<OperationId> ids;
  for (int rank = 0; rank < world; ++rank) {
    Program& program = workload.programs[rank];
    for (int position = 0; position < static_cast<int>(program.size()); ++position) {
      ids.push_back({rank, position});
      if (position > 0 && below(2) == 0) program[position].after = {position - 1};
      for (int left = below(3); left > 0; --left)
        program[position].after.push_back(below(program.size()));
    }
  }
  for (int left = below(3); left > 0; --left) {
    workload.triggers.push_back(
        {{ids[below(ids.size())], ids[below(ids.size())]}, 1 + below(2), ids[below(ids.size())]});
  }
  for (Program& program : workload.programs) {
    for (Operation& operation : program) {
      if (operation.kind == Kind::Compute && !trace.summary.has_times) operation.duration = 0;
    }
  }
  return trace;
}

constexpr const char* kSimple =
    "ranks,operation,time,size,type\nall,compute,2.5ms\nall,all_reduce,,64MiB,bf16\n";

TEST(Table, CommunicationThatIsNotSimulatedKeepsItsTimeAndLabel) {
  const Trace trace = load_rows(
      "ranks,operation,time,size,label\nall,compute,1ms\nall,unsimulated,2ms,,\"'=a, b\"\n"
      "all,all_gather,,8\n");
  for (const Trace& each : {trace, load(written(trace))}) {
    const Operation& operation = each.workload.programs.at(3).at(1);
    EXPECT_EQ(operation.kind, Kind::Unsimulated);
    EXPECT_EQ(operation.duration, 2 * kMillisecond);
    EXPECT_EQ(each.workload.unsimulated.at(operation.index), "=a, b");
  }
}

TEST(Table, IsCountedBeforeAnyRowIsExpanded) {
  const auto refusal_of = [](const std::string& head, const std::string& row, int times) {
    // Expanding the first row would fail with another message.
    const std::string text = "inflight,1\nranks,32768\nranks,operation,size,group,after\n0,oops\n" +
                             head + join(std::vector<std::string>(times, row), "");
    return message_of<InputError>([&] { load(text); });
  };
  EXPECT_THAT(refusal_of("", "all,all_reduce,1KiB\n", 700),
              Mentions("line 615", "limit is 20000000", "--calls"));
  EXPECT_THAT(refusal_of("0..16383,group,,tp\n16384..32767,group,,tp\n", "TP,barrier\n", 700),
              Mentions("limit is 20000000"));
  const std::string names = join(std::vector<std::string>(4000, "main"), " ");
  EXPECT_THAT(refusal_of("", "all,wait,,," + names + "\n", 1), Mentions("names in after"));
  EXPECT_THAT(refusal_of("", "all,all_reduce,1KiB\n", 600), Mentions("line 4", "oops"));
}

TEST(Table, RowsFollowOneAnother) {
  const Trace trace = load_rows(kSimple);
  EXPECT_EQ(trace.summary.format, "inflight");
  EXPECT_TRUE(trace.summary.has_times);
  EXPECT_TRUE(trace.summary.assumptions.empty());
  ASSERT_EQ(trace.workload.collectives.size(), 1U);
  EXPECT_EQ(trace.workload.collectives[0].bytes, 64 * kMiB);
  EXPECT_EQ(trace.workload.groups.at(0).ranks, (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(evaluate(trace.workload, each_takes(kMillisecond)), 3500 * kMicrosecond);
}

TEST(Table, AStreamOverlapsUntilItIsAwaited) {
  const Workload workload = load_rows(
                                "ranks,operation,time,size,stream,after\n"
                                "all,compute,2ms\nall,all_reduce,,1MiB,comm\nall,compute,3ms\n"
                                "all,compute,1ms,,,comm\n")
                                .workload;
  EXPECT_EQ(evaluate(workload, each_takes(kMillisecond)), 6 * kMillisecond);
  EXPECT_EQ(evaluate(workload, each_takes(5 * kMillisecond)), 8 * kMillisecond);
}

TEST(Table, GroupsOfOneNameRunSideBySide) {
  const Trace trace = load_rows(
      "ranks,operation,size,group,parts\n0 2,group,,dp\n1..3/2,group,,dp\nall,all_reduce,8,dp\n"
      "0,alltoall,,0..1,0 3 KiB\n1,alltoall,,0..1,1KiB 0\n");
  const Workload& workload = trace.workload;
  check_workload(workload);
  EXPECT_FALSE(trace.summary.has_times);
  EXPECT_EQ(workload.groups.at(1).name, "dp/1");
  EXPECT_EQ(workload.groups[1].ranks, (std::vector{1, 3}));
  EXPECT_EQ(workload.collectives.at(2).parts,
            (std::vector<std::vector<Bytes>>{{0, 3072}, {1024, 0}}));
  EXPECT_EQ(workload.collectives[2].bytes, 3072);
  EXPECT_THAT(trace.summary.assumptions.at(0).text, Mentions("fp32"));
}

TEST(Table, TheSampleTakesItsPipelineTime) {
  const Workload workload = load_trace(source_path("traces/samples/pipeline.csv")).workload;
  check_workload(workload);
  EXPECT_EQ(workload.messages.size(), 16U);
  // One forward, the last stage twice, one backward, the all-reduce and the optimizer.
  EXPECT_EQ(evaluate(workload, each_takes(kMillisecond)),
            (1000 + 6000 + 2000 + 1000 + 500) * kMicrosecond);
}

TEST(Table, IsReadHoweverItWasSaved) {
  const std::vector<std::string> expected = dump(load_rows(kSimple));
  for (const char* text :
       {"\xef\xbb\xbfMy "
        "job;;\r\nInflight;1;\r\n;;\r\nRanks;4;\r\nRanks;Operation;Time;Size;Type\r\n"
        "ALL;Compute;2,5 ms;;\r\n0-3; All-Reduce ;;67.108.864;BF16\r\n",
        "inflight\t1\n# a \"note\nranks\t4\nMy step\n\toperation\tranks\ttime (ms)\tsize "
        "[MiB]\ttype\n"
        "\tcompute\t0..3\t2,5\n\n\tallreduce\t0 1 2 3\t\t64\tbf16",
        "\"inflight\",\"1\"\nranks,4\nranks,operation,time,size,type,note\n"
        "\"0, 1, 2, "
        "3\",compute,\"2,5ms\",,,\"two\nlines\"\nall,all_reduce,,\"67,108,864\",bf16\n"}) {
    EXPECT_EQ(dump(load(text)), expected) << text;
  }
}

TEST(Table, NamesWhatIsAmbiguous) {
  const std::string head = "ranks,operation,size\n";
  EXPECT_THAT(refusal(head + "all,all_gather,\"1,234\""), Mentions("line 4", "thousands"));
  EXPECT_THAT(refusal(head + "all,all_gather,1,234"), Mentions("no heading", "comma"));
  EXPECT_THAT(refusal(head + "all,all_gather,6.71E+07"), Mentions("rounded"));
  EXPECT_THAT(refusal(head + "#REF!,all_gather,8"), Mentions("spreadsheet's error"));
  EXPECT_THAT(refusal("note," + head + "#1,all,all_gather,8"), Mentions("note or"));
  EXPECT_THAT(refusal(head + "03-Jan,all_gather,8"), Mentions("date"));
  EXPECT_THAT(refusal(head + "\"2,1\",all_gather,8"), Mentions("two ranks or one number"));
  EXPECT_THAT(message_of<InputError>(
                  [] { load("inflight;1\nranks;2\nranks;operation;size\nall;all_gather;1.024"); }),
              Mentions("thousands"));
}

TEST(Table, NamesWhatIsWrong) {
  EXPECT_THAT(message_of<InputError>([] { load("inflight,2\nanything"); }),
              Mentions("version '2'", "newer"));
  EXPECT_THAT(message_of<InputError>([] { load(kSimple); }), Mentions("inflight,1"));
  const std::string head = "ranks,operation,size,time,peer,after,group\n";
  EXPECT_THAT(refusal("rank per host,2\n" + head), Mentions("line 3", "ranks_per_host"));
  EXPECT_THAT(refusal(head + "all,compute,,2"), Mentions("no unit"));
  EXPECT_THAT(refusal(head + "all,all_reduce,8,2ms"), Mentions("takes no time"));
  EXPECT_THAT(refusal(head + "0,all_reduce,8"), Mentions("one rank"));
  EXPECT_THAT(refusal(head + "all,all_reduce,8,,,typo"), Mentions("line 4", "'typo'"));
  EXPECT_THAT(refusal(head + "0,reduce,8,,,,all\n1..3,reduce,16,,,,all"),
              Mentions("line 5", "size", "line 4"));
  EXPECT_THAT(refusal(head + "0,send,8,,1\n1,receive,9,,0"), Mentions("size", "line 4"));
  EXPECT_THAT(refusal<StallError>(head + "0,send,8,,next"), Mentions("line 4", "never received"));
  EXPECT_THAT(refusal<StallError>(head + "0..2,barrier,,,,,all"), Mentions("rank 3"));
}

TEST(Table, TakesItsRanksAndTypeFromTheOptions) {
  TraceOptions options;
  options.mirror = 6;
  options.type = DataType::Fp16;
  const Trace trace = load("inflight,1\nranks,operation,size\nall,all_reduce,8\n", options);
  EXPECT_EQ(trace.workload.programs.size(), 6U);
  EXPECT_EQ(trace.workload.collectives.at(0).type, DataType::Fp16);
}

TEST(TableWriter, RandomWorkloadsReadBackAndStayText) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Trace trace = random_trace(seed);
    const std::string text = written(trace);
    ASSERT_EQ(dump(load(text)), dump(trace)) << "seed " << seed << "\n" << text;
    for (const std::string& cell : split(text, ",;\n\""))
      ASSERT_NE(cell.find_first_of("=+-@"), 0U) << text;
  }
}

TEST(TableWriter, RanksThatRunOneProgramShareRows) {
  const auto lines = [](int ranks) {
    const std::string text = written(load(fmt::format("inflight,1\nranks,{}\n{}", ranks, kSimple)));
    return std::count(text.begin(), text.end(), '\n');
  };
  EXPECT_EQ(lines(1024), lines(2));
}

TEST(TableWriter, DoesNotHideCollectivesInDifferentOrders) {
  Trace trace = load_rows("ranks,operation,size\nall,all_gather,8\nall,all_gather,16\n");
  std::swap(trace.workload.programs[1][0].index, trace.workload.programs[1][1].index);
  EXPECT_THAT(message_of<StallError>([&] { written(trace); }), Mentions("different orders"));
}

TEST(TableWriter, CapturesReadBack) {
  SKIP_WITHOUT_CAPTURES();
  for (const char* set : {"kineto/dlrm_8xV100", "kineto/megatron_tp8_8xA100"}) {
    const Trace trace = load_trace(capture_path(set));
    EXPECT_EQ(trace.workload.programs.size(), 8U);
    EXPECT_TRUE(dump(load(written(trace))) == dump(trace)) << set;
  }
}

}  // namespace
}  // namespace inflight::testing
