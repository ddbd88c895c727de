#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/numeric/reduction_order.h"
#include "models/sharp/reduction_log.h"

namespace inflight {

struct CallData;
struct CollectiveCall;
struct Step;

/// How a value was made: a step, and the values that it took. Values share their history.
struct Lineage {
  using Pointer = std::shared_ptr<const Lineage>;

  static Pointer of(const ReductionStep& step, Pointer first = nullptr, Pointer second = nullptr);
  /// The lineage of one slot's result. `contributions` has each member's lineage, by LID.
  static Pointer of(const ReductionLog::Slot& slot, const std::map<Lid, Pointer>& contributions);

  /// In postfix order.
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
  // `data` is set only in payload runs, and `parts` only for their reductions.
  std::shared_ptr<const std::vector<std::byte>> data = nullptr;
  std::vector<Part> parts = {};
};

/// What `parts`, end to end, have of a range.
std::vector<Slice::Part> parts_within(const std::vector<Slice::Part>& parts, Bytes offset,
                                      Bytes bytes);

/// What a step does to real data: reduces the member's input and `operands` as a GPU would, keeping
/// subnormals and saturating fp8, and writes the member's output. Returns what it passes on. An
/// average scales floats as it loads the input, and divides integers once their sum is complete.
Slice compute_step(const CollectiveCall& call, const Step& step, int member,
                   std::vector<Slice> operands, CallData& data);

/// The same for a step that has a slice for each of its sources, or else for each of its targets.
std::vector<Slice> copy_for_each_peer(const CollectiveCall& call, Step step, int member,
                                      const std::vector<Slice>& operands, CallData& data);

}  // namespace inflight
