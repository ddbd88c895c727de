#pragma once

#include <cstdint>
#include <vector>

#include "models/numeric/reduce.h"

namespace inflight {

/// One step of a postfix expression over the members' inputs.
struct ReductionStep {
  enum class Kind : std::uint8_t {
    Input,    ///< Pushes the elements of `member`.
    Combine,  ///< Reduces the top two, which have the same type. The lower is the accumulator.
    Convert,  ///< Changes the top to `type`.
    Divide,   ///< Divides the top, of integers, by the number of members.
    Scale,    ///< Multiplies the top, of floats, by the reciprocal of that number.
  };

  Kind kind;
  int member = 0;                  ///< For Input only.
  DataType type = DataType::Fp32;  ///< For Convert only.
  NumericRules rules = {};         ///< For all but Input.
  /// RTL with a rounding of its own took the step, and may be this many ULP off.
  int tolerance = 0;
};

/// How one range of every member's input was reduced, in enough detail to repeat it bit for bit.
struct ReductionOrder {
  Bytes offset = 0;
  Bytes bytes = 0;
  std::vector<ReductionStep> steps;
};

}  // namespace inflight
