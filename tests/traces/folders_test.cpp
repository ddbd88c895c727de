// Which of a folder's files are the trace, and whose they are.

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/recorder.h"
#include "traces/formats/trace_files.h"

namespace inflight::testing {
namespace {

/// Rank r computes for 100 (r + 1) microseconds.
std::string capture_of(int rank, int world = 2) {
  Recorder gpu(rank, world);
  gpu.compute(100 * (rank + 1));
  gpu.call(10);
  return gpu.text();
}

void write_below(const ScratchFolder& folder, const std::string& name, const std::string& text) {
  std::filesystem::create_directories((folder.path() / name).parent_path());
  folder.write(name, text);
}

TEST(Folders, EachRankMayHaveOneOfItsOwn) {
  for (const bool records_rank : {true, false}) {
    for (const std::string pattern :
         {"rank{}/trace.json", "run_7/attempt_0/{}/trace_10.json", "node{}/profile/trace.json"}) {
      const ScratchFolder folder;
      folder.write("config.json", R"({"layers": 2})");
      for (const int rank : {0, 1}) {
        const std::string text = capture_of(rank);
        write_below(folder, replaced(pattern, "{}", std::to_string(rank)),
                    records_rank ? text : replaced(text, "distributedInfo", "other"));
      }
      const TraceSummary summary = load_trace(folder.path()).summary;
      ASSERT_EQ(summary.ranks.size(), 2U) << pattern;
      EXPECT_EQ(summary.ranks[1].span - summary.ranks[0].span, 100 * kMicrosecond);
      EXPECT_THAT(files_of_trace(folder.path()), ::testing::Contains(summary.ranks[1].file));
    }
  }
}

TEST(Folders, AJobsOutputWithoutCallsHidesNoTrace) {
  const std::string output = "node0:7:7 [0] NCCL INFO cudaDriverVersion 12040\n";
  const ScratchFolder folder;
  folder.write("slurm.out", output);
  for (const int rank : {0, 1}) {
    write_below(folder, fmt::format("{}/trace.json", rank), capture_of(rank));
    write_below(folder, fmt::format("{}/stdout.log", rank), output);
  }
  const TraceSummary summary = load_trace(folder.path()).summary;
  EXPECT_EQ(summary.format, "kineto");
  EXPECT_EQ(summary.ranks.size(), 2U);
}

TEST(Folders, SubfoldersAreLeftAloneBesideATrace) {
  const ScratchFolder folder;
  for (const int rank : {0, 1}) folder.write(fmt::format("rank{}.json", rank), capture_of(rank));
  write_below(folder, "older/rank0.json", capture_of(0));
  EXPECT_EQ(files_of_trace(folder.path()).size(), 2U);
  EXPECT_EQ(load_trace(folder.path()).summary.ranks.size(), 2U);
}

TEST(Folders, TwoCapturesInSubfoldersAreNotMixed) {
  const ScratchFolder folder;
  for (const int iteration : {10, 20}) {
    for (const int rank : {0, 1})
      write_below(folder, fmt::format("iteration_{}/rank{}.json", iteration, rank),
                  capture_of(rank));
  }
  EXPECT_THAT(message_of<InputError>([&] { load_trace(folder.path()); }),
              Mentions("iteration_10", "iteration_20", "subfolder of one capture"));
}

TEST(Folders, OfSeveralFormatsSideBySideTheOneWithTimesIsRead) {
  EXPECT_EQ(summarize_trace(source_path("traces/samples/cpu_ddp")).format, "kineto");
  const ScratchFolder folder;
  for (const char* name : {"execution_trace", "flight_recorder"})
    std::filesystem::copy(source_path("traces/samples/cpu_ddp") / name, folder.path() / name);
  std::filesystem::create_directory(folder.path() / "profiler");
  for (const char* name : {"rank0.json.gz", "rank1.json.gz"})
    std::filesystem::copy(source_path("traces/samples/cpu_ddp") / name, folder.path() / "profiler");
  EXPECT_TRUE(summarize_trace(folder.path()).has_times);
}

TEST(Hosts, ContainersOfOneNameAreToldApartByTheirGpus) {
  const ScratchFolder folder;
  for (int rank = 0; rank < 4; ++rank) {
    const std::string text =
        replaced(capture_of(rank, 4), R"("pid": 0)", fmt::format(R"("pid": {})", rank % 2));
    folder.write(fmt::format("rank{}.json", rank),
                 R"({"host_name": "localhost", "deviceProperties": [{}, {}], )" + text.substr(1));
  }
  EXPECT_EQ(summarize_trace(folder.path()).ranks_per_host, 2);
}

}  // namespace
}  // namespace inflight::testing
