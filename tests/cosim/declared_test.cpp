// RTL that declares less than the model does: a lower rate, fewer operations, another rounding.

#include <cstring>

#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/run/numbers/reference.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

TEST(Throughput, ABlockThatTakesOneBeatIn16FailsUnderEveryScoreboard) {
  const ScratchFolder scratch;
  for (const char* scoreboard : {"exact", "window:1..99", "legal"}) {
    for (const char* command : {"verify icrc", "perftest write_bw -n 2 --rtl icrc"}) {
      const Finished run = run_inflight(
          command,
          with_library("throttled", {"--scoreboard", scoreboard, "--out", scratch.path()}));
      EXPECT_EQ(run.code, 4) << command << scoreboard;
      EXPECT_THAT(run.err, Mentions("must take one in every cycle", "declare its RATE"));
    }
  }
}

TEST(Throughput, ABlockIsHeldToTheRateThatItDeclares) {
  // Both declare one in 2 cycles, and the second takes one in 3.
  EXPECT_EQ(run_inflight("verify credit.sender", with_library("covered")).code, 0);
  const Finished run = run_inflight("verify credit.sender", with_library("declared"));
  EXPECT_EQ(run.code, 4);
  EXPECT_THAT(run.err, Mentions("in 2 of 2 cycles", "its RATE is 1 in 2"));
}

TEST(Throughput, ADeclaredRateHoldsInDriveModeToo) {
  const ScratchFolder scratch;
  const std::string run =
      "perftest write_bw -s 2 -n 200 --rtl credit.sender:drive" + set("link.clock=100MHz");
  EXPECT_EQ(run_inflight(run, with_library("covered")).code, 0);
  const Finished slower = run_inflight(run, with_library("declared", {"--out", scratch.path()}));
  EXPECT_EQ(slower.code, 4);
  EXPECT_THAT(slower.err, Mentions("its RATE is 1 in 2"));
}

const std::string kRoundedRun = "collective all_reduce -b 32K -n 1 -w 0 --algo sharp --payload" +
                                set("fabric.nodes=6 sharp.alu.width=8B sharp.alu.count=4");

TEST(DeclaredAlu, TheBenchesUseOnlyItsOperationsAndTypes) {
  const Result result = simulate("verify alu", with_library("declared"));
  std::vector<std::string> points;
  for (const auto& [point, hits] : result.at("/builds/0/cover").as_object()) {
    points.emplace_back(point);
    EXPECT_GT(hits.as_int64(), 0) << point;
  }
  EXPECT_THAT(points, ::testing::IsSupersetOf({"sp_sum", "sp_max", "sp_bf16", "sp_wide_operand"}));
  EXPECT_THAT(points, ::testing::Not(::testing::Contains("sp_min")));
  EXPECT_THAT(result.text("/builds/0/tests"), ::testing::Not(Mentions("integer_corners")));
  EXPECT_GT(result["/builds/0/tolerated"], 100);
}

TEST(DeclaredAlu, ARunThatNeedsAnotherIsRefused) {
  for (const auto& [flags, lack] :
       {std::pair(" -d fp16", "fp16, which is not among the TYPES"),
        {" -d bf16 -o min", "min, which is not among the OPERATIONS"}}) {
    const Finished run = run_inflight(kRoundedRun + flags + " --rtl alu", with_library("declared"));
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, Mentions("switch0.sharp.alu0", lack, "--rtl alu:model"));
  }
}

TEST(DeclaredAlu, InDriveModeItsRoundingIsTheRuns) {
  const std::string run = kRoundedRun + " -d bf16";
  const Result model = simulate(run);
  const Result shadow = simulate(run + " --rtl alu", with_library("declared"));
  const Result drive = simulate(run + " --rtl alu:drive", with_library("declared"));
  EXPECT_GT(shadow["/cosim/blocks/0/tolerated"], 0);
  EXPECT_EQ(shadow.at("/payload"), model.at("/payload"));
  EXPECT_EQ(shadow.at("/numerical_error"), model.at("/numerical_error"));

  EXPECT_EQ(drive["/payload/wrong"], 0);
  EXPECT_EQ(drive["/payload/checked"], model["/payload/checked"]);
  EXPECT_GT(drive["/payload/tolerated"], 0.05 * drive["/payload/checked"]);
  EXPECT_NE(drive.at("/numerical_error/sharp"), model.at("/numerical_error/sharp"));
  EXPECT_EQ(drive.at("/numerical_error/ring"), model.at("/numerical_error/ring"));
}

/// A .npy file of fp32, in which each member has 8 times its value.
std::string tensors_of(const std::vector<float>& members) {
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" +
                       std::to_string(members.size()) + ", 8), }";
  header.resize(117, ' ');
  std::string file = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + "\n";
  for (const float& value : members) {
    for (int copy = 0; copy < 8; ++copy) file.append(reinterpret_cast<const char*>(&value), 4);
  }
  return file;
}

TEST(DeclaredAlu, EveryAdditionStartsFromTheSumThatTheRtlGave) {
  // In bf16, 256 + 1 is a tie. Rounding to even stays at 256, and rounding away gains 2 each time.
  const ScratchFolder scratch;
  const std::vector<std::string> tensors{"--tensors",
                                         scratch.write("in.npy", tensors_of({256, 1, 1, 1, 1}))};
  const std::string run = "collective all_reduce -b 16 -d bf16 -n 1 -w 0 --algo sharp --payload" +
                          set("fabric.nodes=5 sharp.order=fixed sharp.alu.width=8B");
  const auto error = [&](const std::string& flags) {
    return simulate(run + flags,
                    flags.empty()
                        ? tensors
                        : with_library("declared", tensors))["/numerical_error/sharp/relative_l2"];
  };
  EXPECT_DOUBLE_EQ(error(""), (260.0 - 256) / 260);
  EXPECT_DOUBLE_EQ(error(" --rtl alu:drive"), (264.0 - 260) / 260);
  // The third addition alone gives 258, which the model's next takes to 260, by its tie to even.
  EXPECT_EQ(error(" --rtl alu@switch0.sharp.alu2:drive" + set("sharp.alu.placement=per_port")), 0);
}

TEST(DeclaredAlu, ItsRoundingPassesThroughEveryKindOfTree) {
  const std::string run = kRoundedRun + " -d bf16 --rtl alu:drive";
  for (const std::string& more :
       {set("sharp.accumulator=fp32 sharp.partial_sums=accumulator fabric.spines=2 "
            "fabric.nodes_per_leaf=2"),
        set("sharp.alu.placement=per_port fabric.spines=2 fabric.nodes_per_leaf=3") + " -o avg"}) {
    const Result drive = simulate(run + more, with_library("declared"));
    EXPECT_EQ(drive["/payload/wrong"], 0) << more;
    EXPECT_GT(drive["/cosim/blocks/0/tolerated"], 0) << more;
  }
}

AluBlock::Data bf16_beat(std::uint16_t code) {
  AluBlock::Data data(8);
  std::memcpy(data.data(), &code, sizeof code);
  return data;
}

TEST(DeclaredAlu, ItsToleranceCoversRoundingAndNothingElse) {
  constexpr std::uint16_t kOne = 0x3f80;
  constexpr std::uint16_t kTwo = 0x4000;
  constexpr std::uint16_t kInfinity = 0x7f80;
  const auto fault = [](ReduceOp op, std::uint16_t operand, std::uint16_t sum,
                        std::uint16_t narrow) {
    const AluBlock::Request request{
        op, DataType::Bf16, false, false, false, bf16_beat(kOne), bf16_beat(operand)};
    return beyond_tolerance(request, {}, 1, AluBlock({}).step(request),
                            {bf16_beat(sum), bf16_beat(narrow)});
  };
  EXPECT_EQ(fault(ReduceOp::Sum, kOne, kTwo + 1, kTwo + 1), "");
  EXPECT_EQ(fault(ReduceOp::Sum, kOne, kTwo - 1, kTwo - 1), "");
  EXPECT_THAT(fault(ReduceOp::Sum, kOne, kTwo + 2, kTwo + 2), Mentions("sum_o", "within 1 ULP"));
  EXPECT_THAT(fault(ReduceOp::Sum, kOne, kTwo | 0x8000, kTwo | 0x8000), Mentions("sum_o"));
  EXPECT_THAT(fault(ReduceOp::Sum, kOne, kTwo + 1, kTwo), Mentions("narrow_o"));
  EXPECT_THAT(fault(ReduceOp::Max, kOne, kOne + 1, kOne + 1), Mentions("needs no rounding"));
  EXPECT_THAT(fault(ReduceOp::Sum, kInfinity, kInfinity - 1, kInfinity - 1),
              Mentions("needs no rounding"));
}

TEST(DeclaredAlu, ThePayloadCheckAllowsJustWhatItsStepsCanAddUpTo) {
  using Step = ReductionStep;
  // 256 + 2 + 2 is 260, and each of the two additions may be a step of 2 off.
  constexpr std::uint16_t k260 = 0x4382;
  const AluBlock::Data large = bf16_beat(0x4380);
  const AluBlock::Data two = bf16_beat(0x4000);
  const Step add{Step::Kind::Combine, 0, DataType::Bf16, {}, 1};
  const ReductionOrder order{
      0, 2, {{Step::Kind::Input, 0}, {Step::Kind::Input, 1}, add, {Step::Kind::Input, 2}, add}};
  const ToleratedResults allowed(order, ReduceOp::Sum, DataType::Bf16,
                                 {large.data(), two.data(), two.data()});
  for (const int off : {-3, -2, -1, 1, 2, 3, 0x7fc0 - k260}) {
    const AluBlock::Data actual = bf16_beat(k260 + off);
    AluBlock::Data expected = bf16_beat(k260);
    allowed.adopt(0, 2, actual.data(), expected.data());
    EXPECT_EQ(expected == actual, std::abs(off) <= 2) << off;
  }
}

}  // namespace
}  // namespace inflight::testing
