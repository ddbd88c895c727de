#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/numeric/reduction_order.h"
#include "models/sharp/reduction_log.h"

namespace inflight {

/// How a value was made: a step, and the values that it took. Values share their history.
struct Lineage {
  using Pointer = std::shared_ptr<const Lineage>;

  static Pointer of(const ReductionStep& step, Pointer first = nullptr, Pointer second = nullptr);
  /// That of one slot's result, where `contributions` are the members' by LID.
  static Pointer of(const ReductionLog::Slot& slot, const std::map<Lid, Pointer>& contributions);

  /// In postfix.
  std::vector<ReductionStep> steps() const;

  ReductionStep step;
  Pointer first;
  Pointer second;
};

/// What passes through a connection at a time.
struct Slice {
  /// Switches order each packet by itself, so their results have many parts.
  struct Part {
    Bytes bytes;
    Lineage::Pointer lineage;
  };

  Bytes bytes = 0;
  // These two are only for payload runs, and the second only for reductions.
  std::shared_ptr<const std::vector<std::byte>> data = nullptr;
  std::vector<Part> parts = {};
};

}  // namespace inflight
