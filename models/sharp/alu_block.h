#pragma once

#include <vector>

#include "models/numeric/reduce.h"

namespace inflight {

/// One beat of one ALU, as a block with an RTL twin (see Twin): rtl/sharp/ifl_alu.sv. It keeps no
/// state. Elements are packed from byte 0, least significant byte first.
class AluBlock {
 public:
  using Data = std::vector<std::byte>;

  struct Config {
    Frequency clock;
    Bytes width;
    int depth;
    NumericRules rules;
  };

  /// Both vectors have the beat's length. Of a narrow operand to a wide sum, only the start counts.
  struct Request {
    ReduceOp op;
    DataType type;      ///< Of the members' elements.
    bool wide;          ///< Floats narrower than fp32 are accumulated in it.
    bool wide_operand;  ///< And so was the operand, by a switch below.
    bool first;         ///< The operand starts the sum, and `accumulator` is ignored.
    Data accumulator;
    Data operand;
  };

  struct Result {
    Data sum;
    Data narrow;  ///< The sum rounded to `type`, and then zeros.
  };

  static int latency(const Config& config) { return config.depth; }

  explicit AluBlock(const Config& config) : rules_(config.rules) {}

  Result step(const Request& request) const {
    const DataType kept = request.wide ? DataType::Fp32 : request.type;
    const std::size_t bytes = request.operand.size();
    const std::int64_t count = static_cast<Bytes>(bytes) / size_of(kept);
    Result result{Data(bytes), Data(bytes)};
    convert(request.wide_operand ? kept : request.type, kept, rules_, request.operand.data(),
            result.sum.data(), count);
    if (!request.first) {
      Data sum = request.accumulator;
      reduce_into(request.op, kept, rules_, sum.data(), result.sum.data(), count);
      result.sum = std::move(sum);
    }
    convert(kept, request.type, rules_, result.sum.data(), result.narrow.data(), count);
    return result;
  }

 private:
  NumericRules rules_;
};

}  // namespace inflight
