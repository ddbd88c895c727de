#include "testbenches/analysis/explore/ladder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/errors.h"
#include "testbenches/analysis/explore/axis.h"

namespace inflight::explore {
namespace {

constexpr int kStepsToDouble = 4;
constexpr Bytes kMinSize = 64;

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

}  // namespace

Ladder parse_ladder(const std::string& text, const Settings& settings) {
  const std::size_t equals = text.find('=');
  const Settings::Entry& entry = settings.entry(text.substr(0, equals));
  Ladder ladder{entry.spec.key, unit_of(entry), {}, equals != std::string::npos};
  std::set<std::int64_t> steps = all_steps(entry, ladder.unit);
  ladder.ceilings.assign(steps.begin(), steps.end());
  const std::int64_t given =
      entry.text() == "auto" ? kAuto : parse_quantity(entry.text(), ladder.unit);
  if (given != kAuto) steps.insert(given);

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
      steps.clear();
      for (const std::optional<double>& value : parse_axis(text, settings).values) {
        if (!value) throw InputError("auto is no step; give numbers");
        steps.insert(static_cast<std::int64_t>(*value));
      }
    }
    if (*steps.begin() < ladder.ceilings.front() || *steps.rbegin() > ladder.ceilings.back())
      throw InputError(fmt::format("that is out of range; it takes {}", entry.allowed));
  }
  ladder.values.assign(steps.begin(), steps.end());
  if (const auto place = steps.find(given); place != steps.end())
    ladder.given = static_cast<int>(std::distance(steps.begin(), place));
  return ladder;
}

}  // namespace inflight::explore
