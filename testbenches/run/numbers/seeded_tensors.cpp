#include <algorithm>
#include <array>
#include <cstring>

#include "models/numeric/vector_loop.h"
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

/// A part of a tensor, and the stream of the whole.
struct Part {
  RandomStream& random;
  std::byte* data;
  Bytes bytes;
  Bytes offset;
};

/// Each Word of the tensor is the low bytes of `make(its index, a random number)`. The first and
/// the last may be cut short.
template <class Word, class Make>
void fill_words(const Part& part, Make make) {
  constexpr Bytes kSize = sizeof(Word);
  Bytes index = part.offset / kSize;
  part.random.skip(index);
  const auto fill_some = [&](Bytes at, Bytes skipped, Bytes bytes) {
    const auto word = static_cast<Word>(make(index++, part.random.next()));
    std::memcpy(part.data + at, reinterpret_cast<const std::byte*>(&word) + skipped, bytes);
  };
  const Bytes head = std::min((kSize - part.offset % kSize) % kSize, part.bytes);
  if (head > 0) fill_some(0, part.offset % kSize, head);
  const Bytes words = (part.bytes - head) / kSize;
  run_on(best_vector_unit(), [make, index, words, data = part.data + head, &part] {
    // A store to `data` cannot change a local copy, so its state stays in a register.
    RandomStream local = part.random;
    for (Bytes each = 0; each < words; ++each) {
      const auto word = static_cast<Word>(make(index + each, local.next()));
      std::memcpy(data + each * kSize, &word, kSize);
    }
    part.random = local;
  });
  index += words;
  if (const Bytes at = head + words * kSize; at < part.bytes) fill_some(at, 0, part.bytes - at);
}

void fill_plain(const Part& part, DataType type) {
  const Shape one = shape_of(type, false);
  const std::uint64_t repeat = ones(64) / ones(8 * size_of(type));
  const Shape all{one.keep * repeat, one.add * repeat};
  fill_words<std::uint64_t>(
      part, [all](Bytes, std::uint64_t bits) { return (bits & all.keep) + all.add; });
}

/// A value, and then the index in the upper half of a Pair.
template <class Pair>
void fill_pairs(const Part& part, DataType type, int member) {
  const Pair index = Pair{static_cast<std::uint32_t>(member)} << 4 * sizeof(Pair);
  fill_words<Pair>(part, [index, shape = shape_of(type, true)](Bytes, std::uint64_t bits) {
    return ((bits & shape.keep) + shape.add) | index;
  });
}

/// Over many members, an And of even chances is always false and an Or always true, which would
/// hide a lost member. So the chance that an element decides the result goes by its position, from
/// 1/2 to 1/2048, and at any number of members some results hang on a single one.
template <class Word>
void fill_deciding(const Part& part, ReduceOp op) {
  fill_words<Word>(part, [op](Bytes index, std::uint64_t bits) -> std::uint64_t {
    const Bytes position = index % 11 + 1;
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
                 Bytes bytes, Bytes offset) {
  __extension__ using WidePair = unsigned __int128;
  const Part part{random, data, bytes, offset};
  const Bytes size = size_of(type);
  if (carries_index(op) && size == 8) return fill_pairs<WidePair>(part, type, member);
  if (carries_index(op)) return fill_pairs<std::uint64_t>(part, type, member);
  if (op == ReduceOp::Xor || applies_to(op, DataType::Fp32)) return fill_plain(part, type);
  if (op == ReduceOp::And || op == ReduceOp::Or || size == 8)
    return fill_deciding<std::uint64_t>(part, op);
  if (size == 4) return fill_deciding<std::uint32_t>(part, op);
  if (size == 2) return fill_deciding<std::uint16_t>(part, op);
  fill_deciding<std::uint8_t>(part, op);
}

}  // namespace inflight
