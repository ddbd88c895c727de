#include "testbenches/analysis/explore/draws.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

namespace inflight::explore {

double mean_of(const Draws& draws) {
  double above_first = 0;
  for (const double draw : draws) above_first += draw - draws.front();
  return draws.front() + above_first / static_cast<double>(draws.size());
}

double confidence_half_width(const Draws& draws) {
  if (draws.size() < 2) return 0;
  const auto count = static_cast<double>(draws.size());
  const double mean = mean_of(draws);
  double squares = 0;
  for (const double draw : draws) squares += (draw - mean) * (draw - mean);
  return quantile(boost::math::students_t(count - 1), 0.975) *
         std::sqrt(squares / (count - 1) / count);
}

Draws combined(const Draws& first, double factor, const Draws& second) {
  const auto [fewer, more] = std::minmax({first.size(), second.size()});
  Draws sums(fewer == 1 ? more : fewer);
  for (std::size_t seed = 0; seed < sums.size(); ++seed)
    sums[seed] = first[seed % first.size()] + factor * second[seed % second.size()];
  return sums;
}

bool has_sure_sign(const Draws& draws) {
  return std::abs(mean_of(draws)) >= confidence_half_width(draws);
}

}  // namespace inflight::explore
