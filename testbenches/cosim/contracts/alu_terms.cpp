#include "testbenches/cosim/contracts/alu_terms.h"

#include <fmt/core.h>

#include <cstring>

#include "models/base/errors.h"
#include "testbenches/cosim/contracts/float_layout.h"

namespace inflight {
namespace {

using Code = FloatLayout::Code;

constexpr Code kFarApart = ~Code{0};

Code code_at(const AluBlock::Data& data, DataType type, std::size_t lane) {
  Code code = 0;
  std::memcpy(&code, &data[lane * size_of(type)], size_of(type));
  return code;
}

/// In the values that the rules leave, of which what an overflow gives is the last.
Code steps_between(DataType type, NumericRules rules, Code expected, Code actual) {
  const FloatLayout layout = FloatLayout::of(type);
  const bool saturates = rules.saturate_fp8 && size_of(type) == 1;
  const Code least = rules.flush_subnormals ? layout.min_normal() : 1;
  const Code last = layout.overflow() - (saturates ? 1 : 0);
  Code steps[2];
  for (int side = 0; side < 2; ++side) {
    const Code magnitude = layout.magnitude(side == 0 ? expected : actual);
    if (magnitude > last || (magnitude != 0 && magnitude < least)) return kFarApart;
    steps[side] = magnitude == 0 ? 0 : magnitude - least + 1;
  }
  // An overflow of e4m3 is its NaN, which has no sign.
  const bool is_unsigned =
      type == DataType::Fp8E4m3 && !(layout.is_finite(expected) && layout.is_finite(actual));
  if (((expected ^ actual) & layout.sign()) != 0 && !is_unsigned) return steps[0] + steps[1];
  return std::max(steps[0], steps[1]) - std::min(steps[0], steps[1]);
}

}  // namespace

bool has_operation(const Shape& shape, ReduceOp op) {
  const int code = static_cast<int>(op == ReduceOp::Avg ? ReduceOp::Sum : op);
  return shape.operations == 0 || (shape.operations >> code & 1) != 0;
}

bool has_type(const Shape& shape, DataType type) {
  return shape.types == 0 || (shape.types >> static_cast<int>(type) & 1) != 0;
}

bool can_do(const Shape& shape, const AluBlock::Request& request) {
  return has_operation(shape, request.op) && has_type(shape, request.type) &&
         (!request.wide || has_type(shape, DataType::Fp32));
}

void require_declared(const Shape& shape, const AluBlock::Request& request) {
  if (can_do(shape, request)) return;
  if (!has_operation(shape, request.op)) {
    throw InputError(
        fmt::format("it needs {}, which is not among the OPERATIONS of inflight_rtl()",
                    name_of(request.op == ReduceOp::Avg ? ReduceOp::Sum : request.op)));
  }
  throw InputError(fmt::format(
      "it needs {}, which is not among the TYPES of inflight_rtl()",
      has_type(shape, request.type) ? "fp32 for sharp.accumulator" : name_of(request.type)));
}

std::string beyond_tolerance(const AluBlock::Request& request, NumericRules rules, int ulps,
                             const AluBlock::Result& expected, const AluBlock::Result& actual) {
  const DataType kept = request.wide ? DataType::Fp32 : request.type;
  const DataType given = request.wide_operand ? kept : request.type;
  const std::size_t lanes = expected.sum.size() / size_of(kept);
  const bool adds = is_float(kept) && !request.first &&
                    (request.op == ReduceOp::Sum || request.op == ReduceOp::Avg);
  const auto fault = [&](const char* port, DataType type, std::size_t lane, Code right, Code theirs,
                         bool may_round) -> std::string {
    if (theirs == right) return "";
    if (!may_round) return fmt::format("{} element {}, which needs no rounding", port, lane);
    const Code steps = steps_between(type, rules, right, theirs);
    if (steps <= static_cast<Code>(ulps)) return "";
    return fmt::format("{} element {}, which is {} and not within {} ULP of {:#x}", port, lane,
                       fmt::format("{:#x}", theirs), ulps, right);
  };
  // The narrow result is the rounding of the block's own sum.
  AluBlock::Data narrow(expected.narrow.size());
  convert(kept, request.type, rules, actual.sum.data(), narrow.data(),
          static_cast<std::int64_t>(lanes));
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const auto is_finite = [lane](const AluBlock::Data& data, DataType type) {
      return FloatLayout::of(type).is_finite(code_at(data, type, lane));
    };
    std::string found = fault(
        "sum_o", kept, lane, code_at(expected.sum, kept, lane), code_at(actual.sum, kept, lane),
        adds && is_finite(request.accumulator, kept) && is_finite(request.operand, given));
    if (found.empty()) {
      found = fault("narrow_o", request.type, lane, code_at(narrow, request.type, lane),
                    code_at(actual.narrow, request.type, lane),
                    request.wide && is_finite(actual.sum, kept));
    }
    if (!found.empty()) return found;
  }
  const auto used = static_cast<std::ptrdiff_t>(lanes) * size_of(request.type);
  const bool is_padded =
      std::equal(narrow.begin() + used, narrow.end(), actual.narrow.begin() + used);
  return is_padded ? "" : "narrow_o, which must be zero after its last element";
}

}  // namespace inflight
