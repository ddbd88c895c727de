#include "models/base/errors.h"
#include "testbenches/run/numbers/error_report.h"
#include "testbenches/run/numbers/reference.h"
#include "testbenches/run/numbers/tensors.h"
#include "tests/numbers/oracle.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

using Values = std::vector<double>;

TEST(Reference, AgreesWithMpfrInTheOrderGiven) {
  constexpr Bytes kSkipped = 3;
  constexpr Bytes kCount = 2001;
  RandomStream random(1, "inputs");
  for (const Oracle& format : kFormats) {
    const Bytes size = format.size();
    std::vector<Buffer> inputs(5, Buffer((kSkipped + kCount) * size));
    std::vector<Codes> in;
    for (Buffer& each : inputs) {
      fill_tensor(random, format.type, ReduceOp::Avg, 0, each.data(), each.size());
      for (std::uint64_t& code : in.emplace_back(unpack(each, size)))
        code = format.scale({}, code, 5);
    }
    const Oracle& wide = size == 8 ? kFp64 : kFp32;
    const ReductionStep widen = convert_to(wide.type);
    Buffer result(kCount * size);
    evaluate({kSkipped * size,
              kCount * size,
              {input(3), scaling(), input(1), scaling(), combine(), widen, input(0), scaling(),
               widen, input(4), scaling(), input(2), scaling(), combine(), widen, combine(),
               combine(), convert_to(format.type)}},
             ReduceOp::Avg, format.type, pointers_to(inputs), result.data());
    Codes expected;
    for (Bytes i = kSkipped; i < kSkipped + kCount; ++i) {
      const auto widened = [&](std::uint64_t code) { return wide.code(format.value(code)); };
      const auto pair = [&](int a, int b) {
        return widened(format.reduce(ReduceOp::Sum, {}, in[a][i], in[b][i]));
      };
      const std::uint64_t three = wide.reduce(ReduceOp::Sum, {}, widened(in[0][i]), pair(4, 2));
      const std::uint64_t five = wide.reduce(ReduceOp::Sum, {}, pair(3, 1), three);
      expected.push_back(format.code(wide.value(five)));
    }
    EXPECT_EQ(unpack(result, size), expected) << name_of(format.type);
  }
}

TEST(Reference, RefusesAnOrderThatIsNotTheReduction) {
  const auto refusal = [](const std::vector<ReductionStep>& steps, ReduceOp op = ReduceOp::Sum,
                          DataType type = DataType::Bf16, Bytes bytes = 8) {
    Buffer data(8);
    return message_of<InternalError>([&] {
      evaluate({0, bytes, steps}, op, type, {data.data(), data.data()}, data.data());
    });
  };
  const ReductionStep a = input(0);
  const ReductionStep b = input(1);
  const ReductionStep add = combine();
  const ReductionStep widen = convert_to(DataType::Fp32);
  EXPECT_THAT(refusal({}), Mentions("sum of bf16 at byte 0", "exactly once"));
  EXPECT_THAT(refusal({a}), Mentions("exactly once"));
  EXPECT_THAT(refusal({a, b}), Mentions("exactly once"));
  EXPECT_THAT(refusal({a, a, add}), Mentions("exactly once"));
  EXPECT_THAT(refusal({a, input(2), add}), Mentions("exactly once"));
  EXPECT_THAT(refusal({a, add, b}), Mentions("without an operand"));
  EXPECT_THAT(refusal({widen, a, b, add}), Mentions("without an operand"));
  EXPECT_THAT(refusal({a, b, widen, add}), Mentions("different types"));
  EXPECT_THAT(refusal({a, b, add, widen}), Mentions("another type"));
  EXPECT_THAT(refusal({a, b, add, average()}), Mentions("number of times"));
  EXPECT_THAT(refusal({a, b, add}, ReduceOp::Avg), Mentions("number of times"));
  EXPECT_THAT(refusal({a, b, add}, ReduceOp::Avg, DataType::Int8), Mentions("number of times"));
  EXPECT_THAT(refusal({a, b, add, average(), average()}, ReduceOp::Avg, DataType::Int8),
              Mentions("times"));
  EXPECT_THAT(refusal({a, b, add, average()}, ReduceOp::Avg), Mentions("divides a wrong"));
  EXPECT_THAT(refusal({a, scaling(), b, add}, ReduceOp::Avg), Mentions("scales a wrong"));
  EXPECT_THAT(refusal({a, scaling(), b, scaling(), add}), Mentions("scales a wrong"));
  EXPECT_THAT(refusal({a, scaling(), scaling(), b, add}, ReduceOp::Avg), Mentions("not an input"));
  EXPECT_THAT(refusal({a, scaling(), b, add, scaling()}, ReduceOp::Avg), Mentions("not an input"));
  EXPECT_THAT(refusal({a, average(), b, add}, ReduceOp::Avg), Mentions("divides before"));
  EXPECT_THAT(refusal({a, widen}, ReduceOp::MinLoc), Mentions("plain float"));
  EXPECT_THAT(refusal({a, widen}, ReduceOp::Sum, DataType::Int8), Mentions("plain float"));
  EXPECT_THAT(refusal({a, b, add}, ReduceOp::Or), Mentions("not defined"));
  EXPECT_THAT(refusal({a, b, add}, ReduceOp::Sum, DataType::Bf16, 7), Mentions("splits"));
}

/// Of one element.
ErrorReport report_of(const Oracle& format, const Values& values, double result,
                      ReduceOp op = ReduceOp::Sum) {
  const auto buffer = [&](double value) {
    return pack({format.code(value, {false, false})}, format.size());
  };
  std::vector<Buffer> inputs;
  for (const double value : values) inputs.push_back(buffer(value));
  ErrorReport report;
  report.measure(op, format.type, pointers_to(inputs), 0, format.size(), buffer(result).data());
  return report;
}

TEST(ErrorReport, MatchesCasesWorkedByHand) {
  // bf16 steps by 2 from 256, so 256 swallows a 1.
  ErrorReport report = report_of(kBf16, {256, 1, 1, 1, 1, 1, 1, 0.5, 0}, 256);
  EXPECT_EQ(report.max_ulp, 3);
  EXPECT_DOUBLE_EQ(report.relative_l2(), 6.5 / 262.5);
  EXPECT_EQ(report.contributions, 8);
  EXPECT_EQ(report.lost_contributions, 1);

  report.add(report_of(kBf16, {1, 2}, 3));
  report.add(report_of(kBf16, {1, INFINITY}, INFINITY));
  report.add(report_of(kBf16, {1, 2}, 7, ReduceOp::Max));
  EXPECT_EQ(report.elements, 3);
  EXPECT_EQ(report.non_finite_inputs, 1);
  EXPECT_DOUBLE_EQ(report.mean_ulp(), 1.5);
  EXPECT_DOUBLE_EQ(report.relative_l2(), 6.5 / std::hypot(262.5, 3));
  std::string histogram;
  for (const UlpBucket& bucket : report.histogram()) {
    histogram += bucket.label + ":" + std::to_string(bucket.count) + " ";
  }
  EXPECT_EQ(histogram, "0:1 1:0 2:0 3-4:1 ");

  EXPECT_EQ(report_of(kFp16, {0x1p-24, 0x1p-24}, -0x3p-24).histogram().back().label, "5-8");
  EXPECT_EQ(report_of(kFp16, {1, -1}, -0.0).max_ulp, 0);
  EXPECT_EQ(report_of(kFp16, {1, -1}, 1).relative_l2(), INFINITY);
  EXPECT_EQ(report_of(kBf16, {256, 1, -256}, 0).lost_results, 1);
  EXPECT_EQ(report_of(kFp16, {0x1p-24, 0, 0}, 0, ReduceOp::Avg).lost_results, 0);
  EXPECT_EQ(report_of(kBf16, {512, 1.5}, 256, ReduceOp::Avg).lost_contributions, 1);
}

TEST(ErrorReport, TellsOurOverflowsFromTheExactOnes) {
  EXPECT_EQ(report_of(kFp16, {60000, 60000, -60000}, INFINITY).overflows, 1);
  EXPECT_EQ(report_of(kFp16, {60000, 60000}, INFINITY).exact_overflows, 1);
  EXPECT_EQ(report_of(kFp16, {60000, 60000}, INFINITY).overflows, 0);
  EXPECT_EQ(report_of(kFp16, {60000, 60000}, INFINITY, ReduceOp::Avg).overflows, 1);
  EXPECT_EQ(report_of(kE4m3, {256, 256, -256}, NAN).overflows, 1);
  EXPECT_EQ(report_of(kE4m3, {256, 256, -256}, 448).overflows, 1);
  EXPECT_EQ(report_of(kE4m3, {448, 16}, 448).ulp_counts[0], 1);
  EXPECT_EQ(report_of(kE4m3, {448, 18}, 448).exact_overflows, 1);
  EXPECT_EQ(report_of(kFp64, {0x1p1023, 0x1p1023, -0x1p1023}, INFINITY).overflows, 1);
}

TEST(ErrorReport, IsExactWhereDoubleIsNot) {
  EXPECT_EQ(report_of(kFp64, {0x1p1000, 0x1p-1074, -0x1p1000}, 0x1p-1074).max_ulp, 0);
  EXPECT_EQ(report_of(kFp64, {0x1p1000, 0x1p-1074, -0x1p1000}, 0).lost_results, 1);
  EXPECT_EQ(report_of(kFp64, {1, 0x1p-53, 0x1p-900}, 1).max_ulp, 1);
  EXPECT_EQ(report_of(kFp64, {-1, -0x1p-53, 0x1p-900}, -1).max_ulp, 0);
  EXPECT_EQ(report_of(kBf16, {256, 1, 0x1p-120}, 256).max_ulp, 1);
  EXPECT_DOUBLE_EQ(report_of(kFp64, {0x1p1000, 0x1p1000}, 0x1p1000).relative_l2(), 0.5);
  EXPECT_EQ(report_of(kFp64, {0x1p1023}, -0x1p1023).histogram().size(), 66);
}

TEST(ErrorReport, FindsNoErrorInMpfrsResults) {
  constexpr int kMembers = 7;
  constexpr Bytes kCount = 3000;
  RandomStream random(1, "inputs");
  for (const Oracle& format : kFormats) {
    // Windows of 2 to 256 binades, anywhere in the range, give sums of every width.
    std::vector<Codes> in(kMembers);
    for (Bytes i = 0; i < kCount; ++i) {
      const std::uint64_t low = i % 5 == 0 ? 0 : random.next() % format.largest;
      const std::uint64_t window = format.unit() << (1 + random.below(8));
      for (Codes& codes : in) {
        const std::uint64_t magnitude = (low + random.next() % window) % (format.largest + 1);
        codes.push_back(magnitude + random.below(2) * format.sign());
      }
    }
    std::vector<Buffer> inputs;
    inputs.reserve(kMembers);
    for (const Codes& codes : in) inputs.push_back(pack(codes, format.size()));
    for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Avg}) {
      Codes results;
      std::int64_t too_large = 0;
      for (Bytes i = 1; i < kCount; ++i) {
        Real sum(0, 2200);
        for (const Codes& codes : in) mpfr_add_d(sum, sum, format.value(codes[i]), MPFR_RNDN);
        results.push_back(format.round({false, false}, [&](mpfr_ptr to) {
          return mpfr_div_si(to, sum, op == ReduceOp::Avg ? kMembers : 1, MPFR_RNDN);
        }));
        too_large += std::isfinite(format.value(results.back())) ? 0 : 1;
      }
      const Buffer result = pack(results, format.size());
      ErrorReport report;
      report.measure(op, format.type, pointers_to(inputs), format.size(), result.size(),
                     result.data());
      SCOPED_TRACE(std::string(name_of(op)) + " " + std::string(name_of(format.type)));
      EXPECT_EQ(report.exact_overflows, too_large);
      EXPECT_EQ(report.ulp_counts[0], kCount - 1 - too_large);
      EXPECT_LT(report.relative_l2(), 0.5 / format.unit());
    }
  }
}

}  // namespace
}  // namespace inflight::testing
