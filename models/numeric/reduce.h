#pragma once

#include <cstddef>
#include <cstdint>

#include "models/base/reduce_op.h"
#include "models/numeric/vector_unit.h"

// The arithmetic of ALUs and GPUs, defined to the bit in docs/numbers.md. Counts are of elements,
// and pointers need no alignment. A type that an operation does not take is an InternalError.
// `unit` must be one that the processor has.

namespace inflight {

struct NumericRules {
  /// Subnormal operands, and results that round to a subnormal, become a zero of the same sign.
  bool flush_subnormals = false;
  /// An fp8 result that is out of range or infinite becomes the largest finite value of its sign.
  /// Otherwise it is NaN in e4m3 and infinite in e5m2.
  bool saturate_fp8 = true;
};

/// accumulator[i] = accumulator[i] op operand[i], each of element_size(type, op) bytes. Avg adds
/// like Sum.
void reduce_into(ReduceOp op, DataType type, NumericRules rules, std::byte* accumulator,
                 const std::byte* operand, std::int64_t count,
                 VectorUnit unit = best_vector_unit());

/// Between float types, with one rounding to nearest even. The buffers do not overlap. If the types
/// are the same, whatever they are, it is a plain copy.
void convert(DataType from, DataType to, NumericRules rules, const std::byte* source,
             std::byte* target, std::int64_t count, VectorUnit unit = best_vector_unit());

/// Begins an average of floats, as NCCL does: multiplies each by 1 / `members`, which is rounded to
/// fp32 and then to `type`, or for fp64 only to that. `members` is at least 1.
void scale(DataType type, NumericRules rules, std::byte* data, std::int64_t count, int members);

/// Ends an average of integers, toward zero. `members` is at least 1.
void divide(DataType type, std::byte* data, std::int64_t count, int members);

}  // namespace inflight
