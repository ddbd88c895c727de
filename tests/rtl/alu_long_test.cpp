// The ALU's RTL on every pair of 16-bit floats. MPFR would take hours over 2^32 pairs, so the
// oracle is the payload checker, which works on doubles and is itself tested against MPFR.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "testbenches/run/numbers/reference.h"
#include "tests/numbers/oracle.h"
#include "tests/rtl/clocked_rtl.h"

namespace inflight::testing {
namespace {

int first_word_of(const Layout& layout, const std::string& name) {
  const auto is_it = [&](const Port& port) { return port.name == name; };
  return std::find_if(layout.ports.begin(), layout.ports.end(), is_it)->first_word;
}

/// Every code meets every rotation of them all.
void compare_every_pair(DataType type, ReduceOp op, bool flush) {
  constexpr Bytes kCodes = 1 << 16;
  const NumericRules rules{flush};
  ClockedRtl<AluBlock> rtl("alu", {0, 0, 0, rules});
  const Contract& contract = rtl.contract();
  const Bytes beat = contract.shape.bytes;
  const int accumulator = first_word_of(contract.request, "accumulator_i");
  const int operand = first_word_of(contract.request, "operand_i");
  const int sum = first_word_of(contract.result, "sum_o");
  Words request = pack(contract.request, contract.shape,
                       AluBlock::Request{op, type, false, false, false, {}, {}});

  Codes every_code(kCodes);
  std::iota(every_code.begin(), every_code.end(), 0);
  const Buffer codes = pack(every_code, 2);
  Buffer twice = codes;
  twice.insert(twice.end(), codes.begin(), codes.end());
  const ReductionOrder order{0, 2 * kCodes, {input(0), input(1), combine(rules)}};
  Buffer expected(codes.size());
  Buffer actual(codes.size());
  for (Bytes rotation = 0; rotation < kCodes; ++rotation) {
    const std::byte* const rotated = &twice[2 * rotation];
    rtl.stream(
        codes.size() / beat,
        [&](std::size_t index) {
          std::memcpy(&request[accumulator], &codes[index * beat], beat);
          std::memcpy(&request[operand], rotated + index * beat, beat);
          return &request;
        },
        [&](std::size_t index, const Words& result) {
          std::memcpy(&actual[index * beat], &result[sum], beat);
        });
    evaluate(order, op, type, {codes.data(), rotated}, expected.data());
    if (std::memcmp(actual.data(), expected.data(), actual.size()) == 0) continue;
    const Bytes code =
        (std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin()) / 2;
    FAIL() << fmt::format("{:#x} and {:#x} give {:#x}, not {:#x}", code, (code + rotation) % kCodes,
                          unpack(actual, 2)[code], unpack(expected, 2)[code]);
  }
}

TEST(LongAluOracle, EveryBf16Sum) { compare_every_pair(DataType::Bf16, ReduceOp::Sum, false); }
TEST(LongAluOracle, EveryFp16Sum) { compare_every_pair(DataType::Fp16, ReduceOp::Sum, false); }
TEST(LongAluOracle, EveryBf16Min) { compare_every_pair(DataType::Bf16, ReduceOp::Min, false); }
TEST(LongAluOracle, EveryFp16Min) { compare_every_pair(DataType::Fp16, ReduceOp::Min, false); }
TEST(LongAluOracle, EveryBf16Max) { compare_every_pair(DataType::Bf16, ReduceOp::Max, false); }
TEST(LongAluOracle, EveryFp16Max) { compare_every_pair(DataType::Fp16, ReduceOp::Max, false); }
TEST(LongAluOracle, EveryBf16SumFlushed) {
  compare_every_pair(DataType::Bf16, ReduceOp::Sum, true);
}
TEST(LongAluOracle, EveryFp16SumFlushed) {
  compare_every_pair(DataType::Fp16, ReduceOp::Sum, true);
}
TEST(LongAluOracle, EveryBf16MinFlushed) {
  compare_every_pair(DataType::Bf16, ReduceOp::Min, true);
}
TEST(LongAluOracle, EveryFp16MinFlushed) {
  compare_every_pair(DataType::Fp16, ReduceOp::Min, true);
}
TEST(LongAluOracle, EveryBf16MaxFlushed) {
  compare_every_pair(DataType::Bf16, ReduceOp::Max, true);
}
TEST(LongAluOracle, EveryFp16MaxFlushed) {
  compare_every_pair(DataType::Fp16, ReduceOp::Max, true);
}

}  // namespace
}  // namespace inflight::testing
