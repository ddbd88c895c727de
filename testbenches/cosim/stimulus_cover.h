#pragma once

#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/cosim/tally.h"

namespace inflight {

/// Cover points on one instance's requests and on the model's results. They need nothing of the
/// RTL, so anyone's has them. Their names start with "sp_".
class StimulusCover {
 public:
  virtual ~StimulusCover() = default;
  /// Call it for each request, in the order accepted. `follows` if it was offered by the cycle
  /// after the last one was taken.
  virtual void sample(const Words& request, const Words& expected, bool follows) = 0;
};

/// Adds all the module's points to `hits`, which must outlive it, and counts there.
std::unique_ptr<StimulusCover> make_stimulus_cover(const Contract& contract, const Words& statics,
                                                   CoverHits& hits);

bool is_stimulus_point(const std::string& name);

}  // namespace inflight
