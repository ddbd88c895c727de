#pragma once

#include <cstddef>
#include <vector>

#include "models/numeric/reduction_order.h"

namespace inflight {

/// Repeats a reduction in the order given. `inputs` point at each member's whole input, and
/// `result` gets order.bytes. It is the oracle of the payload check, so it shares no arithmetic
/// with models/numeric.
///
/// Throws InternalError unless the range holds whole elements and the steps are well formed, take
/// every member exactly once, end in `type`, and divide (once, after the last Combine) if and only
/// if `op` is Avg. Only floats without an index can be converted to another type.
void evaluate(const ReductionOrder& order, ReduceOp op, DataType type,
              const std::vector<const std::byte*>& inputs, std::byte* result);

}  // namespace inflight
