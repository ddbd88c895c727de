// What a sweep or a search leaves: its CSV, and its finished points when it does not end.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Columns = std::map<std::string, std::vector<std::string>>;

/// Of CSV without quotes.
Columns columns_of(const std::string& csv) {
  const std::vector<std::string> lines = split(csv, "\n");
  const std::vector<std::string> headings = split(lines.at(0), ",");
  Columns columns;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    std::istringstream cells(lines[line] + ",");
    for (const std::string& heading : headings)
      std::getline(cells, columns[heading].emplace_back(), ',');
  }
  return columns;
}

TEST(PointsCsv, HasEmptyCellsAndANumberForEachSetting) {
  const Finished run = run_inflight(
      "sweep --csv --vary link.length=1m,2m --vary s=64K --vary link.rate=200Gb/s --vary "
      "pcie.latency=1us --vary switch.shared_alpha=0.125 --vary switch.clock=2GHz -- perftest "
      "write_bw -n 10");
  EXPECT_THAT(run.out, ::testing::StartsWith("link.length,s,link.rate,"));
  Columns columns = columns_of(run.out);
  for (const char* empty : {"ci95_ns", "remark", "error"})
    EXPECT_THAT(columns[empty], ElementsAre("", "")) << empty;
  EXPECT_THAT(columns["link.length"], ElementsAre("1m", "2m"));
  EXPECT_THAT(columns["link.length_m"], ElementsAre("1", "2"));
  for (const auto& [heading, number] : {std::pair("s_bytes", "65536"),
                                        {"link.rate_Gbps", "200"},
                                        {"pcie.latency_ns", "1000"},
                                        {"switch.shared_alpha_value", "0.125"},
                                        {"switch.clock_MHz", "2000"}})
    EXPECT_THAT(columns[heading], ElementsAre(number, number)) << heading;
}

TEST(PointsCsv, OfASearchHasThemToo) {
  const ScratchFolder folder;
  simulate(
      fmt::format("size --minimize switch.vl_buffer=8KiB,64KiB --out {} -- perftest write_bw -n 10",
                  folder.path().string()));
  Columns columns = columns_of(read_file(folder.path() / "points.csv"));
  EXPECT_THAT(columns["switch.vl_buffer_bytes"],
              ElementsAre("8192", "65536", "131072", "1073741824"));
  EXPECT_THAT(columns["miss"], ElementsAre("too slow", "", "", ""));
}

TEST(OutFolder, AnInputIsNotOverwrittenAndAFailedSweepKeepsTheEarlierResult) {
  const ScratchFolder folder;
  const std::string sweep = "sweep --out " + folder.path().string() + " --vary ";
  const std::string table = "inflight,1\nranks,2\nranks,operation,size\nall,all_reduce,1KiB\n";
  const std::string input = folder.write("points.csv", table);
  EXPECT_THAT(run_inflight(sweep + "trace=" + input + " -- run").err, HasSubstr("would overwrite"));
  EXPECT_EQ(read_file(input), table);
  fs::remove(input);

  simulate(sweep + "switch.vl_buffer=64KiB -- perftest write_lat -n 2");
  const std::string earlier = read_file(folder.path() / "result.json");
  EXPECT_EQ(run_inflight(sweep + "switch.vl_buffer=1B -- perftest write_lat -n 2").code, 2);
  EXPECT_THAT(read_file(folder.path() / "result.json"), HasSubstr("out of range"));
  EXPECT_EQ(read_file(folder.path() / "previous/1/result.json"), earlier);
}

/// Runs `command` with one core, and interrupts it once it has saved `runs` runs.
Finished interrupted(const std::string& command, const fs::path& out, int runs) {
  // A shell's background job ignores SIGINT, and SIGTERM is handled alike.
  const std::string script = R"sh(out=$1 runs=$2; shift 2; "$@" &
    while kill -0 $! && [ "$(ls "$out/points" | wc -l)" -lt "$runs" ]; do sleep 0.01; done
    kill $!; wait $!)sh";
  std::vector<std::string> words{
      "sh", "-c", script, "sh", out, std::to_string(runs), built_path("bin/inflight")};
  for (const std::string& word : split(command, " ")) {
    if (word == "--") words.insert(words.end(), {"--cores", "1", "--out", out});
    words.push_back(word);
  }
  return run_process(words);
}

TEST(Interrupted, ASweepPrintsAndSavesItsFinishedPoints) {
  const ScratchFolder folder;
  const Finished run =
      interrupted("sweep --vary b=1K,2K,512G -- collective all_reduce", folder.path(), 2);
  EXPECT_NE(run.code, 0);
  EXPECT_THAT(run.out, Mentions("PARTIAL", " 1K ", " 2K "));
  const Result partial(read_file(folder.path() / "partial.json"));
  EXPECT_EQ(partial.text("/partial/reason"), "interrupt");
  EXPECT_EQ(partial["/points/1/time_ns"],
            simulate("collective all_reduce -b 2K")["/rows/0/time_ns"]);
  EXPECT_THAT(columns_of(read_file(folder.path() / "points.partial.csv"))["b"],
              ElementsAre("1K", "2K"));
  EXPECT_FALSE(fs::exists(folder.path() / "result.json"));

  const Result resumed = simulate(fmt::format(
      "sweep --vary b=1K,2K --out {} -- collective all_reduce", folder.path().string()));
  EXPECT_EQ(resumed["/host/runs_reused"], 2);
  for (const char* stale : {"partial.json", "points.partial.csv"})
    EXPECT_FALSE(fs::exists(folder.path() / stale)) << stale;
}

TEST(Interrupted, ASensitivityKeepsTheAnswerAndIsNotTakenForFinished) {
  const ScratchFolder folder;
  const std::string size = "size --minimize switch.vl_buffer=8KiB,64KiB";
  const std::string command = " -- perftest write_bw -n 200";
  const Result whole = simulate(size + command);
  const Finished run = interrupted(size + " --sensitivity" + command, folder.path(),
                                   static_cast<int>(whole["/host/runs_simulated"]) + 1);
  EXPECT_THAT(run.out, Mentions(whole.text("/answer"), "its sensitivity is not"));
  EXPECT_EQ(Result(read_file(folder.path() / "partial.json")).at("/best"), whole.at("/best"));
  EXPECT_FALSE(fs::exists(folder.path() / "result.json"));
}

TEST(Interrupted, ASearchGivesThePointsThatItHas) {
  const ScratchFolder folder;
  const Finished run = interrupted(
      "size --json --minimize switch.vl_buffer -- perftest write_bw -n 3000", folder.path(), 2);
  const Result partial(run.out);
  EXPECT_GE(partial.at("/points").as_array().size(), 2);
  EXPECT_THAT(partial.text("/error"), HasSubstr("interrupted"));
  EXPECT_FALSE(partial.at("").as_object().contains("best"));
}

}  // namespace
}  // namespace inflight::testing
