#include "traces/training/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/random.h"

namespace inflight::training {
namespace {

/// The chance that a token picks each expert, most popular first: Zipf's law, except that no
/// token picks an expert twice.
std::vector<double> popularity(const TrainingConfig& config) {
  const auto weight = [&](std::size_t place) {
    return std::pow(static_cast<double>(place + 1), -config.expert_skew);
  };
  std::vector<double> weight_from(config.experts + 1);
  for (std::size_t place = config.experts; place-- > 0;) {
    weight_from[place] = weight_from[place + 1] + weight(place);
  }
  std::vector<double> chances(config.experts);
  auto picks_left = static_cast<double>(config.top_k);
  for (std::size_t place = 0; place < chances.size(); ++place) {
    chances[place] = std::min(1.0, picks_left * weight(place) / weight_from[place]);
    picks_left -= chances[place];
  }
  return chances;
}

}  // namespace

std::vector<std::int64_t> route_tokens(const TrainingConfig& config, std::int64_t layer,
                                       std::uint64_t seed) {
  std::vector<double> chances = popularity(config);
  const bool is_uneven = config.expert_skew != 0 && config.parallel.expert > 1;
  RandomStream random(seed, fmt::format("experts of layer {}", layer),
                      is_uneven ? Chance::Experts : Chance::None);
  random.shuffle(chances);

  const std::int64_t tokens = config.micro_batch * config.sequence / config.parallel.tensor;
  const std::int64_t copies = tokens * config.top_k;
  const std::int64_t ranks = config.parallel.expert;
  std::vector<std::int64_t> routed;
  auto chance = chances.begin();
  double picks = 0;
  std::int64_t given = 0;
  for (std::int64_t rank = 1; rank <= ranks; ++rank) {
    for (std::int64_t local = 0; local < config.experts / ranks; ++local) picks += *chance++;
    // Rounding the running total loses no token. An even load does not depend on rounding.
    const std::int64_t total = config.expert_skew == 0 || rank == ranks
                                   ? copies * rank / ranks
                                   : std::llround(picks * static_cast<double>(tokens));
    routed.push_back(std::clamp(total, given, copies) - given);
    given += routed.back();
  }
  return routed;
}

}  // namespace inflight::training
