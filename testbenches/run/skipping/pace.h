#pragma once

#include <optional>
#include <vector>

#include "models/nccl/strand.h"

namespace inflight {

/// The time of a round, if those passes show it to be steady. They are equally many rounds apart,
/// and `at_least` is the fewest intervals to go by.
std::optional<double> steady_pace(const std::vector<Strand::Pass>& passes, std::size_t at_least);

}  // namespace inflight
