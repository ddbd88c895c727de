#include "testbenches/analysis/explore/sensitivity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight::explore {
namespace {

std::optional<UncertainSetting> uncertainty_of(const Settings::Entry& entry) {
  const SettingSpec& spec = entry.spec;
  const bool is_fitted = spec.origin == Origin::Fitted;
  if ((!is_fitted && spec.origin != Origin::Assumed) || (!entry.unit && !entry.is_ratio) ||
      entry.text() == "auto" || starts_with(spec.key, "area."))
    return {};
  const auto read = [&](const std::string& text) {
    return entry.unit ? static_cast<double>(parse_quantity(text, *entry.unit)) : parse_ratio(text);
  };
  const double value = read(entry.text());
  if (value == 0) return {};
  const auto scaled = [&](double factor) {
    const double end = std::clamp(value * factor, read(spec.lowest), read(spec.highest));
    return entry.unit ? format_quantity(std::llround(end), *entry.unit)
                      : fmt::format("{:.6g}", end);
  };
  if (is_fitted && !entry.is_power_of_two)
    return UncertainSetting{spec.key, {scaled(0.8), scaled(1.2)}};
  return UncertainSetting{spec.key, {scaled(0.5), scaled(2)}};
}

SizingProblem varied(SizingProblem problem, const UncertainSetting& setting, std::size_t end) {
  for (Strings& workload : problem.workloads)
    workload = with_values(workload, {{setting.key, setting.ends[end]}});
  return problem;
}

/// The points that decide the answer: the reference, the answer, and a step less on each key.
std::vector<const Point*> deciding_points(const Sizer& base, const Steps& best) {
  std::vector<const Point*> points{&base.reference()};
  const auto add = [&](const Steps& steps) {
    const JudgedPoint* const judged = base.find(steps);
    if (judged != nullptr && !judged->point.failed()) points.push_back(&judged->point);
  };
  add(best);
  for (std::size_t key = 0; key < best.size(); ++key) add(with_step(best, key, best[key] - 1));
  return points;
}

/// Whether `best` surely misses in the varied problem, or something smaller surely meets it there
/// that was not merely in doubt before. Any other change of the answer may be the seeds' doing.
bool surely_moves(const Sizer& base, const Sizer& varied, const Steps& best) {
  return any_of(varied.points(), [&](const JudgedPoint& each) {
    if (!each.steps || !each.is_sure) return false;
    if (*each.steps == best) return !each.miss.empty();
    const JudgedPoint* const before = base.find(*each.steps);
    return each.miss.empty() && (before == nullptr || before->is_sure) &&
           !std::equal(best.begin(), best.end(), each.steps->begin(), std::less_equal<>());
  });
}

/// Sets how far the swing's answers lie from `best`.
void measure_moves(Swing& swing, const Steps& best, const std::vector<Ladder>& ladders) {
  constexpr double kUnmet = std::numeric_limits<double>::infinity();
  for (std::size_t key = 0; key < best.size(); ++key) {
    const Ladder& ladder = ladders[key];
    int least = best[key];
    int most = best[key];
    for (std::size_t end = 0; end < 2; ++end) {
      if (!swing.errors[end].empty()) continue;
      const std::optional<Steps>& answer = swing.answers[end];
      const int step = answer ? (*answer)[key] : ladder.top() + 1;
      least = std::min(least, step);
      most = std::max(most, step);
    }
    swing.steps += most - least;
    // An answer of 0 has no shares, so a move from it is counted in ones.
    const std::int64_t base = ladder.values[best[key]];
    const auto share_to = [&](int step) {
      return static_cast<double>(std::abs(ladder.values[step] - base)) /
             static_cast<double>(std::max<std::int64_t>(base, 1));
    };
    swing.rise = std::max(swing.rise, most > ladder.top() ? kUnmet : share_to(most));
    swing.fall = std::max(swing.fall, share_to(least));
  }
}

}  // namespace

std::vector<UncertainSetting> uncertain_settings(const std::vector<const Settings*>& workloads,
                                                 const std::vector<Ladder>& minimized) {
  std::vector<UncertainSetting> uncertain;
  for (const Settings::Entry& entry : workloads.front()->entries()) {
    const std::string& key = entry.spec.key;
    const auto decides_it = [&](const Settings* settings) {
      return settings->set_by_user(key) || settings->entry(key).text() != entry.text();
    };
    if (any_of(workloads, decides_it) ||
        any_of(minimized, [&](const Ladder& ladder) { return ladder.key == key; }))
      continue;
    if (std::optional<UncertainSetting> setting = uncertainty_of(entry))
      uncertain.push_back(std::move(*setting));
  }
  return uncertain;
}

std::vector<Swing> measure_swings(Experiment& experiment, const Sizer& base, const Steps& best,
                                  const std::vector<UncertainSetting>& uncertain) {
  // Most settings play no part in a given run. One that changes nothing where the keys are tightest
  // is taken to be such.
  const std::vector<const Point*> deciding = deciding_points(base, best);
  const Point& tightest = *deciding.back();
  std::vector<Trial> screens;
  for (const UncertainSetting& setting : uncertain) {
    for (std::size_t end = 0; end < 2; ++end)
      screens.push_back({varied(base.problem(), setting, end).workloads, tightest.values});
  }
  experiment.prepare(screens);
  std::vector<bool> matters;
  std::vector<Trial> likely;
  for (const Trial& screen : screens) {
    const Point point = experiment.measure({screen}).front();
    matters.push_back(point.workload_ns != tightest.workload_ns ||
                      point.headroom_drops != tightest.headroom_drops);
    if (!matters.back()) continue;
    for (const Point* each : deciding) likely.push_back({screen.workloads, each->values});
  }
  experiment.prepare(likely);

  std::vector<Swing> swings;
  for (const UncertainSetting& setting : uncertain) {
    Swing swing{setting, {best, best}, {}};
    for (std::size_t end = 0; end < 2; ++end) {
      if (!matters[2 * swings.size() + end]) continue;
      try {
        Sizer sizer(experiment, varied(base.problem(), setting, end), {deciding.front()->values});
        const std::optional<Steps> answer = sizer.find_near(best);
        if (surely_moves(base, sizer, best)) {
          swing.answers[end] = answer;
        } else if (answer != best) {
          swing.is_sure = false;
        }
      } catch (const PointFailure& error) {
        if (!error.is_refusal_or_stall()) throw;
        swing.answers[end].reset();
        swing.errors[end] = error.what();
      }
    }
    measure_moves(swing, best, base.problem().ladders);
    swings.push_back(std::move(swing));
  }
  stable_sort_by(swings, [](const Swing& swing) { return std::pair(-swing.rise, -swing.fall); });
  return swings;
}

}  // namespace inflight::explore
