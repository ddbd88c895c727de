#include <algorithm>
#include <array>
#include <cstring>

#include "testbenches/run/numbers/tensors.h"

namespace inflight {
namespace {

/// Makes elements of random bits: those to keep, and what to add to move the exponent into place.
struct Shape {
  std::uint64_t keep;
  std::uint64_t add;
};

struct Gradients {
  int fraction_bits;
  int spread_bits;               ///< Exponent bits that are random.
  std::uint64_t least_exponent;  ///< Biased.
};

/// By DataType. The sums of thousands of members stay in range.
constexpr std::array<Gradients, 6> kGradients{
    {{52, 4, 1006}, {23, 4, 110}, {7, 4, 110}, {10, 4, 0}, {3, 3, 0}, {2, 3, 5}}};

std::uint64_t ones(Bytes count) { return ~std::uint64_t{0} >> (64 - count); }

/// With `few_values` there are only 16, so that they tie.
Shape shape_of(DataType type, bool few_values) {
  const Bytes width = 8 * size_of(type);
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  if (!is_float(type)) return {few_values ? sign | ones(3) : ones(width), 0};
  const Gradients& values = kGradients[static_cast<std::size_t>(type)];
  const std::uint64_t magnitude = few_values ? ones(3) << (values.fraction_bits - 1)
                                             : ones(values.fraction_bits + values.spread_bits);
  return {sign | magnitude, values.least_exponent << values.fraction_bits};
}

/// Stores the low bytes of each `next()` as one Word. The last may be cut short.
template <class Word, class Next>
void fill_words(std::byte* data, Bytes bytes, Next next) {
  constexpr Bytes kSize = sizeof(Word);
  Bytes at = 0;
  for (; at + kSize <= bytes; at += kSize) {
    const auto word = static_cast<Word>(next());
    std::memcpy(data + at, &word, kSize);
  }
  if (at >= bytes) return;
  const auto word = static_cast<Word>(next());
  std::memcpy(data + at, &word, bytes - at);
}

void fill_plain(RandomStream& random, DataType type, std::byte* data, Bytes bytes) {
  const Shape one = shape_of(type, false);
  const std::uint64_t repeat = ones(64) / ones(8 * size_of(type));
  fill_words<std::uint64_t>(data, bytes, [&, keep = one.keep * repeat, add = one.add * repeat] {
    return (random.next() & keep) + add;
  });
}

void fill_pairs(RandomStream& random, DataType type, int member, std::byte* data, Bytes bytes) {
  const Shape shape = shape_of(type, true);
  const std::uint64_t index = static_cast<std::uint32_t>(member);
  const auto value = [&] { return (random.next() & shape.keep) + shape.add; };
  if (size_of(type) < 8) {
    return fill_words<std::uint64_t>(data, bytes, [&] { return value() | index << 32; });
  }
  fill_words<std::uint64_t>(data, bytes,
                            [&, half = 0U]() mutable { return half++ % 2 == 0 ? value() : index; });
}

/// Over many members, an And of even chances is always false and an Or always true, which would
/// hide a lost member. So the chance that an element decides the result goes by its position, from
/// 1/2 to 1/2048, and at any number of members some results hang on a single one.
template <class Word>
void fill_deciding(RandomStream& random, ReduceOp op, std::byte* data, Bytes bytes) {
  int position = 0;
  fill_words<Word>(data, bytes, [&]() -> std::uint64_t {
    position = position == 11 ? 1 : position + 1;
    const std::uint64_t bits = random.next();
    const bool decides = bits >> (64 - position) == 0;
    const auto any = static_cast<Word>(bits * 0x9e3779b97f4a7c15U);
    const Word truth = std::max<Word>(any, 1);
    if (op == ReduceOp::And) return decides ? any : ones(64);
    if (op == ReduceOp::Or) return decides ? any : 0;
    return decides != (op == ReduceOp::LogicalAnd) ? truth : 0;
  });
}

}  // namespace

void fill_tensor(RandomStream& random, DataType type, ReduceOp op, int member, std::byte* data,
                 Bytes bytes) {
  // A store to `data` cannot change a local copy, so its state stays in a register.
  RandomStream local = random;
  if (carries_index(op)) {
    fill_pairs(local, type, member, data, bytes);
  } else if (op == ReduceOp::Xor || applies_to(op, DataType::Fp32)) {
    fill_plain(local, type, data, bytes);
  } else if (op == ReduceOp::And || op == ReduceOp::Or || size_of(type) == 8) {
    fill_deciding<std::uint64_t>(local, op, data, bytes);
  } else if (size_of(type) == 4) {
    fill_deciding<std::uint32_t>(local, op, data, bytes);
  } else if (size_of(type) == 2) {
    fill_deciding<std::uint16_t>(local, op, data, bytes);
  } else {
    fill_deciding<std::uint8_t>(local, op, data, bytes);
  }
  random = local;
}

}  // namespace inflight
