#include "testbenches/cli/sensitivity_parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/cli/table.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kSwingsShown = 3;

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
        ends.push_back(describe({{swing.doubt.key, swing.doubt.ends[end]}}));
    }
  }
  return ends;
}

json::value answer_json(const std::optional<Steps>& answer, const SizingProblem& problem) {
  if (!answer) return nullptr;
  json::object values;
  for (const auto& [key, value] : problem.values_at(*answer)) values[key] = value;
  return values;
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
    if (!swing.is_sure) keys.push_back(swing.doubt.key);
  }
  if (keys.empty()) return "";
  return fmt::format("These moved it within the seeds' intervals, so raise --seeds to tell: {}.\n",
                     join(keys));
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
    json::object item{{"key", swing.doubt.key},
                      {"low", swing.doubt.ends[0]},
                      {"high", swing.doubt.ends[1]},
                      {"answer_at_low", answer_json(swing.answers[0], problem)},
                      {"answer_at_high", answer_json(swing.answers[1], problem)},
                      {"swing", swing.steps},
                      {"is_sure", swing.is_sure}};
    if (!swing.errors[0].empty()) item["error_at_low"] = swing.errors[0];
    if (!swing.errors[1].empty()) item["error_at_high"] = swing.errors[1];
    settings.push_back(std::move(item));
  }
  const Strings unmet = unmet_ends(swings);
  return {{"range", std::move(range)},
          {"unmet_at", json::array(unmet.begin(), unmet.end())},
          {"settings", std::move(settings)}};
}

std::string sensitivity_text(const std::vector<Swing>& swings, const SizingProblem& problem,
                             const Steps& best) {
  const auto moving = static_cast<std::size_t>(std::count_if(
      swings.begin(), swings.end(), [](const Swing& swing) { return swing.steps > 0; }));
  const std::string start =
      fmt::format("\nOf {} assumed and fitted settings, each varied alone, ", swings.size());
  const std::string unsure = unsure_text(swings);
  if (moving == 0)
    return fmt::format("{}none {}moves the answer.\n{}", start, unsure.empty() ? "" : "surely ",
                       unsure);
  Strings ranges;
  for (std::size_t key = 0; key < best.size(); ++key) {
    const auto [low, high] = range_of(swings, problem.ladders[key], best, key);
    ranges.push_back(fmt::format("{} from {} to {}", problem.ladders[key].key, low, high));
  }
  if (const Strings unmet = unmet_ends(swings); !unmet.empty())
    ranges.push_back("and no size meets the target at " + join(unmet, " or "));
  Table table("lrrrr");
  table.add_heading({"moves it most", "at", "the answer is", "and at", "it is"});
  for (std::size_t index = 0; index < std::min(moving, kSwingsShown); ++index) {
    const Swing& swing = swings[index];
    table.add_row({swing.doubt.key, swing.doubt.ends[0], answer_text(swing, 0, problem),
                   swing.doubt.ends[1], answer_text(swing, 1, problem)});
  }
  return fmt::format("{}{} can move the answer: {}.\n{}{}", start, moving, join(ranges),
                     table.text(), unsure);
}

}  // namespace inflight::explore
