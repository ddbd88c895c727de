#include <map>
#include <sstream>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using Totals = std::map<std::string, std::int64_t>;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// From "all_reduce=3,all_to_all=5", with our names.
Totals totals_of(const std::string& cell) {
  const std::map<std::string, std::string> ours{{"all_to_all", "alltoall"},
                                                {"all_to_allv", "alltoall"},
                                                {"allreduce", "all_reduce"},
                                                {"_all_gather_base", "all_gather"},
                                                {"_reduce_scatter_base", "reduce_scatter"}};
  Totals totals;
  for (const std::string& item : split(cell, ',')) {
    const std::vector<std::string> pair = split(item, '=');
    totals[ours.count(pair[0]) > 0 ? ours.at(pair[0]) : pair[0]] += std::stoll(pair.at(1));
  }
  return totals;
}

double milliseconds(Time time) { return static_cast<double>(time) / kMillisecond; }

double step(const Workload& workload, int slowdown) {
  return milliseconds(evaluate(
      workload, [&](const Collective& collective) { return slowdown * as_captured(collective); }));
}

TEST(Captures, AgreeWithTheManifest) {
  SKIP_WITHOUT_CAPTURES();
  int files = 0;
  for (const std::string& line : split(read_file(capture_path("MANIFEST.tsv")), '\n')) {
    const bool is_kineto = line.rfind("kineto/", 0) == 0;
    if (!is_kineto && line.rfind("pytorch_et/", 0) != 0) continue;
    const std::vector<std::string> row = split(line, '\t');
    SCOPED_TRACE(row[0]);
    ++files;
    const std::string path = capture_path(row[0]);
    if (row.at(9) == "-") {
      EXPECT_THAT(message_of<InputError>([&] { summarize_trace(path); }),
                  Mentions("record_shapes=True"));
      continue;
    }
    const TraceSummary summary = summarize_trace(path);
    Totals counts;
    Totals bytes;
    for (const auto& [name, total] : summary.ranks.at(0).collectives) {
      counts[name] = total.count;
      bytes[name] = total.bytes;
    }
    EXPECT_EQ(counts, totals_of(row[8]));
    EXPECT_EQ(bytes, totals_of(row[9]));
    EXPECT_EQ(summary.format, is_kineto ? "kineto" : "pytorch_et");
    if (!is_kineto) continue;
    EXPECT_EQ(summary.gpu, row.at(12));
    EXPECT_EQ(summary.ranks[0].steps.size(), row[10] == "-" ? 0 : split(row[10], '|').size());
    if (row[6] == "?") continue;
    EXPECT_EQ(std::to_string(summary.ranks[0].rank), row[6]);
    EXPECT_EQ(std::to_string(summary.world_size), row[7]);
  }
  EXPECT_GE(files, 41);
}

TEST(Captures, EachSingleRankReplaysOrNamesTheCause) {
  SKIP_WITHOUT_CAPTURES();
  const auto load = [](const std::string& name, int ranks) {
    return load_trace(capture_path("kineto/single_rank/" + name + ".json.gz"), {ranks, {}});
  };
  // The numbers of NCCL kernels that the manifest joins to a call.
  for (const auto& [name, ranks, collectives] : {std::tuple{"hta_16xA100_rank0", 16, 75U},
                                                 {"hta_2xV100_rank1", 2, 60U},
                                                 {"hta_ddp_2xA100_rank0", 2, 21U},
                                                 {"tracelens_8xB200_rank0", 8, 1U}}) {
    const Trace trace = load(name, ranks);
    check_workload(trace.workload);
    EXPECT_EQ(trace.workload.collectives.size(), collectives) << name;
    EXPECT_EQ(trace.summary.ranks_per_host, std::min(ranks, 8)) << name;
  }
  const Trace host_only = load("hta_no_distributedInfo", 8);
  check_workload(host_only.workload);
  EXPECT_EQ(host_only.workload.collectives.size(), 6U);
  EXPECT_FALSE(host_only.summary.has_times);
  EXPECT_THAT(message_of<InputError>([&] { load("hta_world1", 8); }), Mentions("one rank"));
}

TEST(Captures, AJobsProfileAndExecutionTraceGiveTheSameCollectives) {
  SKIP_WITHOUT_CAPTURES();
  const auto calls_of = [](const Workload& workload) {
    check_workload(workload);
    std::vector<std::tuple<CollectiveKind, DataType, Bytes, std::vector<int>>> calls;
    for (const Program& program : workload.programs) {
      for (const Operation& operation : program) {
        if (operation.kind != Operation::Kind::Collective) continue;
        const Collective& each = workload.collectives[operation.index];
        calls.emplace_back(each.kind, each.type, each.bytes, workload.groups[each.group].ranks);
      }
    }
    return calls;
  };
  for (const auto& [job, collectives] :
       {std::pair<std::string, unsigned>{"dlrm_8xV100", 8}, {"megatron_tp8_8xA100", 84}}) {
    const Trace profile = load_trace(capture_path("kineto/" + job));
    const auto calls = calls_of(load_trace(capture_path("pytorch_et/" + job)).workload);
    EXPECT_EQ(calls.size(), 8 * collectives);
    EXPECT_EQ(calls, calls_of(profile.workload)) << job;
    EXPECT_EQ(profile.summary.ranks_per_host, 8);
  }
  EXPECT_EQ(calls_of(load_trace(capture_path("pytorch_et/ddp_2gpu")).workload).size(), 2 * 7U);
}

TEST(Captures, AStepReproducesItsSpan) {
  SKIP_WITHOUT_CAPTURES();
  TraceOptions options{2, {}};
  options.steps = Range{5, 5};
  const Workload workload =
      load_trace(capture_path("kineto/single_rank/hta_ddp_2xA100_rank0.json.gz"), options).workload;
  check_workload(workload);
  EXPECT_EQ(workload.collectives.size(), 7U);
  // The file's ProfilerStep#5 lasts this long, and the GPU lags by less than 0.1 ms at either end.
  EXPECT_NEAR(step(workload, 1), 219.727, 0.1);
}

TEST(Captures, MegatronReproducesItsSpan) {
  SKIP_WITHOUT_CAPTURES();
  const Workload workload = load_trace(capture_path("kineto/megatron_tp8_8xA100")).workload;
  check_workload(workload);
  ASSERT_EQ(workload.collectives.size(), 84U);
  Time transfer = 0;
  for (const Collective& collective : workload.collectives) transfer += as_captured(collective);
  EXPECT_NEAR(milliseconds(transfer), 50.1, 0.05);
  // From the first start of a rank's step to the last end. The ranks share a host, and so a clock.
  EXPECT_NEAR(step(workload, 1), 633.716, 0.05);

  // Rank 0's host launches until the very end and hardly ever waits, so a network twice as
  // slow hides behind it. Once the GPUs are the bottleneck, every collective adds its whole time.
  EXPECT_LT(step(workload, 2) - step(workload, 1), 2);
  EXPECT_NEAR(step(workload, 41) - step(workload, 40), milliseconds(transfer), 0.05);
}

TEST(Captures, DlrmReproducesItsSpan) {
  SKIP_WITHOUT_CAPTURES();
  const Workload workload = load_trace(capture_path("kineto/dlrm_8xV100")).workload;
  check_workload(workload);
  EXPECT_EQ(workload.collectives.size(), 8U);
  // From the first start of a rank's step to the last end. The ranks share a host, and so a clock.
  EXPECT_NEAR(step(workload, 1), 20.823, 0.05);
}

TEST(Captures, AMirroredRankReproducesItsSpanAndShedsItsWaiting) {
  SKIP_WITHOUT_CAPTURES();
  // From the first step, launch or GPU work in each file to the end of the last. The older file
  // rounds to microseconds, which makes some work overlap what it follows.
  for (const auto& [file, span] :
       {std::pair("kineto/single_rank/hta_ddp_2xA100_rank0.json.gz", 667.226),
        {"kineto/single_rank/hta_2xV100_rank1.json.gz", 745.277},
        {"kineto/single_rank/tracelens_8xB200_rank0.json.gz", 84.487}}) {
    const Trace trace = load_trace(capture_path(file), {2, {}});
    check_workload(trace.workload);
    EXPECT_NEAR(step(trace.workload, 1), span, contains(file, "V100") ? 0.12 : 0.1) << file;
  }
  // This rank's host is blocked for 4767 us in a stream synchronization and 865 us in a copy.
  const Workload dlrm =
      load_trace(capture_path("kineto/dlrm_8xV100/worker3_step_12.1694128201557.pt.trace.json.gz"),
                 {8, {}})
          .workload;
  EXPECT_NEAR(step(dlrm, 1) - step(dlrm, 0), 4.767 + 0.865, 0.05);
}

}  // namespace
}  // namespace inflight::testing
