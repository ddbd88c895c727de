// Beats for the ALU: the corners of each type, values on and beside ties, and a random mix.

#include <array>
#include <cstring>

#include "models/base/containers.h"
#include "testbenches/cosim/bench/stimulus.h"
#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/cosim/contracts/float_layout.h"

namespace inflight {
namespace {

using Request = AluBlock::Request;
using Code = std::uint64_t;
using Codes = std::vector<Code>;

constexpr std::array<NumericRules, 4> kRules{
    {{false, false}, {true, true}, {false, true}, {true, false}}};
/// Floats take the first kFloatOps.
constexpr std::array kOps{ReduceOp::Sum,        ReduceOp::Min,       ReduceOp::Max,
                          ReduceOp::And,        ReduceOp::Or,        ReduceOp::Xor,
                          ReduceOp::LogicalAnd, ReduceOp::LogicalOr, ReduceOp::LogicalXor};
constexpr std::uint32_t kFloatOps = 3;
constexpr std::array kIntegers{DataType::Int8,   DataType::Uint8, DataType::Int16,
                               DataType::Uint16, DataType::Int32, DataType::Uint32,
                               DataType::Int64,  DataType::Uint64};

using Format = FloatLayout;

constexpr Format kFp32 = Format::of(DataType::Fp32);
constexpr std::array kNarrowFormats{Format::of(DataType::Bf16), Format::of(DataType::Fp16),
                                    Format::of(DataType::Fp8E4m3), Format::of(DataType::Fp8E5m2)};

std::vector<Format> formats_of(const Shape& shape) {
  std::vector<Format> formats(kNarrowFormats.begin(), kNarrowFormats.end());
  formats.push_back(kFp32);
  if (shape.fp64 != 0) formats.push_back(Format::of(DataType::Fp64));
  return formats;
}

Codes corners_of(const Format& format) {
  const Code unit = format.min_normal();
  const Code half_a_place = format.one() - (format.fraction_bits + 1) * unit;
  Codes codes;
  for (const Code magnitude :
       {Code{0}, Code{1}, unit - 1, unit, unit + 1, half_a_place, format.one(), format.one() + 1,
        format.overflow() - 1, format.overflow(), format.sign() - 1}) {
    codes.insert(codes.end(), {magnitude, magnitude | format.sign()});
  }
  return codes;
}

Codes corners_of(DataType integer) {
  const Code top = Code{1} << (8 * size_of(integer) - 1);
  return {0, 1, top / 2, top - 1, top, top + 1, ~Code{0}};
}

/// Often a run of ones or a single one, for long carries and lone sticky bits.
Code any_bits(int bits, RandomStream& random) {
  const Code place = Code{1} << random.below(bits);
  const std::array<Code, 8> choices{0,      ~Code{0},      place,         place - 1,
                                    -place, random.next(), random.next(), random.next()};
  return pick(choices, random) & (~Code{0} >> (64 - bits));
}

/// Codes are cut to their type's size when they are packed.
Code any_float(const Format& format, RandomStream& random) {
  const Code step = random.below(3);
  const std::array<Code, 4> exponents{step, ~step, random.next(), random.next()};
  return (pick(exponents, random) << format.fraction_bits ^ random.below(2) * format.sign()) |
         any_bits(format.fraction_bits, random);
}

/// Operands of like size are the ones that round and cancel.
Code float_near(Code code, const Format& format, RandomStream& random) {
  const Code sign = random.below(2) * format.sign();
  const std::uint32_t kind = random.below(8);
  if (kind == 0) return any_float(format, random);
  if (kind < 3) return (code + any_bits(format.fraction_bits, random)) ^ sign;
  const Code distance = random.below(kind < 5 ? 3 : format.fraction_bits + 6);
  const Code exponent = (code >> format.fraction_bits) + (kind % 2 == 0 ? distance : -distance);
  return (exponent << format.fraction_bits | any_bits(format.fraction_bits, random)) ^ sign;
}

Code widened(Code code, const Format& format) {
  Code wide = 0;
  convert(format.type, DataType::Fp32, kRules[0], reinterpret_cast<const std::byte*>(&code),
          reinterpret_cast<std::byte*>(&wide), 1);
  return wide;
}

/// The fp32 code halfway from a code of a narrow format to the next.
Code tie_above(Code code, const Format& format) {
  const Code magnitude = code % format.sign();
  // Subnormals are spaced evenly in value, and so not as fp32 codes.
  if (magnitude < format.min_normal() && format.exponent_bits < kFp32.exponent_bits) {
    const Code twice = widened(code + magnitude + 1, format);
    return twice - kFp32.min_normal();
  }
  return widened(code, format) + (Code{1} << (kFp32.fraction_bits - format.fraction_bits - 1));
}

/// Packs elements into beats, whose other bytes are random. It leaves out what the ALU lacks.
class Beats {
 public:
  Beats(Script<AluBlock>& script, const Shape& shape, RandomStream& random)
      : script_(script), shape_(shape), random_(random) {}

  void begin(NumericRules rules) { script_.begin({0, shape_.bytes, shape_.stages, rules}); }

  std::size_t lanes(const Request& kind) const { return shape_.bytes / accumulator_size(kind); }

  bool takes(const Request& kind) const { return can_do(shape_, kind); }
  /// Sum, unless the ALU has none.
  ReduceOp first_op() const {
    return *find_if(kOps, [&](ReduceOp op) { return has_operation(shape_, op); });
  }

  /// As many beats like `kind` as the operands need. There may be no accumulators.
  void add(Request kind, const Codes& accumulators, const Codes& operands) {
    if (!takes(kind) || !applies_to(kind.op, kind.type)) return;
    const Bytes operand_size = kind.wide_operand ? accumulator_size(kind) : size_of(kind.type);
    for (std::size_t first = 0; first < operands.size(); first += lanes(kind)) {
      kind.accumulator = packed(accumulators, first, lanes(kind), accumulator_size(kind));
      kind.operand = packed(operands, first, lanes(kind), operand_size);
      script_.add(kind);
    }
  }

  void add_every_pair(ReduceOp op, DataType type, const Codes& codes) {
    Codes accumulators;
    Codes operands;
    for (const Code code : codes) {
      accumulators.insert(accumulators.end(), codes.size(), code);
      append(operands, codes);
    }
    add({op, type, false, false, false, {}, {}}, accumulators, operands);
  }

 private:
  static Bytes accumulator_size(const Request& kind) {
    return size_of(kind.wide ? DataType::Fp32 : kind.type);
  }

  AluBlock::Data packed(const Codes& codes, std::size_t first, std::size_t count, Bytes size) {
    AluBlock::Data data(shape_.bytes);
    for (std::byte& byte : data) byte = static_cast<std::byte>(random_.next());
    for (std::size_t lane = 0; lane < count && first + lane < codes.size(); ++lane) {
      std::memcpy(&data[lane * size], &codes[first + lane], size);
    }
    return data;
  }

  Script<AluBlock>& script_;
  Shape shape_;
  RandomStream& random_;
};

/// The cover points watch the first lane, so each of these sums gets a beat of its own.
void add_notable_sums(Beats& beats, const Format& format) {
  const Code unit = format.min_normal();
  const Code largest = format.overflow() - 1;
  for (const auto& [accumulator, operand] : {std::pair{format.one(), format.one() + 1},
                                             {format.one(), format.one() | format.sign()},
                                             {unit, (unit + 1) | format.sign()},
                                             {largest, largest},
                                             {format.sign() - 1, unit}}) {
    beats.add({ReduceOp::Sum, format.type, false, false, false, {}, {}}, {accumulator}, {operand});
  }
}

void float_corners(Script<AluBlock>& script, const Shape& shape, RandomStream& random) {
  Beats beats(script, shape, random);
  for (const NumericRules rules : {kRules[0], kRules[1]}) {
    beats.begin(rules);
    for (const Format& format : formats_of(shape)) {
      add_notable_sums(beats, format);
      for (std::uint32_t op = 0; op < kFloatOps; ++op) {
        beats.add_every_pair(kOps[op], format.type, corners_of(format));
      }
    }
  }
}

void integer_corners(Script<AluBlock>& script, const Shape& shape, RandomStream& random) {
  Beats beats(script, shape, random);
  beats.begin({});
  for (const DataType type : kIntegers) {
    for (const ReduceOp op : kOps) beats.add_every_pair(op, type, corners_of(type));
  }
}

void conversions(Script<AluBlock>& script, const Shape& shape, RandomStream& random) {
  Beats beats(script, shape, random);
  for (const NumericRules rules : kRules) {
    beats.begin(rules);
    for (const Format& format : kNarrowFormats) {
      Codes narrow = corners_of(format);
      for (int bit = 0; bit < format.fraction_bits; ++bit) narrow.push_back(Code{3} << bit);
      Codes wide = corners_of(kFp32);
      wide.push_back(kFp32.overflow() + 1);
      for (const Code code : narrow) {
        const Code tie = tie_above(code, format);
        wide.insert(wide.end(), {tie - 1, tie, tie + 1});
      }
      narrow.push_back(format.overflow() + 1);
      beats.add({beats.first_op(), format.type, false, false, true, {}, {}}, {}, narrow);
      beats.add({beats.first_op(), format.type, true, false, true, {}, {}}, {}, narrow);
      beats.add({beats.first_op(), format.type, true, true, true, {}, {}}, {}, wide);
    }
  }
}

/// This and the next return whether they drew a beat that the ALU takes.
bool add_random_floats(Beats& beats, const Format& format, RandomStream& random) {
  const ReduceOp op = random.below(2) == 0 ? ReduceOp::Sum : kOps[random.below(kFloatOps)];
  const bool wide = size_of(format.type) < size_of(DataType::Fp32) && random.below(3) == 0;
  const Request kind{op, format.type, wide, wide && random.below(2) == 0, random.below(8) == 0,
                     {}, {}};
  if (!beats.takes(kind)) return false;
  Codes accumulators;
  Codes operands;
  while (operands.size() < beats.lanes(kind)) {
    const Code member = any_float(format, random);
    const Code operand = kind.wide_operand
                             ? widened(member, format) ^ any_bits(kFp32.fraction_bits, random)
                             : member;
    operands.push_back(operand);
    accumulators.push_back(wide ? float_near(widened(member, format), kFp32, random)
                                : float_near(member, format, random));
  }
  beats.add(kind, accumulators, operands);
  return true;
}

bool add_random_integers(Beats& beats, DataType type, RandomStream& random) {
  const Request kind{pick(kOps, random), type, false, false, random.below(8) == 0, {}, {}};
  if (!beats.takes(kind)) return false;
  const int bits = static_cast<int>(8 * size_of(type));
  Codes accumulators;
  Codes operands;
  while (operands.size() < beats.lanes(kind)) {
    accumulators.push_back(any_bits(bits, random));
    operands.push_back(any_bits(bits, random) ^ random.below(2) * accumulators.back());
  }
  beats.add(kind, accumulators, operands);
  return true;
}

void random_beats(Script<AluBlock>& script, const Shape& shape, RandomStream& random) {
  Beats beats(script, shape, random);
  const std::vector<Format> formats = formats_of(shape);
  // Wider beats try more elements each.
  const int count = 400 + 8000 / shape.bytes;
  for (const NumericRules rules : kRules) {
    beats.begin(rules);
    for (int beat = 0; beat < count;) {
      const bool is_added = random.below(5) == 0
                                ? add_random_integers(beats, pick(kIntegers, random), random)
                                : add_random_floats(beats, pick(formats, random), random);
      if (is_added) ++beat;
    }
  }
}

}  // namespace

std::vector<Stimulus> alu_stimuli() {
  return {{"float_corners", float_corners},
          {"integer_corners", integer_corners},
          {"conversions", conversions},
          {"random", random_beats}};
}

}  // namespace inflight
