#pragma once

#include "testbenches/cosim/contracts/contract.h"

namespace inflight {

/// Judges an arbiter that may choose differently from ours: each choice must be legal, and together
/// they must be fair.
class LegalityChecker {
 public:
  virtual ~LegalityChecker() = default;
  /// `ours` is the model's choice, had it made all the earlier ones too. Returns what is wrong, or
  /// nothing.
  virtual std::string judge(const Words& request, const Words& ours, const Words& theirs) = 0;
};

/// Null for a block that has only one right answer.
std::unique_ptr<LegalityChecker> make_legality_checker(const Contract& contract,
                                                       const Words& statics);

}  // namespace inflight
