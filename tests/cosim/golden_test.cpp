#include <array>

#include "testbenches/golden/inflight_golden.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

TEST(Golden, TheCInterfaceAddsOneAndTwo) {
  void* const alu = ifl_golden_open("alu", "Bytes=8");
  const std::uint32_t fp32 = 1;
  const std::array<std::uint32_t, 2> ones{0x3f800000, 0x3f800000};
  const std::array<std::uint32_t, 2> two_and_minus_one{0x40000000, 0xbf800000};
  EXPECT_EQ(ifl_golden_reset(alu), 8);
  ifl_golden_set(alu, "type_i", &fp32, 32);
  ifl_golden_set(alu, "accumulator_i", ones.data(), 64);
  ifl_golden_set(alu, "operand_i", two_and_minus_one.data(), 64);
  EXPECT_EQ(ifl_golden_step(alu), 0);
  std::array<std::uint32_t, 3> sum{7, 7, 7};
  EXPECT_EQ(ifl_golden_get(alu, "sum_o", sum.data(), 96), 0);
  EXPECT_THAT(sum, ::testing::ElementsAre(0x40400000, 0, 0));
  ifl_golden_close(alu);
}

TEST(Golden, MisuseIsReportedAndNotThrown) {
  const auto expect_refusal = [](int status, const char* message) {
    EXPECT_EQ(status, -1);
    EXPECT_THAT(ifl_golden_error(), Mentions(message));
  };
  expect_refusal(ifl_golden_open("alu", "") == nullptr ? -1 : 0, "needs a parameter Bytes");
  expect_refusal(ifl_golden_step(nullptr), "null");
  void* const sender = ifl_golden_open("credit.sender", "");
  const std::uint32_t fifteen = 15;
  expect_refusal(ifl_golden_step(sender), "ifl_golden_reset first");
  expect_refusal(ifl_golden_set(sender, "lane_o", &fifteen, 32), "no data input lane_o");
  expect_refusal(ifl_golden_set(sender, "value_i", &fifteen, 8), "28 bits");
  ifl_golden_reset(sender);
  ifl_golden_set(sender, "lane_i", &fifteen, 4);
  expect_refusal(ifl_golden_step(sender), "at most 14");
  ifl_golden_close(sender);
  void* const voq = ifl_golden_open("voq", "Queues=15 Cells=4");
  const std::uint32_t one = 1;
  ifl_golden_reset(voq);
  ifl_golden_set(voq, "push_queue_i", &fifteen, 4);
  ifl_golden_set(voq, "pop_queue_i", &fifteen, 4);
  EXPECT_EQ(ifl_golden_step(voq), 0);
  ifl_golden_set(voq, "pop_i", &one, 1);
  expect_refusal(ifl_golden_step(voq), "pop_queue_i is 15");
  ifl_golden_set(voq, "push_i", &one, 1);
  expect_refusal(ifl_golden_step(voq), "push_queue_i is 15");
  ifl_golden_close(voq);
}

TEST(Golden, ASystemVerilogBenchChecksRecordedVectorsThroughDpi) {
  const ScratchFolder scratch;
  const Result run =
      simulate("perftest write_bw -s 64K -n 20 --rtl credit@node0", {"--record", scratch.path()});
  const std::string vectors = scratch.path() / "credit.sender@node0.port1.vectors";
  const Finished bench = run_process({built_path("bin/credit_bench"), "+vectors=" + vectors});
  EXPECT_EQ(bench.code, 0);
  EXPECT_THAT(bench.out,
              Mentions(std::to_string(module_of(run, "credit.sender").at("compared").as_int64()) +
                       " results compared"));

  const Finished wrong = run_process(
      {built_path("bin/credit_bench"),
       "+vectors=" + scratch.write("wrong", read_file(vectors) + "999999 1 0 1 0 0 0 0\n")});
  EXPECT_NE(wrong.code, 0);
  EXPECT_THAT(wrong.out + wrong.err, Mentions("differ in cycle 999999"));
}

}  // namespace
}  // namespace inflight::testing
