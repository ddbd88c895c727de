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
    bool wide_operand;  ///< The operand is fp32 already, from a switch below.
    bool first;         ///< The operand starts the sum, and `accumulator` is ignored.
    Data accumulator;
    Data operand;
  };

  struct Result {
    Data sum;
    Data narrow;        ///< The sum rounded to `type`, and then zeros.
    int tolerance = 0;  ///< No port: how many ULP a twin that rounds in its own way may be off.
  };

  static int latency(const Config& config) { return config.depth; }

  explicit AluBlock(const Config& config) : rules_(config.rules) {}

  Result step(const Request& request) const {
    const DataType kept = request.wide ? DataType::Fp32 : request.type;
    const std::int64_t count = static_cast<Bytes>(request.operand.size()) / size_of(kept);
    Result result{request.accumulator, Data(request.operand.size())};
    accumulate(result.sum, kept, request.operand, request.wide_operand ? kept : request.type, count,
               request.op, rules_, request.first);
    convert(kept, request.type, rules_, result.sum.data(), result.narrow.data(), count);
    return result;
  }

  /// Widens `count` elements of `operand`, and combines them into `sum`. The `first` operand
  /// replaces the sum, which keeps a sum of negative zeros negative. SlotValue calls it on whole
  /// slots.
  static void accumulate(Data& sum, DataType sum_type, const Data& operand, DataType operand_type,
                         std::int64_t count, ReduceOp op, NumericRules rules, bool first) {
    const bool widens = operand_type != sum_type;
    Data widened(widens ? count * size_of(sum_type) : 0);
    if (widens) convert(operand_type, sum_type, rules, operand.data(), widened.data(), count);
    const Data& ready = widens ? widened : operand;
    if (first) {
      sum = ready;
    } else {
      reduce_into(op, sum_type, rules, sum.data(), ready.data(), count);
    }
  }

 private:
  NumericRules rules_;
};

}  // namespace inflight
