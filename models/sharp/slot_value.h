#pragma once

#include <memory>
#include <vector>

#include "models/link/packet.h"
#include "models/numeric/reduction_order.h"
#include "models/sharp/alu_block.h"

namespace inflight {

/// The data in one slot of a payload run, and the steps that made it.
class SlotValue {
 public:
  using Data = std::vector<std::byte>;

  SlotValue(const AggregationHeader& header, DataType accumulator, NumericRules rules, Bytes bytes)
      : header_(header),
        type_(accumulator),
        rules_(rules),
        count_(bytes / element_size(header.type, header.op)),
        data_(header.flow == AggregationHeader::Flow::FromRoot ? bytes : 0) {}

  void add(Lid child, DataType type, const Data& operand);
  /// For a Reducer, which does the additions: the next operand in its order, and then its result.
  void note_operand(Lid child, DataType type);
  void set_result(const Data& result);
  /// Copies in what a child has of a slot that is gathered. Bytes that no child has are zero.
  void place(Bytes offset, const Data& part);
  /// Returns the sum, converted to `type`. Nothing may be added afterwards.
  std::shared_ptr<const Data> take_as(DataType type);

  const std::byte* sums() const { return data_.data(); }
  /// From now on add() only notes the order, and all sums come by store().
  void leave_to_twins();
  /// Takes `bytes` of a beat's sums, and their rounding to the members' type.
  void store(Bytes offset, Bytes bytes, const AluBlock::Result& beat);

  const std::vector<ReductionStep>& steps() const { return steps_; }

 private:
  AggregationHeader header_;
  DataType type_;
  NumericRules rules_;
  std::int64_t count_;
  Data data_;
  bool is_left_to_twins_ = false;
  int tolerance_ = 0;  ///< The widest of those twins'.
  Data narrowed_;      ///< Their rounding of the sums.
  std::vector<ReductionStep> steps_;
};

}  // namespace inflight
