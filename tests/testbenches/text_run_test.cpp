#include <gtest/gtest.h>

#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

Result run_sample(const std::string& name, const std::string& flags = "") {
  return simulate("run" + flags + " --trace", {source_path("tests/data/text/" + name)});
}

TEST(TextRun, APipelineTakesItsBubbleAndItsSends) {
  // Four micro-batches of 3 ms pass four stages, and the first crosses three links each way.
  constexpr double kCompute = (4 + 4 - 1) * 3e6;
  constexpr double kOnTheWire = 1048576 * 8 / 400.0;
  const double time = run_sample("simai_pipeline.txt")["/time_ns"];
  EXPECT_GT(time, kCompute + 6 * kOnTheWire);
  EXPECT_LT(time, 1.03 * kCompute);
  EXPECT_GT(run_sample("simai_pipeline.txt", set("link.rate=25Gb/s"))["/time_ns"],
            kCompute + 6 * 16 * kOnTheWire);
}

TEST(TextRun, TensorParallelismRunsInOneNodeUnlessToldOtherwise) {
  const double time = run_sample("simai_tp8.txt")["/time_ns"];
  EXPECT_EQ(time, run_sample("simai_tp8.txt", set("node.gpus=8"))["/time_ns"]);
  EXPECT_NEAR(time, 1.5e6, 0.1e6);
  EXPECT_GT(run_sample("simai_tp8.txt", set("node.gpus=1"))["/time_ns"], 2 * time);
}

TEST(TextRun, UetStartsAreMicroseconds) {
  // The second flow starts at 100 us, and its megabyte takes 20 us on the wire.
  EXPECT_NEAR(run_sample("uet_start.cm")["/time_ns"], 123e3, 3e3);
}

TEST(TextRun, TwoNicsOfAGoalRankSendSideBySide) {
  const ScratchFolder folder;
  const auto time_with = [&](const std::string& nic) {
    const std::string text =
        "num_ranks 2\nrank 0 {\nc: calc 50000\na: send 5000000b to 1 tag 1\na requires c\n"
        "b: send 5000000b to 1 tag 2 nic " +
        nic +
        "\nb requires c\nd: calc 50000\nd requires b\n"
        "d requires a\n}\nrank 1 {\nrecv 5000000b from 0 tag 1\nrecv 5000000b from 0 tag 2 nic " +
        nic + "\n}\n";
    return simulate("run --trace", {folder.write("job.goal", text)})["/time_ns"];
  };
  // A message is 100 us on the wire, and so is the compute.
  EXPECT_NEAR(time_with("0"), 305e3, 5e3);
  EXPECT_NEAR(time_with("1"), 205e3, 5e3);
}

}  // namespace
}  // namespace inflight::testing
