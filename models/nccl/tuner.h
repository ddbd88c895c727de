#pragma once

#include <optional>
#include <string>

#include "models/nccl/collective_call.h"
#include "models/nccl/group_layout.h"

namespace inflight {

/// The microseconds that NCCL's tuner expects of a call on an Intel host, or nothing for a
/// combination that it would not choose by itself. It only picks an algorithm and a protocol: no
/// simulated time comes from it.
std::optional<double> tuner_estimate(const std::string& algorithm, Protocol protocol,
                                     const CollectiveCall& call, const GroupLayout& layout);

}  // namespace inflight
