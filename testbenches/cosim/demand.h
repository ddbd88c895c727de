#pragma once

#include "testbenches/cosim/contracts/ports.h"

// The least parameters that a run needs of a block's RTL. Where no parameter would do, these throw
// InputError.

namespace inflight {

template <class Config>
Shape demand_of(const Config&) {
  return {};
}

Shape demand_of(const VlArbiterBlock::Config& config);
Shape demand_of(const AllocatorBlock::Config& config);
Shape demand_of(const VoqBlock::Config& config);
Shape demand_of(const AluBlock::Config& config);
Shape demand_of(const AggregatorBlock::Config& config);
Shape demand_of(const IcrcBlock::Config& config);
Shape demand_of(const AdmissionBlock::Config& config);

/// The needs that show only as a run goes.
struct RunningDemand {
  Shape shape;
  int cells_leaving = 0;
};

/// Returns whether `demand` may have grown.
template <class Request>
bool follow(RunningDemand& /*demand*/, const Request&) {
  return false;
}

bool follow(RunningDemand& demand, const VoqBlock::Request& request);
bool follow(RunningDemand& demand, const AluBlock::Request& request);
bool follow(RunningDemand& demand, const ResponderBlock::Request& request);

/// The parameters of `built` that fall short, with values that would do. Only our own ALU must have
/// the depth of the settings: that of a user's is its scoreboard's business.
Parameters shortfall(const Shape& built, const Shape& demand, bool is_ours);

}  // namespace inflight
