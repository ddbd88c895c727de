// How far the assumed and fitted settings move the answer of a size search.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/text.h"
#include "testbenches/output/study_output.h"
#include "testbenches/output/table.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kRisesShown = 8;
constexpr std::size_t kFallsShown = 3;

std::pair<std::string, std::string> range_of(const std::vector<Swing>& swings, const Ladder& ladder,
                                             const Steps& best, std::size_t key) {
  int least = best[key];
  int most = best[key];
  for (const Swing& swing : swings) {
    for (const std::optional<Steps>& answer : swing.answers) {
      if (!answer) continue;
      least = std::min(least, (*answer)[key]);
      most = std::max(most, (*answer)[key]);
    }
  }
  return {ladder.label(least), ladder.label(most)};
}

/// The ends, as KEY=VALUE, at which no size meets the target.
Strings unmet_ends(const std::vector<Swing>& swings) {
  Strings ends;
  for (const Swing& swing : swings) {
    for (std::size_t end = 0; end < 2; ++end) {
      if (!swing.answers[end] && swing.errors[end].empty())
        ends.push_back(describe({{swing.setting.key, swing.setting.ends[end]}}));
    }
  }
  return ends;
}

json::value answer_json(const std::optional<Steps>& answer, const SizingProblem& problem) {
  if (!answer) return nullptr;
  return object_of(problem.values_at(*answer));
}

std::string answer_text(const Swing& swing, std::size_t end, const SizingProblem& problem) {
  const std::optional<Steps>& answer = swing.answers[end];
  if (!answer) return swing.errors[end].empty() ? "not met" : "cannot run";
  Strings labels;
  for (const auto& [key, value] : problem.values_at(*answer)) labels.push_back(value);
  return join(labels);
}

std::string unsure_text(const std::vector<Swing>& swings) {
  Strings keys;
  for (const Swing& swing : swings) {
    if (!swing.is_sure) keys.push_back(swing.setting.key);
  }
  if (keys.empty()) return "";
  return fmt::format("These moved it within the seeds' intervals, so raise --seeds to tell: {}.\n",
                     join(keys));
}

const char* effect_of(const Swing& swing) {
  if (swing.raises()) return "raises";
  return swing.only_lowers() ? "lowers" : "none";
}

std::string move_text(const Swing& swing) {
  if (std::isinf(swing.rise)) return "not met";
  return fmt::format("{:+.1f}%", 100 * (swing.raises() ? swing.rise : -swing.fall));
}

/// The first `most` of them, and the names of the rest.
std::string swings_text(const std::vector<Swing>& swings, const std::string& heading,
                        std::size_t most, const SizingProblem& problem) {
  if (swings.empty()) return "";
  Table table("lrrrrr");
  table.add_heading({heading, "at", "the answer is", "and at", "it is", "by"});
  Strings rest;
  for (std::size_t index = 0; index < swings.size(); ++index) {
    const Swing& swing = swings[index];
    if (index >= most) {
      rest.push_back(swing.setting.key);
      continue;
    }
    table.add_row({swing.setting.key, swing.setting.ends[0], answer_text(swing, 0, problem),
                   swing.setting.ends[1], answer_text(swing, 1, problem), move_text(swing)});
  }
  return table.text() + (rest.empty() ? "" : "  and by no more than that: " + join(rest) + "\n");
}

}  // namespace

json::object sensitivity_json(const std::vector<Swing>& swings, const SizingProblem& problem,
                              const Steps& best) {
  json::object range;
  for (std::size_t key = 0; key < best.size(); ++key) {
    const auto [low, high] = range_of(swings, problem.ladders[key], best, key);
    range[problem.ladders[key].key] = {{"low", low}, {"high", high}};
  }
  json::array settings;
  for (const Swing& swing : swings) {
    json::object item{{"key", swing.setting.key},
                      {"low", swing.setting.ends[0]},
                      {"high", swing.setting.ends[1]},
                      {"answer_at_low", answer_json(swing.answers[0], problem)},
                      {"answer_at_high", answer_json(swing.answers[1], problem)},
                      {"swing", swing.steps},
                      {"effect", effect_of(swing)},
                      {"rise", std::isinf(swing.rise) ? json::value() : json::value(swing.rise)},
                      {"fall", swing.fall},
                      {"is_sure", swing.is_sure}};
    if (!swing.errors[0].empty()) item["error_at_low"] = swing.errors[0];
    if (!swing.errors[1].empty()) item["error_at_high"] = swing.errors[1];
    settings.push_back(std::move(item));
  }
  const Strings unmet = unmet_ends(swings);
  return {{"range", std::move(range)},
          {"unmet_at", array_of(unmet)},
          {"settings", std::move(settings)}};
}

std::string sensitivity_text(const std::vector<Swing>& swings, const SizingProblem& problem,
                             const Steps& best) {
  std::vector<Swing> raising;
  std::vector<Swing> lowering;
  for (const Swing& swing : swings) {
    if (swing.raises()) raising.push_back(swing);
    if (swing.only_lowers()) lowering.push_back(swing);
  }
  const std::string start =
      fmt::format("\nOf {} assumed and fitted settings, each varied alone, ", swings.size());
  const std::string unsure = unsure_text(swings);
  if (raising.empty() && lowering.empty())
    return fmt::format("{}none {}moves the answer.\n{}", start, unsure.empty() ? "" : "surely ",
                       unsure);
  Strings ranges;
  for (std::size_t key = 0; key < best.size(); ++key) {
    const auto [low, high] = range_of(swings, problem.ladders[key], best, key);
    ranges.push_back(fmt::format("{} from {} to {}", problem.ladders[key].key, low, high));
  }
  if (const Strings unmet = unmet_ends(swings); !unmet.empty())
    ranges.push_back("and no size meets the target at " + join(unmet, " or "));
  return fmt::format("{}{} can raise the answer and {} can only lower it: {}.\n{}{}{}", start,
                     raising.empty() ? "none" : std::to_string(raising.size()),
                     lowering.empty() ? "none" : std::to_string(lowering.size()), join(ranges),
                     swings_text(raising, "raises it", kRisesShown, problem),
                     swings_text(lowering, "only lowers it", kFallsShown, problem), unsure);
}

}  // namespace inflight::explore
