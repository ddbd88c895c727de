

#include <fmt/core.h>

#include "models/base/errors.h"
#include "testbenches/run/call_payload.h"
#include "testbenches/run/numbers/reference.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using StepKind = ReductionStep::Kind;

std::vector<ReductionStep> in_order(const std::vector<int>& members) {
  std::vector<ReductionStep> steps;
  for (const int member : members) {
    steps.push_back({StepKind::Input, member});
    if (steps.size() > 1) steps.push_back({StepKind::Combine});
  }
  return steps;
}

CallData with_inputs(const CollectiveCall& call) {
  CallData data;
  for (int member = 0; member < call.members; ++member)
    data.inputs.push_back(make_input(call, member, 1, {}));
  return data;
}

std::vector<std::byte> input_of(const CollectiveCall& call, const CallData& data, int member) {
  std::vector<std::byte> input(call.bytes);
  data.inputs[member](0, call.bytes, input.data());
  return input;
}

void set_output(int member, const std::vector<std::byte>& values, CallData& data) {
  data.outputs.open(member, values.size());
  data.outputs.write(member, 0, values.size(), values.data());
}

CallData with_inputs_as_outputs(const CollectiveCall& call) {
  CallData data = with_inputs(call);
  for (int member = 0; member < call.members; ++member)
    set_output(member, input_of(call, data, member), data);
  return data;
}

void flip_a_bit(int member, Bytes offset, CallData& data) {
  std::byte value{};
  data.outputs.read(member, offset, 1, &value);
  value ^= std::byte{1};
  data.outputs.write(member, offset, 1, &value);
}

TEST(PayloadCheck, FindsAFlippedBitAWrongOrderAndAMissingMember) {
  const CollectiveCall call{0, CollectiveKind::AllReduce, DataType::Bf16, 3, 2000};
  CallData data = with_inputs(call);
  const ReductionOrder right{0, 2000, in_order({0, 1, 2})};
  std::vector<std::byte> sums(2000);
  evaluate(right, call.op, call.type,
           {input_of(call, data, 0).data(), input_of(call, data, 1).data(),
            input_of(call, data, 2).data()},
           sums.data());
  for (int member = 0; member < 3; ++member) set_output(member, sums, data);
  const auto check = [&](const ReductionOrder& order) {
    data.orders = {{0, order}};
    return score_call(call, data, false).payload;
  };

  EXPECT_EQ(check(right).checked, 3000);
  EXPECT_EQ(check(right).wrong, 0);
  EXPECT_GT(check({0, 2000, in_order({2, 1, 0})}).wrong, 100);
  EXPECT_THROW(check({0, 2000, in_order({0, 1, 1})}), InternalError);
  EXPECT_THROW(check({0, 1000, right.steps}), MismatchError);
  flip_a_bit(2, 14, data);
  EXPECT_EQ(check(right).wrong, 1);
  EXPECT_THAT(check(right).first_wrong, Mentions("member 2 element 7"));
}

TEST(PayloadCheck, FindsAnAllToAllThatMovedNothing) {
  const CollectiveCall call{0, CollectiveKind::AllToAll, DataType::Fp32, 2, 800};
  CallData data = with_inputs_as_outputs(call);
  EXPECT_EQ(score_call(call, data, false).payload.wrong, 200);
}

/// The command that reduces `values`, of which each rank has two.
std::string reduce_tensors(const ScratchFolder& scratch, const std::vector<float>& values) {
  const std::string header = fmt::format(
      "{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, 2), }}\n", values.size() / 2);
  return "collective all_reduce --algo sharp --tensors " +
         scratch.write("gradients.npy",
                       std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                           header +
                           std::string(reinterpret_cast<const char*>(values.data()),
                                       values.size() * sizeof(float)));
}

// In e4m3 a third is 0.34375, so each 416 becomes 144, and their sum of 432 rounds up to 448.
TEST(Payload, ASaturatedAverageIsAnOverflowAndLeavesNoErrorToReport) {
  const ScratchFolder scratch;
  const Result result = simulate(reduce_tensors(scratch, {416, 416, 416, 416, 416, 416}) +
                                 " -d fp8_e4m3 -o avg" + set("sharp.offloads=all"));
  EXPECT_EQ(result["/numerical_error/sharp/overflows"], 2);
  EXPECT_TRUE(result.at("/numerical_error/sharp/max_ulp").is_null());
  EXPECT_TRUE(result.at("/numerical_error/sharp/relative_l2").is_null());
}

TEST(Payload, AnAverageOfFp16DoesNotOverflowWhereItsSumWould) {
  const ScratchFolder scratch;
  const std::string command = reduce_tensors(scratch, std::vector<float>(8, 49152)) + " -d fp16";
  const Result average = simulate(command + " -o avg");
  EXPECT_EQ(average["/offloaded_share"], 1);
  EXPECT_EQ(average["/numerical_error/sharp/ulp_histogram/0"], 2);
  EXPECT_EQ(average["/numerical_error/ring/ulp_histogram/0"], 2);
  EXPECT_EQ(simulate(command)["/numerical_error/sharp/exact_overflows"], 2);
}

TEST(PayloadCheck, TheChecksumCoversEveryMember) {
  const CollectiveCall call{0, CollectiveKind::AllToAll, DataType::Fp32, 3, 1200};
  CallData data = with_inputs_as_outputs(call);
  const std::uint32_t before = score_call(call, data, false).checksum;
  flip_a_bit(1, 5, data);
  EXPECT_NE(score_call(call, data, false).checksum, before);
}

TEST(PayloadCheck, TheChecksumTellsApartOutputsThatWereEqual) {
  const CollectiveCall call{0, CollectiveKind::Broadcast, DataType::Uint8, 3, 200'000};
  CallData data = with_inputs(call);
  for (int member = 0; member < 3; ++member) set_output(member, input_of(call, data, 0), data);
  EXPECT_TRUE(data.outputs.share_all_pages(0, 2));
  const CallScore before = score_call(call, data, false);
  EXPECT_EQ(before.payload.wrong, 0);
  flip_a_bit(2, 199'999, data);
  const CallScore after = score_call(call, data, false);
  EXPECT_NE(after.checksum, before.checksum);
  EXPECT_EQ(after.payload.wrong, 1);
}

TEST(PayloadCheck, AnyPartOfASeededInputIsThatOfTheWhole) {
  for (const DataType type : {DataType::Int8, DataType::Int16, DataType::Int64}) {
    for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::MinLoc, ReduceOp::LogicalOr}) {
      CollectiveCall call{0, CollectiveKind::AllReduce, type, 2, 480};
      call.op = op;
      const CallData data = with_inputs(call);
      const std::vector<std::byte> whole = input_of(call, data, 1);
      for (Bytes offset = 0; offset < 40; ++offset) {
        std::vector<std::byte> part(offset * offset / 4);
        data.inputs[1](offset, part.size(), part.data());
        EXPECT_TRUE(std::equal(part.begin(), part.end(), whole.begin() + offset)) << offset;
      }
    }
  }
}

// In bf16, 256 + 1 is 256.
TEST(Payload, TheUsersTensorsShowWhatAWideAccumulatorSaves) {
  const ScratchFolder scratch;
  const std::string command = reduce_tensors(scratch, {256, 256, 1, 1, 1, 1, 1, 1, 1, 1}) +
                              " -d bf16" + set("sharp.order=fixed");
  const Result narrow = simulate(command);
  EXPECT_EQ(narrow["/payload/checked"], 10);
  EXPECT_EQ(narrow["/numerical_error/sharp/ulp_histogram/2"], 2);
  EXPECT_NEAR(narrow["/numerical_error/sharp/relative_l2"], 4 / 260.0, 1e-9);
  // The ring comes to the large value last in one element, and after three small ones in the other.
  EXPECT_EQ(narrow["/numerical_error/ring/ulp_histogram/0"], 2);
  EXPECT_EQ(simulate(command + set("sharp.accumulator=fp32"))["/numerical_error/sharp/max_ulp"], 0);
}

TEST(Payload, EveryCollectiveIsRightAndTakesTheSameTime) {
  for (const char* command :
       {"all_reduce", "all_reduce -d bf16", "all_reduce --algo sharp",
        "all_reduce --algo sharp -d bf16", "all_reduce --algo sharp -d half",
        "all_reduce --algo sharp -d int64", "all_gather", "reduce_scatter -d bf16", "alltoall",
        "broadcast -r 3", "reduce -r 2 -d double", "sendrecv"}) {
    const std::string run = fmt::format("collective {} -b 20 -e 2M -f 43", command) +
                            set("fabric.nodes=7 fabric.nodes_per_leaf=3 fabric.check_links=true");
    const Result with = simulate(run + " --payload");
    EXPECT_GT(with["/payload/checked"], 190000) << command;
    EXPECT_EQ(with["/payload/wrong"], 0) << command;
    EXPECT_EQ(with.text("/rows"), simulate(run + " --exact").text("/rows")) << command;
  }
}

TEST(Payload, RandomFabricsKeepEveryCheck) {
  RandomStream random(1, "fabrics");
  const auto pick = [&](const std::vector<std::string>& choices) {
    return " " + choices[random.below(static_cast<std::uint32_t>(choices.size()))];
  };
  for (int trial = 0; trial < 60; ++trial) {
    std::string run = "collective";
    run += pick({"all_reduce", "all_reduce --algo sharp", "all_reduce --algo sharp -d bf16",
                 "alltoall", "reduce_scatter", "all_gather", "broadcast"});
    run += fmt::format(" --payload --seed {} -b {}", trial, 64 + random.below(300000));
    run += pick({"", "", "--rtl credit", "--rtl credit:drive", "--rtl credit@node*:drive"});
    run += set(fmt::format("fabric.check_links=true fabric.nodes={}", 2 + random.below(11)));
    for (const std::vector<std::string>& choices : std::vector<std::vector<std::string>>{
             {"", "fabric.nodes_per_leaf=2", "fabric.spines=1 link.uplink.rate=100Gb/s",
              "fabric.spines=2 link.uplink.rate=800Gb/s link.uplink.length=300m"},
             {"", "link.mtu=256B", "link.mtu=1KiB link.credit_bits=6"},
             {"", "switch.vl_buffer=4224B", "hca.rx_buffer=4224B", "switch.output_buffer=4174B"},
             {"", "switch.speedup=1", "switch.queueing=fifo", "switch.clock=333MHz"},
             {"", "sharp.buffer=4KiB", "sharp.alu.count=1", "sharp.buffer=132KiB"},
             {"", "hca.ack_interval=1", "collective.channels=1", "collective.chunk=1001B"},
             {"", "pcie.rate=50Gb/s", "hca.tx_buffer=4174B", "link.credit_interval=1us"}}) {
      run += set(pick(choices));
    }
    const Result result = simulate(run);
    EXPECT_GT(result["/payload/checked"], 0) << run;
    EXPECT_EQ(result["/payload/wrong"], 0) << run;
  }
}

TEST(Payload, PerftestChecksWhatItWrote) {
  const Result result = simulate("perftest write_lat -s 5001 -n 3 --payload");
  EXPECT_EQ(result["/payload/checked"], 2 * 5001);
  EXPECT_EQ(result["/payload/wrong"], 0);
}

}  // namespace
}  // namespace inflight::testing
