#pragma once

#include <memory>
#include <vector>

#include "models/link/packet.h"
#include "models/numeric/reduction_order.h"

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
  /// Copies in what a child has of a slot that is gathered. Bytes that no child has are zero.
  void place(Bytes offset, const Data& part);
  /// Returns the sum, converted to `type`. Nothing may be added afterwards.
  std::shared_ptr<const Data> take_as(DataType type);

  const std::byte* sums() const { return data_.data(); }
  /// Replaces the sums from `offset` on with a twin's. `narrow` is the twin's rounding of them to
  /// the members' type.
  void overwrite(Bytes offset, const Data& sums, const Data& narrow);

  const std::vector<ReductionStep>& steps() const { return steps_; }

 private:
  AggregationHeader header_;
  DataType type_;
  NumericRules rules_;
  std::int64_t count_;
  Data data_;
  std::vector<std::pair<Bytes, Data>> narrowed_;  ///< A twin's roundings, with their offsets.
  std::vector<ReductionStep> steps_;
};

}  // namespace inflight
