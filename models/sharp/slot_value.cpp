#include "models/sharp/slot_value.h"

#include <algorithm>

namespace inflight {

using Kind = ReductionStep::Kind;

void SlotValue::add(Lid child, DataType type, const Data& operand) {
  if (!is_left_to_twins_)
    AluBlock::accumulate(data_, type_, operand, type, count_, header_.op, rules_, steps_.empty());
  note_operand(child, type);
}

void SlotValue::note_operand(Lid child, DataType type) {
  const bool is_first = steps_.empty();
  steps_.push_back({Kind::Input, child});
  if (type != type_) steps_.push_back({Kind::Convert, 0, type_, rules_});
  if (!is_first) steps_.push_back({Kind::Combine, 0, type_, rules_});
}

/// A switch below sends whole slots, with zeros for its siblings' bytes.
void SlotValue::place(Bytes offset, const Data& part) {
  reduce_into(ReduceOp::Or, DataType::Uint8, {}, data_.data() + offset, part.data(),
              static_cast<std::int64_t>(part.size()));
}

std::shared_ptr<const SlotValue::Data> SlotValue::take_as(DataType type) {
  for (std::size_t step = 0; tolerance_ > 0 && step < steps_.size(); ++step) {
    if (steps_[step].kind == Kind::Combine) steps_[step].tolerance = tolerance_;
  }
  if (type == type_) return std::make_shared<Data>(std::move(data_));
  steps_.push_back({Kind::Convert, 0, type, rules_, tolerance_});
  if (is_left_to_twins_) return std::make_shared<Data>(std::move(narrowed_));
  auto result = std::make_shared<Data>(count_ * size_of(type));
  convert(type_, type, rules_, data_.data(), result->data(), count_);
  return result;
}

void SlotValue::leave_to_twins() {
  is_left_to_twins_ = true;
  data_.resize(count_ * size_of(type_));
  narrowed_.resize(count_ * size_of(header_.type));
}

void SlotValue::set_result(const Data& result) {
  is_left_to_twins_ = true;
  data_ = narrowed_ = result;
}

void SlotValue::store(Bytes offset, Bytes bytes, const AluBlock::Result& beat) {
  const Bytes narrowing = size_of(type_) / size_of(header_.type);
  std::copy_n(beat.sum.begin(), bytes, data_.begin() + offset);
  std::copy_n(beat.narrow.begin(), bytes / narrowing, narrowed_.begin() + offset / narrowing);
  tolerance_ = std::max(tolerance_, beat.tolerance);
}

}  // namespace inflight
