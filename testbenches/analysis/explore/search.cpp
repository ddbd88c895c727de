#include "testbenches/analysis/explore/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/base/containers.h"

namespace inflight::explore {
namespace {

/// How far below an answer to look. With several keys each look is paid for each key.
std::vector<int> depths_for(const Steps& steps) {
  return steps.size() == 1 ? std::vector{1, 2, 3, 4, 8} : std::vector{1, 2, 4};
}

}  // namespace

Search::Search(Steps tops, Judge judge, Cost cost)
    : tops_(std::move(tops)), judge_(std::move(judge)), cost_(std::move(cost)) {}

std::optional<Steps> Search::find(const std::optional<Steps>& hint) {
  const std::optional<Steps> start = first_that_meets(hint);
  if (!start) return {};
  if (tops_.size() == 1) {
    const Steps& from = hint && meets(*hint) ? std::min(*hint, *start) : *start;
    return settle(bisect(from, 0, -1), depths_for(tops_));
  }
  // No key can go below what it needs when the others are plentiful.
  Steps floors = *start;
  for (std::size_t key = 0; key < tops_.size(); ++key) floors[key] = bisect(*start, key, -1)[key];
  Steps steps = settle(raise_together(floors, *start), {1});
  for (const int stride : {8, 4, 2, 1}) {
    while (const std::optional<Steps> cheaper = trade(steps, floors, *start, stride))
      steps = *cheaper;
  }
  return settle(steps, depths_for(tops_));
}

std::optional<Steps> Search::refine(const Steps& guess) {
  const Steps steps = raise_together(guess, tops_);
  if (!meets(steps)) return find({});
  return settle(steps, {1, 2});
}

Steps Search::narrow(Steps steps, const Steps& misses) {
  std::vector<std::size_t> keys(steps.size());
  std::iota(keys.begin(), keys.end(), 0);
  stable_sort_by(keys,
                 [&](std::size_t key) { return cost_(with_step(steps, key, misses[key] + 1)); });
  for (const std::size_t key : keys) steps = bisect(steps, key, misses[key]);
  // With several keys, the earlier looks below one of them were at other values of the rest.
  return settle(steps, steps.size() == 1 ? std::vector{1} : std::vector{1, 4, 8});
}

Steps Search::look_around(const Steps& answer) {
  std::vector<Steps> around;
  for (const int by : tops_.size() == 1 ? std::vector{1, 2} : std::vector{-8, -4, -2, -1, 1, 2, 4})
    around.push_back(shifted(answer, by));
  judge(around);
  for (const Steps& each : around) {
    if (each < answer && meets(each)) return settle(each, depths_for(tops_));
  }
  return answer;
}

int Search::expected_evaluations(const Steps& tops) {
  const auto keys = static_cast<int>(tops.size());
  int evaluations = keys == 1 ? 5 : 10 + 4 * keys + 4 * keys * (keys - 1);
  for (const int top : tops) evaluations += static_cast<int>(std::ceil(std::log2(top + 1)));
  return evaluations;
}

void Search::judge(const std::vector<Steps>& candidates) {
  std::vector<Steps> unknown;
  for (const Steps& each : candidates) {
    if (verdicts_.count(each) == 0 && !is_among(each, unknown)) unknown.push_back(each);
  }
  if (unknown.empty()) return;
  const std::vector<bool> verdicts = judge_(unknown);
  for (std::size_t index = 0; index < unknown.size(); ++index)
    verdicts_[unknown[index]] = verdicts[index];
}

bool Search::meets(const Steps& steps) {
  judge({steps});
  return verdicts_.at(steps);
}

Steps Search::shifted(Steps steps, int by) const {
  for (std::size_t key = 0; key < steps.size(); ++key)
    steps[key] = std::clamp(steps[key] + by, 0, tops_[key]);
  return steps;
}

std::optional<Steps> Search::first_that_meets(const std::optional<Steps>& hint) {
  if (meets(tops_)) return tops_;
  if (hint && meets(*hint)) return hint;
  // Too much can hurt: a deep buffer lengthens the tail.
  constexpr int kStride = 4;
  std::vector<Steps> lower;
  for (int by = kStride; by < *std::max_element(tops_.begin(), tops_.end()) + kStride;
       by += kStride)
    lower.push_back(shifted(tops_, -by));
  judge(lower);
  const auto found = find_if(lower, [&](const Steps& each) { return meets(each); });
  return found == lower.end() ? std::nullopt : std::optional(*found);
}

/// `steps` meet the target, and the key's step `misses` does not.
Steps Search::bisect(Steps steps, std::size_t key, int misses) {
  while (steps[key] - misses > 1) {
    const int middle = (steps[key] + misses + 1) / 2;
    if (meets(with_step(steps, key, middle))) {
      steps[key] = middle;
    } else {
      misses = middle;
    }
  }
  return steps;
}

/// Like bisect(), and cheaper where the answer is near.
Steps Search::walk_down(Steps steps, std::size_t key) {
  for (int stride = 1; steps[key] > 0; stride *= 2) {
    const int lower = std::max(steps[key] - stride, 0);
    if (!meets(with_step(steps, key, lower))) return bisect(steps, key, lower);
    steps[key] = lower;
  }
  return steps;
}

/// Raises all keys alike until they meet the target, or reach the ceiling.
Steps Search::raise_together(const Steps& from, const Steps& ceiling) {
  const auto raised = [&](int by) {
    Steps steps = from;
    for (std::size_t key = 0; key < steps.size(); ++key)
      steps[key] = std::min(steps[key] + by, ceiling[key]);
    return steps;
  };
  int misses = -1;
  int enough = 0;
  for (; !meets(raised(enough)); enough = std::max(1, 2 * enough)) {
    if (raised(enough) == ceiling) return ceiling;
    misses = enough;
  }
  while (enough - misses > 1) {
    const int middle = (enough + misses) / 2;
    (meets(raised(middle)) ? enough : misses) = middle;
  }
  return raised(enough);
}

/// Gives up `stride` steps of one key, for as many of another as still make it cheaper.
std::optional<Steps> Search::trade(const Steps& steps, const Steps& floors, const Steps& ceiling,
                                   int stride) {
  const double cost = cost_(steps);
  std::vector<std::pair<Steps, std::size_t>> offers;
  for (std::size_t less = 0; less < steps.size(); ++less) {
    if (steps[less] - stride < floors[less]) continue;
    for (std::size_t more = 0; more < steps.size(); ++more) {
      if (more == less) continue;
      Steps offer = with_step(steps, less, steps[less] - stride);
      while (offer[more] < ceiling[more] && cost_(with_step(offer, more, offer[more] + 1)) < cost)
        ++offer[more];
      if (offer[more] > steps[more]) offers.emplace_back(offer, more);
    }
  }
  for (const auto& [offer, raised] : offers) {
    if (meets(offer)) return walk_down(offer, raised);
  }
  return {};
}

/// Goes down until every key misses at each of those depths.
Steps Search::settle(Steps steps, const std::vector<int>& depths) {
  while (true) {
    std::vector<Steps> lower;
    std::vector<std::size_t> keys;
    for (std::size_t key = 0; key < steps.size(); ++key) {
      for (const int depth : depths) {
        if (depth > steps[key]) continue;
        lower.push_back(with_step(steps, key, steps[key] - depth));
        keys.push_back(key);
      }
    }
    judge(lower);
    std::optional<std::size_t> cheapest;
    for (std::size_t index = 0; index < lower.size(); ++index) {
      if (meets(lower[index]) && (!cheapest || cost_(lower[index]) <= cost_(lower[*cheapest])))
        cheapest = index;
    }
    if (!cheapest) return steps;
    steps = walk_down(lower[*cheapest], keys[*cheapest]);
  }
}

}  // namespace inflight::explore
