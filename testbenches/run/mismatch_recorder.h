#pragma once

#include <functional>
#include <string>

#include "testbenches/cosim/cosimulation.h"
#include "testbenches/system/process.h"

namespace inflight {

/// Records the waves and vectors of an RTL mismatch. One seed gives one result, so a run need
/// record nothing until it knows what went wrong and where. A copy of the process, set aside before
/// the fabric was built, then runs up to there again. Being a fork, it needs no input read twice.
class MismatchRecorder {
 public:
  /// In the copy: builds the fabric, and runs the size that follows so many finished ones.
  using Rerun = std::function<void(std::size_t finished_sizes)>;

  MismatchRecorder(Cosimulation& cosimulation, const Rerun& rerun);

  /// Once. Returns the lines of a report that say where the files are.
  std::string record(SiteMismatch mismatch, std::size_t finished_sizes, const RtlOptions& options);

 private:
  Process copy_;
};

}  // namespace inflight
