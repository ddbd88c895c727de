#pragma once

#include <vector>

namespace inflight::explore {

/// A figure for each seed. One alone stands for every seed.
using Draws = std::vector<double>;

/// Equal draws give exactly their value.
double mean_of(const Draws& draws);

/// Half the width of the 95% confidence interval of the mean, by Student's t. 0 for one draw.
double confidence_half_width(const Draws& draws);

/// `first + factor * second`, seed by seed. Two points have the same seeds, so their difference is
/// often far more certain than either.
Draws combined(const Draws& first, double factor, const Draws& second);

/// Whether the mean is further from 0 than its interval reaches, or no draw differs from it.
bool has_sure_sign(const Draws& draws);

}  // namespace inflight::explore
