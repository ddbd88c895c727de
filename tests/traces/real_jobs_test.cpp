// Real jobs of four ranks, each captured in five formats, against what their script does.

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/support/checks.h"

#include "models/base/line_reader.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Texts = std::vector<std::string>;
using ::testing::ElementsAre;

constexpr int kRanks = 4;

std::filesystem::path kept(const std::string& relative) {
  return source_path("tests/data/pytorch_2.11/" + relative);
}

Texts& operator+=(Texts& texts, const Texts& more) {
  texts.insert(texts.end(), more.begin(), more.end());
  return texts;
}

Texts repeated(int times, const Texts& texts) {
  Texts all;
  for (int time = 0; time < times; ++time) all += texts;
  return all;
}

std::string sends(int peer, Bytes bytes) { return fmt::format("send {} to {}", bytes, peer); }
std::string gets(int peer, Bytes bytes) { return fmt::format("receive {} from {}", bytes, peer); }

/// What a format records beyond a call's kind, type and size.
struct Detail {
  bool has_roots = true;
  bool has_splits = true;  ///< Otherwise only what each rank sends and receives in all.
};

/// An all-to-all as `rank` sees it. `part(from, to)` is in bytes.
template <class Part>
std::string exchange(std::string_view type, int rank, Detail detail, const Part& part) {
  std::vector<Bytes> out;
  std::vector<Bytes> in;
  for (int other = 0; other < kRanks; ++other) {
    out.push_back(part(rank, other));
    in.push_back(part(other, rank));
  }
  if (!detail.has_splits) {
    out = {std::accumulate(out.begin(), out.end(), Bytes{0})};
    in = {std::accumulate(in.begin(), in.end(), Bytes{0})};
  }
  return fmt::format("all_to_all {} out {} in {}", type, fmt::join(out, ","), fmt::join(in, ","));
}

std::string rooted(const std::string& call, int root, Detail detail) {
  return detail.has_roots ? fmt::format("{} root {}", call, root) : call;
}

Texts calls_of(const Workload& workload, int rank, Detail detail) {
  Texts calls;
  for (const Operation& operation : workload.programs.at(rank)) {
    if (!operation.communicates()) continue;
    if (operation.kind != Operation::Kind::Collective) {
      const Message& message = workload.messages[operation.index];
      calls.push_back(message.from == rank ? sends(message.to, message.bytes)
                                           : gets(message.from, message.bytes));
      continue;
    }
    const Collective& call = workload.collectives[operation.index];
    EXPECT_THAT(workload.groups[call.group].ranks, ElementsAre(0, 1, 2, 3));
    std::string text = fmt::format("{} {} {}", name_of(call.kind), name_of(call.type), call.bytes);
    if (call.kind == CollectiveKind::AllToAll) {
      text = exchange(name_of(call.type), rank, detail, [&](int from, int to) {
        return call.parts.empty() ? call.bytes / kRanks : call.parts[from][to];
      });
    } else if (call.kind == CollectiveKind::Broadcast || call.kind == CollectiveKind::Reduce) {
      text = rooted(text, call.root, detail);
    }
    calls.push_back(text);
  }
  return calls;
}

/// Four micro-batches of 8 x 256 floats through four stages, one forward and one backward in turn.
Texts pipeline_step(int rank) {
  constexpr int kBatches = 4;
  const auto with = [](auto call, int peer) {
    return peer >= 0 && peer < kRanks ? Texts{call(peer, 8192)} : Texts{};
  };
  const int warm_up = kRanks - rank;
  Texts calls;
  for (int batch = 0; batch < warm_up; ++batch) {
    calls += with(gets, rank - 1);
    calls += with(sends, rank + 1);
  }
  for (int batch = 0; batch < kBatches; ++batch) {
    calls += with(gets, rank + 1);
    calls += with(sends, rank - 1);
    if (warm_up + batch >= kBatches) continue;
    calls += with(gets, rank - 1);
    calls += with(sends, rank + 1);
  }
  return calls;
}

Texts step_of(const std::string& job, int rank, Detail detail) {
  if (job == "ddp") return Texts(4, "all_reduce fp32 1048576");
  if (job == "pipeline") return pipeline_step(rank);
  if (job == "fsdp2") {
    Texts calls(4, "all_gather bf16 262144");
    return calls += Texts(2, "reduce_scatter fp32 2097152");
  }
  if (job == "experts") {
    const auto tokens = [](int from, int to) { return (from * 5 + to * 3) % 7 * 8 * 256 * 2; };
    return {exchange("bf16", rank, detail, tokens),
            exchange("bf16", rank, detail, [&](int from, int to) { return tokens(to, from); })};
  }
  return {rooted("broadcast fp32 4000", 2, detail),
          rooted("reduce fp32 8000", 1, detail),
          "all_reduce int64 24000",
          "all_reduce bf16 8000",
          "all_gather fp32 20000",
          fmt::format("all_gather {} 6000", name_of(DataType::Fp8E4m3)),
          exchange("fp32", rank, detail, [](int, int to) { return to == 3 ? 28000 : 0; }),
          exchange("fp32", rank, detail, [](int from, int) { return from == 0 ? 32000 : 0; }),
          exchange("fp32", rank, detail, [](int, int) { return 36000; }),
          "all_reduce fp32 84000",
          "reduce_scatter fp32 400000",
          sends((rank + 1) % kRanks, 56000),
          gets((rank + kRanks - 1) % kRanks, 56000),
          "all_reduce fp32 4"};
}

/// DDP first checks and broadcasts the model, and has one bucket until it has seen a step. The
/// pipeline's stages first greet each other and pass on their shapes.
Texts whole_job(const std::string& job, int rank, Detail detail) {
  const Texts step = step_of(job, rank, detail);
  Texts calls;
  if (job == "ddp") {
    calls = {"all_gather int64 8",
             rooted("broadcast int64 128", 0, detail),
             rooted("broadcast fp32 4194304", 0, detail),
             "all_reduce fp32 4194304",
             rooted("broadcast int32 20", 0, detail),
             rooted("broadcast int32 16", 0, detail)};
    return calls += repeated(3, step);
  }
  if (job == "pipeline") {
    const bool has_previous = rank > 0;
    const bool has_next = rank + 1 < kRanks;
    if (has_previous) calls += {gets(rank - 1, 4)};
    if (has_next) calls += {sends(rank + 1, 4)};
    if (has_previous) calls += {sends(rank - 1, 4)};
    if (has_next) calls += {gets(rank + 1, 4)};
    if (has_previous) calls += {gets(rank - 1, 8), gets(rank - 1, 105)};
    if (has_next) calls += {sends(rank + 1, 8), sends(rank + 1, 105)};
  }
  return calls += repeated(4, step);
}

/// Returns how many captures it found.
int check_jobs(const std::filesystem::path& root) {
  int found = 0;
  for (const std::string job : {"ddp", "fsdp2", "pipeline", "experts", "assorted"}) {
    for (const std::string format :
         {"kineto", "pytorch_et", "nccl_log", "flight_recorder", "flight_recorder_pickle"}) {
      if (!std::filesystem::exists(root / job / format)) continue;
      SCOPED_TRACE(root / job / format);
      ++found;
      const Trace trace = load_trace(root / job / format);
      check_workload(trace.workload);
      EXPECT_EQ(trace.summary.world_size, kRanks);
      EXPECT_LE(trace.summary.ranks_per_host, 1);
      const bool is_dump = starts_with(format, "flight_recorder");
      const Detail detail{!is_dump, !is_dump || job != "experts"};
      for (int rank = 0; rank < kRanks; ++rank) {
        Texts expected = is_dump || format == "nccl_log" ? whole_job(job, rank, detail)
                                                         : repeated(2, step_of(job, rank, detail));
        // The barrier that closes the job.
        if (format == "nccl_log") expected.emplace_back("all_reduce fp32 4");
        EXPECT_EQ(calls_of(trace.workload, rank, detail), expected) << "rank " << rank;
      }
    }
  }
  return found;
}

TEST(RealJobs, EachFormatGivesTheCallsOfTheScriptInOrder) { EXPECT_GE(check_jobs(kept("")), 12); }

TEST(Captures, EachFormatOfEachRealJobGivesTheCallsOfTheScriptInOrder) {
  SKIP_WITHOUT_CAPTURES();
  EXPECT_EQ(check_jobs(capture_path("pytorch_2.11")), 25);
}

/// For each of a rank's calls, how many launches come before it.
std::vector<int> launches_of(const Program& program) {
  std::vector<int> depths(program.size());
  std::vector<int> launches;
  for (std::size_t index = 0; index < program.size(); ++index) {
    for (const int earlier : program[index].after)
      depths[index] = std::max(depths[index], depths[earlier] + program[earlier].communicates());
    if (program[index].communicates()) launches.push_back(depths[index]);
  }
  return launches;
}

TEST(RealJobs, APipelinesLogAndDumpGroupItsMessagesAlike) {
  const Trace log = load_trace(kept("pipeline/nccl_log"));
  const Trace dump = load_trace(kept("pipeline/flight_recorder"));
  for (int rank = 0; rank < kRanks; ++rank) {
    std::vector<int> logged = launches_of(log.workload.programs[rank]);
    logged.pop_back();
    EXPECT_EQ(logged, launches_of(dump.workload.programs[rank]));
  }
  // Its first opCounts in the log.
  std::vector<int> second = launches_of(log.workload.programs[1]);
  second.resize(17);
  EXPECT_THAT(second, ElementsAre(0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 11, 11));
  EXPECT_EQ(assumed(log.summary, "deadlock") + assumed(log.summary, "grouped"), 0);
  EXPECT_EQ(assumed(dump.summary, "deadlock"), 0);
}

std::vector<Texts> lines_of_logs(const std::string& job) {
  std::vector<Texts> logs;
  for (int rank = 0; rank < kRanks; ++rank) {
    InputFile file(kept(fmt::format("{}/nccl_log/rank{}.log.gz", job, rank)));
    LineReader lines(file);
    logs.emplace_back();
    while (const auto line = lines.next()) logs.back().emplace_back(*line);
  }
  return logs;
}

/// Replaces what stands between `before` and `after`.
void overwrite(std::vector<Texts>& logs, const std::string& before, const std::string& after,
               const std::string& with) {
  for (Texts& log : logs) {
    for (std::string& line : log) {
      if (!contains(line, before)) continue;
      const std::size_t start = line.find(before) + before.size();
      line.replace(start, line.find(after, start) - start, with);
    }
  }
}

enum class Layout { Apart, EndToEnd, Interleaved };

Trace load_laid_out(const std::vector<Texts>& logs, Layout layout) {
  std::map<std::string, std::string> files;
  std::multimap<std::size_t, std::pair<int, std::string>> lines;
  for (int rank = kRanks - 1; rank >= 0; --rank) {
    for (std::size_t line = 0; line < logs[rank].size(); ++line)
      lines.insert({layout == Layout::Interleaved ? line : 0, {rank, logs[rank][line]}});
  }
  for (const auto& [key, line] : lines)
    files[fmt::format("{}.log", layout == Layout::Apart ? line.first : 0)] += line.second + "\n";
  const ScratchFolder folder;
  for (const auto& [name, text] : files) folder.write(name, text);
  Trace trace = load_trace(folder.path());
  check_workload(trace.workload);
  return trace;
}

TEST(RealJobs, ProcessesThatShareAHostNameADeviceAndAPidAreToldApart) {
  const Trace whole = load_trace(kept("assorted/nccl_log"));
  std::vector<Texts> logs = lines_of_logs("assorted");
  const auto expect_same = [&](Layout layout) {
    const Trace trace = load_laid_out(logs, layout);
    EXPECT_THAT(trace.summary.hosts, ElementsAre(0, 1, 2, 3));
    for (int rank = 0; rank < kRanks; ++rank)
      EXPECT_EQ(calls_of(trace.workload, rank, {}), calls_of(whole.workload, rank, {}));
  };
  expect_same(Layout::Interleaved);
  overwrite(logs, "vm:", " [", "1:1");
  for (const Layout layout : {Layout::Apart, Layout::EndToEnd, Layout::Interleaved})
    expect_same(layout);
  overwrite(logs, " comm 0x", " ", "a0");
  expect_same(Layout::Apart);
  expect_same(Layout::EndToEnd);
  EXPECT_THAT(message_of<InputError>([&] { load_laid_out(logs, Layout::Interleaved); }),
              Mentions("cannot be told apart", "NCCL_DEBUG_FILE"));
  const std::vector<Texts> unlabelled = logs;
  for (const char* label : {"{}: ", "[1,{}]<stdout>:", "worker-{}  | ", "[pod/job-{}/main] "}) {
    logs = unlabelled;
    for (int rank = 0; rank < kRanks; ++rank) {
      for (std::string& line : logs[rank]) line.insert(0, fmt::format(fmt::runtime(label), rank));
    }
    expect_same(Layout::Interleaved);
  }
}

TEST(RealJobs, OrderAndAllToAllsSurviveAnOpCountThatStaysZero) {
  for (const std::string job : {"pipeline", "experts"}) {
    std::vector<Texts> logs = lines_of_logs(job);
    const Trace counted = load_laid_out(logs, Layout::Apart);
    overwrite(logs, "opCount ", " ", "0");
    const Trace trace = load_laid_out(logs, Layout::Apart);
    for (int rank = 0; rank < kRanks; ++rank) {
      const Texts calls = calls_of(trace.workload, rank, {});
      EXPECT_EQ(calls, calls_of(counted.workload, rank, {}));
      // A stage cannot pass on what it has not yet received.
      const std::vector<int> launches = launches_of(trace.workload.programs[rank]);
      for (std::size_t call = 1; call < calls.size(); ++call) {
        if (starts_with(calls[call - 1], "receive 8192") && starts_with(calls[call], "send")) {
          EXPECT_GT(launches[call], launches[call - 1]) << rank << " " << call;
        }
      }
    }
  }
}

TEST(RealJobs, OneLogsAllToAllsCanBeMirrored) {
  const Trace trace = load_trace(kept("experts/nccl_log/rank0.log.gz"), {kRanks, {}});
  ASSERT_EQ(trace.workload.collectives.size(), 9U);
  EXPECT_THAT(trace.workload.collectives[0].parts.at(0), ElementsAre(0, 12288, 24576, 8192));
}

TEST(RealJobs, EachFormatSaysThatItLacksACudaGraphsReplays) {
  const auto refusal = [](const char* format) {
    return message_of<InputError>([&] { load_trace(kept("cuda_graph") / format); });
  };
  EXPECT_THAT(refusal("nccl_log"), Mentions("from 1 to 5", "3 launches", "CUDA graph", "--calls"));
  EXPECT_THAT(refusal("pytorch_et"), Mentions("CUDA graph"));
  TraceOptions options;
  options.calls = Range{1, kNever};
  EXPECT_EQ(assumed(load_trace(kept("cuda_graph/nccl_log"), options).summary, "CUDA graph"), 4);
  // The dump ends before the graph's capture, so nothing in it shows one.
  const Trace dump = load_trace(kept("cuda_graph/flight_recorder"));
  EXPECT_THAT(calls_of(dump.workload, 0, {}), ElementsAre("all_reduce fp32 262144"));
  EXPECT_EQ(assumed(dump.summary, "CUDA graph"), 4);
}

}  // namespace
}  // namespace inflight::testing
