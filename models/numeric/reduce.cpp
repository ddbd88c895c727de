#include "models/numeric/reduce.h"

#include <fmt/core.h>

#include <functional>
#include <limits>

#include "models/base/errors.h"
#include "models/numeric/float_codec.h"
#include "models/numeric/vector_loop.h"

namespace inflight {
namespace {

using codec::Floats;
using codec::load;
using codec::store;

void require_members(int members) {
  if (members < 1) throw InternalError(fmt::format("cannot average over {} members", members));
}

/// Gives integers what min and max ask of Floats.
template <class Integer>
struct Integers {
  using Bits = Integer;
  static bool is_nan(Bits) { return false; }
  static Bits rank(Bits bits) { return bits; }
  static Bits selected(Bits bits) { return bits; }
};

template <class Action>
void with_floats(DataType type, NumericRules rules, Action action) {
  if (type == DataType::Fp64) return action(Floats<codec::Fp64>(rules));
  if (type == DataType::Fp32) return action(Floats<codec::Fp32>(rules));
  if (type == DataType::Bf16) return action(Floats<codec::Bf16>(rules));
  if (type == DataType::Fp16) return action(Floats<codec::Fp16>(rules));
  if (type == DataType::Fp8E4m3) return action(Floats<codec::Fp8E4m3>(rules));
  if (type == DataType::Fp8E5m2) return action(Floats<codec::Fp8E5m2>(rules));
  throw InternalError(fmt::format("{} is not a float type", name_of(type)));
}

template <class Action>
void with_integers(DataType type, Action action) {
  if (type == DataType::Int8) return action(Integers<std::int8_t>());
  if (type == DataType::Uint8) return action(Integers<std::uint8_t>());
  if (type == DataType::Int16) return action(Integers<std::int16_t>());
  if (type == DataType::Uint16) return action(Integers<std::uint16_t>());
  if (type == DataType::Int32) return action(Integers<std::int32_t>());
  if (type == DataType::Uint32) return action(Integers<std::uint32_t>());
  if (type == DataType::Int64) return action(Integers<std::int64_t>());
  if (type == DataType::Uint64) return action(Integers<std::uint64_t>());
  throw InternalError(fmt::format("{} is not an integer type", name_of(type)));
}

struct Operands {
  std::byte* accumulator;
  const std::byte* operand;
  std::int64_t count;
  VectorUnit unit;
};

// The loops take everything by value: a store through std::byte* could change anything else, and
// then they would not vectorise.

template <class Bits, class Combine>
[[gnu::flatten]] void combine_each(Operands in, Combine combine) {
  for (std::size_t at = 0; at < in.count * sizeof(Bits); at += sizeof(Bits)) {
    const auto result = combine(load<Bits>(in.accumulator + at), load<Bits>(in.operand + at));
    store(in.accumulator + at, static_cast<Bits>(result));
  }
}

template <class From, class To, class Change>
[[gnu::flatten]] void change_each(const std::byte* source, std::byte* target, std::int64_t count,
                                  Change change) {
  for (std::int64_t i = 0; i < count; ++i) {
    store(target + i * sizeof(To), static_cast<To>(change(load<From>(source + i * sizeof(From)))));
  }
}

/// Whether `a` is strictly the better of the two. Any number is better than NaN.
template <class Better, class Numbers, class Bits>
bool beats(Numbers numbers, Bits a, Bits b) {
  using Rank = std::numeric_limits<decltype(numbers.rank(a))>;
  constexpr auto kWorst = Better()(0, 1) ? Rank::max() : Rank::min();
  const auto rank = [numbers](Bits bits) {
    return numbers.is_nan(bits) ? kWorst : numbers.rank(bits);
  };
  return Better()(rank(a), rank(b));
}

template <class Better, class Numbers>
void select_values(Numbers numbers, Operands in) {
  using Bits = typename Numbers::Bits;
  combine_each<Bits>(in, [numbers](Bits a, Bits b) {
    return numbers.selected(beats<Better>(numbers, b, a) ? b : a);
  });
}

template <class Better, class Numbers>
void select_pairs(Numbers numbers, Operands in) {
  using Bits = typename Numbers::Bits;
  constexpr std::size_t kHalf = std::max(sizeof(Bits), sizeof(std::int32_t));
  for (std::size_t at = 0; at < in.count * 2 * kHalf; at += 2 * kHalf) {
    std::byte* const pair = in.accumulator + at;
    const auto a = load<Bits>(pair);
    const auto b = load<Bits>(in.operand + at);
    const auto a_index = load<std::int32_t>(pair + kHalf);
    const auto b_index = load<std::int32_t>(in.operand + at + kHalf);
    const bool replace =
        b_index < a_index ? !beats<Better>(numbers, a, b) : beats<Better>(numbers, b, a);
    std::memset(pair, 0, 2 * kHalf);
    store(pair, numbers.selected(replace ? b : a));
    store(pair + kHalf, replace ? b_index : a_index);
  }
}

template <class Format>
void calculate(ReduceOp, Floats<Format> floats, Operands in) {
  using Bits = typename Format::Bits;
  // fp32 has at least 2p + 2 bits for each narrower format, so rounding twice equals rounding once.
  run_on(in.unit, [=] {
    combine_each<Bits>(
        in, [floats](Bits a, Bits b) { return floats.narrow(floats.widen(a) + floats.widen(b)); });
  });
}

template <class Integer>
void calculate(ReduceOp op, Integers<Integer>, Operands in) {
  using Bits = std::make_unsigned_t<Integer>;
  if (op == ReduceOp::And) return combine_each<Bits>(in, std::bit_and<>());
  if (op == ReduceOp::Or) return combine_each<Bits>(in, std::bit_or<>());
  if (op == ReduceOp::Xor) return combine_each<Bits>(in, std::bit_xor<>());
  if (op == ReduceOp::LogicalAnd) return combine_each<Bits>(in, std::logical_and<bool>());
  if (op == ReduceOp::LogicalOr) return combine_each<Bits>(in, std::logical_or<bool>());
  if (op == ReduceOp::LogicalXor) return combine_each<Bits>(in, std::not_equal_to<bool>());
  combine_each<Bits>(in, std::plus<>());
}

}  // namespace

void reduce_into(ReduceOp op, DataType type, NumericRules rules, std::byte* accumulator,
                 const std::byte* operand, std::int64_t count, VectorUnit unit) {
  if (!applies_to(op, type)) {
    throw InternalError(fmt::format("{} does not apply to {}", name_of(op), name_of(type)));
  }
  const Operands in{accumulator, operand, count, unit};
  const auto reduce = [&](auto numbers) {
    if (op == ReduceOp::Min) return select_values<std::less<>>(numbers, in);
    if (op == ReduceOp::Max) return select_values<std::greater<>>(numbers, in);
    if (op == ReduceOp::MinLoc) return select_pairs<std::less<>>(numbers, in);
    if (op == ReduceOp::MaxLoc) return select_pairs<std::greater<>>(numbers, in);
    calculate(op, numbers, in);
  };
  if (is_float(type)) return with_floats(type, rules, reduce);
  with_integers(type, reduce);
}

void convert(DataType from, DataType to, NumericRules rules, const std::byte* source,
             std::byte* target, std::int64_t count, VectorUnit unit) {
  if (from == to) {
    std::copy_n(source, count * size_of(from), target);
    return;
  }
  with_floats(from, rules, [&](auto sources) {
    with_floats(to, rules, [&](auto targets) {
      using Source = decltype(sources);
      using Target = decltype(targets);
      using Common = std::common_type_t<typename Source::Native, typename Target::Native>;
      const auto loop = [=] {
        change_each<typename Source::Bits, typename Target::Bits>(
            source, target, count,
            [sources, targets](auto bits) { return targets.narrow(Common{sources.widen(bits)}); });
      };
      // A wide accumulator converts to and from fp32. Other pairs are too rare to compile twice.
      if constexpr (sizeof(typename Source::Bits) == 4 || sizeof(typename Target::Bits) == 4) {
        run_on(unit, loop);
      } else {
        loop();
      }
    });
  });
}

void scale(DataType type, NumericRules rules, std::byte* data, std::int64_t count, int members) {
  require_members(members);
  with_floats(type, rules, [&](auto floats) {
    using Bits = typename decltype(floats)::Bits;
    using Native = typename decltype(floats)::Native;
    const double factor = floats.widen(floats.narrow(static_cast<Native>(1.0 / members)));
    // A double holds the product of two narrower floats exactly, so it is rounded once.
    run_on(best_vector_unit(), [=] {
      change_each<Bits, Bits>(data, data, count, [floats, factor](Bits bits) {
        return floats.narrow(double{floats.widen(bits)} * factor);
      });
    });
  });
}

void divide(DataType type, std::byte* data, std::int64_t count, int members) {
  require_members(members);
  with_integers(type, [&](auto integers) {
    using Bits = typename decltype(integers)::Bits;
    change_each<Bits, Bits>(data, data, count, [members](Bits bits) { return bits / members; });
  });
}

}  // namespace inflight
