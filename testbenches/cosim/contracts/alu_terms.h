#pragma once

#include <string>

#include "models/sharp/alu_block.h"
#include "testbenches/cosim/contracts/shape.h"

// What an ALU may declare in inflight_rtl(): fewer operations and types, and its own rounding.

namespace inflight {

/// An average counts as a sum.
bool has_operation(const Shape& shape, ReduceOp op);
bool has_type(const Shape& shape, DataType type);
/// A wide sum needs fp32 too.
bool can_do(const Shape& shape, const AluBlock::Request& request);
/// Throws InputError, which says what the ALU lacks, unless it can.
void require_declared(const Shape& shape, const AluBlock::Request& request);

/// Where `actual` strays from the model's result by more than other rounding explains, or nothing.
/// A sum of finite floats, and a sum's narrowing, may each be `ulps` values off. All else is exact.
std::string beyond_tolerance(const AluBlock::Request& request, NumericRules rules, int ulps,
                             const AluBlock::Result& expected, const AluBlock::Result& actual);

}  // namespace inflight
