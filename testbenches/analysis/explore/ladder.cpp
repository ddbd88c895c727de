#include "testbenches/analysis/explore/ladder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "models/base/errors.h"
#include "testbenches/analysis/explore/axis.h"

namespace inflight::explore {
namespace {

constexpr int kStepsToDouble = 4;
constexpr Bytes kMinSize = 64;
constexpr std::int64_t kFineParts = 20;  ///< A fine step adds at most one part in this many.

Unit unit_of(const Settings::Entry& entry) {
  if (entry.unit && entry.unit != Unit::Duration && entry.unit != Unit::Distance)
    return *entry.unit;
  throw InputError(fmt::format(
      "{} is no size, count or rate, of which less is cheaper; 'inflight sweep' can vary it",
      entry.spec.key));
}

std::set<std::int64_t> all_steps(const Settings::Entry& entry, Unit unit) {
  const std::int64_t lowest = parse_quantity(entry.spec.lowest, unit);
  const std::int64_t highest = parse_quantity(entry.spec.highest, unit);
  std::set<std::int64_t> steps{lowest, highest};
  const std::int64_t first = lowest > 0 ? lowest : unit == Unit::Size ? kMinSize : 1;
  for (std::int64_t octave = first; octave < highest; octave *= 2) {
    for (int step = 0; step < (entry.is_power_of_two ? 1 : kStepsToDouble); ++step)
      steps.insert(std::min(highest, octave + octave * step / kStepsToDouble));
  }
  return steps;
}

/// The roundest value near the middle of the two: in binary for sizes and counts, and otherwise in
/// decimal.
std::int64_t round_middle(std::int64_t low, std::int64_t high, Unit unit) {
  const std::int64_t base = unit == Unit::Size || unit == Unit::Count ? 2 : 10;
  const std::int64_t middle = low + (high - low) / 2;
  std::int64_t roundest = middle;
  for (std::int64_t grain = base; grain <= high / 2; grain *= base) {
    const std::int64_t value = (middle + grain / 2) / grain * grain;
    if (std::abs(value - middle) > (high - low) / 4) break;
    roundest = value;
  }
  return roundest;
}

/// Adds the fine values between the last of `values` and `high`. No share of 0 is a step.
void add_fine_values(std::vector<std::int64_t>& values, std::int64_t high, Unit unit) {
  const std::int64_t low = values.back();
  if (low == 0 || high - low <= std::max<std::int64_t>(1, low / kFineParts)) return;
  const std::int64_t middle = round_middle(low, high, unit);
  add_fine_values(values, middle, unit);
  values.push_back(middle);
  add_fine_values(values, high, unit);
}

}  // namespace

void Ladder::cut_above(std::int64_t most) {
  while (coarse.back() > given.value_or(0) && values[coarse.back()] > most) coarse.pop_back();
  values.resize(coarse.back() + 1);
}

Ladder parse_ladder(const std::string& text, const Settings& settings) {
  const std::size_t equals = text.find('=');
  const Settings::Entry& entry = settings.entry(text.substr(0, equals));
  Ladder ladder{entry.spec.key, unit_of(entry), {}, {}, equals != std::string::npos};
  std::set<std::int64_t> steps = all_steps(entry, ladder.unit);
  ladder.ceilings.assign(steps.begin(), steps.end());
  const std::int64_t given =
      entry.text() == "auto" ? kAuto : parse_quantity(entry.text(), ladder.unit);
  if (given != kAuto) steps.insert(given);

  bool has_fine_steps = !entry.is_power_of_two;
  if (ladder.is_bounded) {
    const std::string list = text.substr(equals + 1);
    const std::size_t dots = list.find("..");
    if (dots != std::string::npos && list.find_first_of(",;+") == std::string::npos) {
      const std::int64_t low = parse_quantity(entry.plain(list.substr(0, dots)), ladder.unit);
      const std::int64_t high = parse_quantity(entry.plain(list.substr(dots + 2)), ladder.unit);
      if (low > high) throw InputError("the range runs downwards; write LOW..HIGH");
      steps.insert({low, high});
      steps = {steps.find(low), steps.upper_bound(high)};
    } else {
      has_fine_steps = false;
      steps.clear();
      for (const std::optional<double>& value : parse_axis(text, settings).values) {
        if (!value) throw InputError("auto is no step; give numbers");
        steps.insert(static_cast<std::int64_t>(*value));
      }
    }
    if (*steps.begin() < ladder.ceilings.front() || *steps.rbegin() > ladder.ceilings.back())
      throw InputError(fmt::format("that is out of range; it takes {}", entry.allowed));
  }
  for (const std::int64_t value : steps) {
    if (has_fine_steps && !ladder.values.empty())
      add_fine_values(ladder.values, value, ladder.unit);
    ladder.values.push_back(value);
    ladder.coarse.push_back(ladder.top());
    if (value == given) ladder.given = ladder.top();
  }
  return ladder;
}

}  // namespace inflight::explore
