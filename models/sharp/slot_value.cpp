#include "models/sharp/slot_value.h"

#include "models/sharp/alu_block.h"

namespace inflight {

using Kind = ReductionStep::Kind;

void SlotValue::add(Lid child, DataType type, const Data& operand) {
  const bool is_first = steps_.empty();
  steps_.push_back({Kind::Input, child});
  AluBlock::accumulate(data_, type_, operand, type, count_, header_.op, rules_, is_first);
  if (type != type_) steps_.push_back({Kind::Convert, 0, type_, rules_});
  if (!is_first) steps_.push_back({Kind::Combine, 0, type_, rules_});
}

/// A switch below sends whole slots, with zeros for its siblings' bytes.
void SlotValue::place(Bytes offset, const Data& part) {
  reduce_into(ReduceOp::Or, DataType::Uint8, {}, data_.data() + offset, part.data(),
              static_cast<std::int64_t>(part.size()));
}

std::shared_ptr<const SlotValue::Data> SlotValue::take_as(DataType type) {
  if (type == type_) return std::make_shared<Data>(std::move(data_));
  auto result = std::make_shared<Data>(count_ * size_of(type));
  convert(type_, type, rules_, data_.data(), result->data(), count_);
  steps_.push_back({Kind::Convert, 0, type, rules_});
  for (const auto& [offset, narrow] : narrowed_)
    std::copy(narrow.begin(), narrow.end(), result->begin() + offset);
  return result;
}

void SlotValue::overwrite(Bytes offset, const Data& sums, const Data& narrow) {
  std::copy(sums.begin(), sums.end(), data_.begin() + offset);
  narrowed_.emplace_back(offset / size_of(type_) * size_of(header_.type), narrow);
}

}  // namespace inflight
