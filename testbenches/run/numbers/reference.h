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
/// every member exactly once, and end in `type`. An Avg of floats must scale each input as it is
/// taken, an Avg of integers must divide once after the last Combine, and no other order may do
/// either. Only floats without an index can be converted to another type.
void evaluate(const ReductionOrder& order, ReduceOp op, DataType type,
              const std::vector<const std::byte*>& inputs, std::byte* result);

/// Whether RTL with a rounding of its own took a step of this sum or average of floats.
bool has_tolerance(const ReductionOrder& order, ReduceOp op, DataType type);

/// What such an order may give: each element lies between what it would be if every such step were
/// as low as its tolerance allows, and as high.
class ToleratedResults {
 public:
  /// The order has passed evaluate().
  ToleratedResults(const ReductionOrder& order, ReduceOp op, DataType type,
                   const std::vector<const std::byte*>& inputs);

  /// Copies into `expected` each element of `actual` that lies there. Both are `bytes` of the
  /// result, from `offset` within the order's range.
  void adopt(Bytes offset, Bytes bytes, const std::byte* actual, std::byte* expected) const;

 private:
  DataType type_;
  std::vector<std::byte> lowest_;
  std::vector<std::byte> highest_;
};

}  // namespace inflight
