// The models' arithmetic and the checker's, each held against MPFR or plain C++.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <limits>
#include <numeric>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "testbenches/run/numbers/reference.h"
#include "tests/numbers/oracle.h"

namespace inflight::testing {
namespace {

constexpr std::array<NumericRules, 4> kRules{
    {{false, true}, {true, false}, {false, false}, {true, true}}};
constexpr std::array<ReduceOp, 3> kSumMinMax{ReduceOp::Sum, ReduceOp::Min, ReduceOp::Max};

std::string describe(std::string_view what, DataType type, NumericRules rules) {
  return fmt::format("{} {}, flush {}, saturate {}", what, name_of(type), rules.flush_subnormals,
                     rules.saturate_fp8);
}

void expect_codes(const char* who, const Buffer& got, Bytes size, const Codes& expected,
                  const Codes& a, const Codes& b = {}) {
  if (got == pack(expected, size)) return;
  const Codes codes = unpack(got, size);
  const auto i = std::mismatch(codes.begin(), codes.end(), expected.begin()).first - codes.begin();
  ADD_FAILURE() << fmt::format("the {} gives {:#x}, not {:#x}, for {:#x} {}", who, codes[i],
                               expected[i], a[i], b.empty() ? "" : fmt::format("and {:#x}", b[i]));
}

Buffer evaluated(ReduceOp op, DataType type, const std::vector<const std::byte*>& inputs,
                 std::size_t bytes, const std::vector<ReductionStep>& steps) {
  Buffer result(bytes, std::byte{0x55});
  evaluate({0, static_cast<Bytes>(bytes), steps}, op, type, inputs, result.data());
  return result;
}

/// Codes are `size` bytes each, so a pair of 16 bytes is two of them.
void expect_reduction(ReduceOp op, DataType type, NumericRules rules, Bytes size, const Codes& a,
                      const Codes& b, const Codes& expected) {
  SCOPED_TRACE(describe(name_of(op), type, rules));
  Buffer left = pack(a, size);
  Buffer right = pack(b, size);
  if (op != ReduceOp::Avg) {
    const Buffer result = evaluated(op, type, {left.data(), right.data()}, left.size(),
                                    {input(0), input(1), combine(rules)});
    expect_codes("reference", result, size, expected, a, b);
  }
  // One byte in front misaligns them.
  left.insert(left.begin(), std::byte{});
  right.insert(right.begin(), std::byte{});
  reduce_into(op, type, rules, &left[1], &right[1], a.size() * size / element_size(type, op));
  left.erase(left.begin());
  expect_codes("model", left, size, expected, a, b);
}

Codes every_code(Bytes size) {
  Codes codes(std::size_t{1} << (8 * size));
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}

/// Zeros, subnormals, extremes, infinities, NaNs, and values whose sums tie.
Codes corners(const Oracle& format) {
  if (format.size() == 1) return every_code(1);
  const std::uint64_t unit = format.unit();
  const std::uint64_t top = format.sign() / unit - 1;
  const std::uint64_t precision = format.fraction_bits + 1;
  Codes codes;
  for (const std::uint64_t exponent : Codes{0, 1, 2, top / 2 - precision - 1, top / 2 - precision,
                                            top / 2, top - 1 - precision, top - 1, top}) {
    for (const std::uint64_t fraction : Codes{0, 1, unit / 2, unit - 2, unit - 1}) {
      codes.push_back(exponent * unit + fraction);
      codes.push_back(exponent * unit + fraction + format.sign());
    }
  }
  return codes;
}

std::uint64_t any_code(RandomStream& random, Bytes size) {
  return random.next() >> (64 - 8 * size);
}

std::pair<Codes, Codes> every_pair(const Codes& codes) {
  std::pair<Codes, Codes> pairs;
  for (const std::uint64_t code : codes) {
    pairs.first.insert(pairs.first.end(), codes.size(), code);
    pairs.second.insert(pairs.second.end(), codes.begin(), codes.end());
  }
  return pairs;
}

void compare_with_mpfr(const Oracle& format, const Codes& a, const Codes& b, int rule_sets) {
  for (int set = 0; set < rule_sets; ++set) {
    for (const ReduceOp op : kSumMinMax) {
      Codes expected(a.size());
      for (std::size_t i = 0; i < a.size(); ++i) {
        expected[i] = format.reduce(op, kRules[set], a[i], b[i]);
      }
      expect_reduction(op, format.type, kRules[set], format.size(), a, b, expected);
    }
  }
}

TEST(Arithmetic, EveryFp8PairAgreesWithMpfrUnderEveryRule) {
  const auto [a, b] = every_pair(every_code(1));
  compare_with_mpfr(kE4m3, a, b, 4);
  compare_with_mpfr(kE5m2, a, b, 4);
}

TEST(Arithmetic, WiderFloatsAgreeWithMpfr) {
  RandomStream random(1, "operands");
  for (const Oracle& format : {kFp64, kFp32, kBf16, kFp16}) {
    auto [a, b] = every_pair(corners(format));
    for (int trial = 0; trial < 40001; ++trial) {
      // Operands of like size are the ones that round and cancel.
      a.push_back(trial % 8 == 0 ? random.next() % (4 * format.unit())
                                 : any_code(random, format.size()));
      const std::uint64_t gap = random.next() % (format.unit() << 6) >> random.below(12);
      b.push_back((a.back() + gap) % format.sign() + random.below(2) * format.sign());
    }
    compare_with_mpfr(format, a, b, 2);
  }
}

TEST(Arithmetic, MatchesCasesWorkedByHand) {
  const auto sum = [](const Oracle& format, NumericRules rules, const Codes& row) {
    expect_reduction(ReduceOp::Sum, format.type, rules, format.size(), {row[0]}, {row[1]},
                     {row[2]});
  };
  sum(kBf16, {}, {0x4380, 0x3f80, 0x4380});              // 256 + 1
  sum(kFp32, {}, {0x7f800000, 0xff800000, 0x7fc00000});  // inf - inf
  sum(kFp16, {}, {0xfc01, 0x3c00, 0x7e00});              // A NaN loses its sign and payload.
  sum(kFp16, {true}, {0x8401, 0x0400, 0x8000});          // A flushed result keeps its sign.
  sum(kE4m3, {false, false}, {0x7e, 0x58, 0x7e});        // 448 + 16 ties down.
  sum(kE4m3, {false, false}, {0xfe, 0xd9, 0x7f});        // -448 - 18
  sum(kE4m3, {false, true}, {0xfe, 0xd9, 0xfe});
  sum(kE5m2, {false, true}, {0x7c, 0x00, 0x7b});  // inf + 0
  expect_reduction(ReduceOp::Min, DataType::Fp16, {}, 2, {0, 0x7e00}, {0x8000, 1}, {0x8000, 1});
  expect_reduction(ReduceOp::Avg, DataType::Fp16, {}, 2, {0x3c00}, {0x3c00}, {0x4000});
}

/// Values of `from` on and beside those of `to` and its ties, where rounding twice would show.
Codes conversion_cases(const Oracle& from, const Oracle& to, RandomStream& random) {
  Codes codes = corners(from);
  Codes targets = corners(to);
  for (int trial = 0; trial < 500 && from.size() > 1; ++trial) {
    codes.push_back(any_code(random, from.size()));
    targets.push_back(any_code(random, to.size()));
  }
  for (const std::uint64_t target : targets) {
    const double value = to.value(target);
    const bool is_last = target % to.sign() == to.largest;
    const double gap = is_last ? value - to.value(target - 1) : to.value(target + 1) - value;
    for (const std::uint64_t near : {from.code(value), from.code(value + gap / 2)}) {
      codes.insert(codes.end(), {near, near ^ 1, near % from.sign() == 0 ? near : near - 1});
    }
  }
  return codes;
}

TEST(Arithmetic, ConversionsRoundOnce) {
  RandomStream random(1, "conversions");
  for (const Oracle& from : kFormats) {
    for (const Oracle& to : kFormats) {
      const Codes codes = conversion_cases(from, to, random);
      const Buffer source = pack(codes, from.size());
      for (const NumericRules rules : kRules) {
        SCOPED_TRACE(describe(fmt::format("{} to", name_of(from.type)), to.type, rules));
        Codes there = codes;
        Codes back = codes;
        for (std::size_t i = 0; i < codes.size() && from.type != to.type; ++i) {
          there[i] = to.code(from.value(codes[i], rules), rules);
          back[i] = from.code(to.value(there[i]), {false, false});
        }
        Buffer target(codes.size() * to.size());
        convert(from.type, to.type, rules, source.data(), target.data(), codes.size());
        expect_codes("model", target, to.size(), there, codes);
        // An order ends in the type that it began with, so the reference makes a round trip.
        const Buffer returned = evaluated(
            ReduceOp::Sum, from.type, {source.data()}, source.size(),
            {input(0), convert_to(to.type, rules), convert_to(from.type, {false, false})});
        expect_codes("reference", returned, from.size(), back, codes);
      }
    }
  }
}

/// Every member but the first gives `zero`, so the reference averages only the first's values.
void expect_quotients(DataType type, NumericRules rules, const Codes& codes, std::uint64_t zero,
                      int divisor, const Codes& expected) {
  SCOPED_TRACE(describe(fmt::format("1/{} of", divisor), type, rules));
  const Bytes size = size_of(type);
  Buffer data = pack(codes, size);
  if (divisor < 1000) {
    const Buffer zeros = pack(Codes(codes.size(), zero), size);
    std::vector<const std::byte*> inputs{data.data()};
    inputs.resize(divisor, zeros.data());
    std::vector<ReductionStep> steps;
    for (int member = 0; member < divisor; ++member) {
      steps.push_back(input(member));
      if (is_float(type)) steps.push_back(scaling(rules));
      if (member > 0) steps.push_back(combine({false, false}));
    }
    if (!is_float(type)) steps.push_back(average());
    expect_codes("reference", evaluated(ReduceOp::Avg, type, inputs, data.size(), steps), size,
                 expected, codes);
  }
  if (is_float(type)) {
    scale(type, rules, data.data(), codes.size(), divisor);
  } else {
    divide(type, data.data(), codes.size(), divisor);
  }
  expect_codes("model", data, size, expected, codes);
}

TEST(Arithmetic, AnAverageScalesFloatsByTheRoundedReciprocal) {
  RandomStream random(1, "dividends");
  for (const Oracle& format : kFormats) {
    Codes codes = corners(format);
    while (format.size() > 1 && codes.size() < 2000) {
      codes.push_back(any_code(random, format.size()));
    }
    for (const NumericRules rules : kRules) {
      for (const int divisor : {1, 2, 3, 7, 100, 65537, (1 << 28) - 1}) {
        Codes expected = codes;
        for (std::uint64_t& code : expected) code = format.scale(rules, code, divisor);
        expect_quotients(format.type, rules, codes, format.sign(), divisor, expected);
      }
    }
  }
}

/// `before` says whether one value is wanted more than another, and `kept` what becomes of it.
template <class Before, class Kept>
void expect_locations(ReduceOp op, DataType type, NumericRules rules, const Codes& values,
                      Before before, Kept kept) {
  const auto [a, b] = every_pair(values);
  std::array<Codes, 3> columns;
  const auto push = [&](int column, std::uint64_t value, std::int32_t index) {
    columns[column].insert(columns[column].end(), {value, static_cast<std::uint32_t>(index)});
  };
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const std::int32_t index : {-1, 70000}) {
      const bool second = before(b[i], a[i]) || (!before(a[i], b[i]) && index < 5);
      push(0, a[i], 5);
      push(1, b[i], index);
      push(2, kept(second ? b[i] : a[i]), second ? index : 5);
    }
  }
  expect_reduction(op, type, rules, element_size(type, op) / 2, columns[0], columns[1], columns[2]);
}

TEST(Arithmetic, FloatLocationsSkipNanAndTakeTheLowerIndex) {
  for (const Oracle& format : kFormats) {
    const std::uint64_t sign = format.sign();
    const Codes values{0,
                       sign,
                       1,
                       sign + 1,
                       format.unit(),
                       sign + sign / 2,
                       format.largest,
                       format.nan,
                       format.largest + 1,
                       2 * sign - 1};
    for (const NumericRules rules : kRules) {
      for (const ReduceOp op : {ReduceOp::MinLoc, ReduceOp::MaxLoc}) {
        const auto key = [&](std::uint64_t code) {
          const double value = format.value(code, rules) * (op == ReduceOp::MinLoc ? 1 : -1);
          return std::isnan(value) ? std::tuple(1, 0.0, false)
                                   : std::tuple(0, value, !std::signbit(value));
        };
        expect_locations(
            op, format.type, rules, values, [&](auto a, auto b) { return key(a) < key(b); },
            [&](std::uint64_t code) { return format.code(format.value(code, rules), rules); });
      }
    }
  }
}

__extension__ using Wide = __int128;

Wide plain_result(ReduceOp op, Wide a, Wide b) {
  if (op == ReduceOp::Min) return std::min(a, b);
  if (op == ReduceOp::Max) return std::max(a, b);
  if (op == ReduceOp::And) return a & b;
  if (op == ReduceOp::Or) return a | b;
  if (op == ReduceOp::Xor) return a ^ b;
  if (op == ReduceOp::LogicalAnd) return a != 0 && b != 0;
  if (op == ReduceOp::LogicalOr) return a != 0 || b != 0;
  if (op == ReduceOp::LogicalXor) return (a == 0) != (b == 0);
  return a + b;
}

TEST(Arithmetic, IntegersAgreeWithPlainCpp) {
  RandomStream random(1, "integers");
  for (const char* name :
       {"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"}) {
    const DataType type = parse_data_type(name);
    const Bytes size = size_of(type);
    const std::uint64_t top = std::uint64_t{1} << (8 * size - 1);
    const auto value = [&](std::uint64_t code) {
      return name[0] == 'i' && code >= top ? code - 2 * Wide{top} : code;
    };
    const auto wrapped = [&](Wide any) { return static_cast<std::uint64_t>(any) & (2 * top - 1); };
    Codes codes{0, 1, 2, top - 1, top, top + 1, 2 * top - 1};
    while (codes.size() < 31) codes.push_back(any_code(random, size));
    const auto [a, b] = every_pair(codes);
    for (const char* op_name :
         {"sum", "avg", "min", "max", "band", "bor", "bxor", "land", "lor", "lxor"}) {
      const ReduceOp op = parse_reduce_op(op_name);
      Codes expected(a.size());
      for (std::size_t i = 0; i < a.size(); ++i) {
        expected[i] = wrapped(plain_result(op, value(a[i]), value(b[i])));
      }
      expect_reduction(op, type, {}, size, a, b, expected);
    }
    expect_locations(
        ReduceOp::MinLoc, type, {}, codes, [&](auto x, auto y) { return value(x) < value(y); },
        wrapped);
    expect_locations(
        ReduceOp::MaxLoc, type, {}, codes, [&](auto x, auto y) { return value(x) > value(y); },
        wrapped);
    for (const int divisor : {1, 3, 128, 300}) {
      Codes expected = codes;
      for (std::uint64_t& code : expected) code = wrapped(value(code) / divisor);
      expect_quotients(type, {}, codes, 0, divisor, expected);
    }
  }
}

// One element at a time is too few for any vector loop, so that is the scalar reference.
TEST(Arithmetic, EveryVectorUnitGivesTheBitsOfTheScalarCode) {
  constexpr std::int64_t kCount = 4099;
  RandomStream random(1, "bits");
  const auto noise = [&] {
    Buffer buffer(8 * kCount);
    for (std::byte& each : buffer) each = static_cast<std::byte>(random.next());
    return buffer;
  };
  for (const DataType type : {DataType::Fp64, DataType::Fp32, DataType::Bf16, DataType::Fp16,
                              DataType::Fp8E4m3, DataType::Fp8E5m2}) {
    for (const NumericRules rules : kRules) {
      SCOPED_TRACE(describe("vectors of", type, rules));
      const Buffer a = noise();
      const Buffer b = noise();
      const auto compute = [&, size = size_of(type)](std::int64_t step, VectorUnit unit) {
        std::array<Buffer, 3> results{a, a, a};
        for (std::int64_t at = 0; at < kCount; at += step) {
          reduce_into(ReduceOp::Sum, type, rules, &results[0][at * size], &b[at * size], step,
                      unit);
          convert(type, DataType::Fp32, rules, &b[at * size], &results[1][at * 4], step, unit);
          convert(DataType::Fp32, type, rules, &b[at * 4], &results[2][at * size], step, unit);
        }
        return results;
      };
      const auto scalar = compute(1, VectorUnit::Baseline);
      for (const VectorUnit unit : {VectorUnit::Baseline, VectorUnit::Avx2, VectorUnit::Avx512})
        EXPECT_TRUE(compute(kCount, std::min(unit, best_vector_unit())) == scalar);
    }
  }
}

TEST(Arithmetic, RefusesWhatIsNotDefined) {
  EXPECT_THROW(reduce_into(ReduceOp::Xor, DataType::Fp32, {}, nullptr, nullptr, 0), InternalError);
  EXPECT_THROW(convert(DataType::Int8, DataType::Fp32, {}, nullptr, nullptr, 0), InternalError);
  EXPECT_THROW(divide(DataType::Int8, nullptr, 0, 0), InternalError);
  EXPECT_THROW(scale(DataType::Fp32, {}, nullptr, 0, 0), InternalError);
  EXPECT_THROW(parse_reduce_op("prod"), InputError);
}

/// Every code meets every rotation of them all. The loops over elements are the libraries', which
/// are optimised.
void compare_every_pair(DataType type, NumericRules rules) {
  constexpr Bytes kCodes = 1 << 16;
  const Buffer codes = pack(every_code(2), 2);
  Buffer twice = codes;
  twice.insert(twice.end(), codes.begin(), codes.end());
  const ReductionOrder order{0, 2 * kCodes, {input(0), input(1), combine(rules)}};
  Buffer model(codes.size());
  Buffer reference(codes.size());
  for (const ReduceOp op : kSumMinMax) {
    for (Bytes rotation = 0; rotation < kCodes; ++rotation) {
      std::memcpy(model.data(), codes.data(), codes.size());
      reduce_into(op, type, rules, model.data(), &twice[2 * rotation], kCodes);
      evaluate(order, op, type, {codes.data(), &twice[2 * rotation]}, reference.data());
      if (std::memcmp(model.data(), reference.data(), model.size()) == 0) continue;
      SCOPED_TRACE(describe(name_of(op), type, rules));
      const Codes rotated = unpack({twice.begin() + 2 * rotation, twice.end()}, 2);
      return expect_codes("model", model, 2, unpack(reference, 2), every_code(2), rotated);
    }
  }
}

TEST(LongArithmetic, EveryFp16Pair) { compare_every_pair(DataType::Fp16, {}); }
TEST(LongArithmetic, EveryBf16Pair) { compare_every_pair(DataType::Bf16, {}); }
TEST(LongArithmetic, EveryFp16PairFlushed) { compare_every_pair(DataType::Fp16, {true}); }
TEST(LongArithmetic, EveryBf16PairFlushed) { compare_every_pair(DataType::Bf16, {true}); }

}  // namespace
}  // namespace inflight::testing
