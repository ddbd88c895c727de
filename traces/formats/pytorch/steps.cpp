#include "traces/formats/pytorch/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/base/errors.h"
#include "traces/io/json_stream.h"
#include "traces/workload/rank_trace.h"

namespace inflight::pytorch {

std::optional<std::int64_t> step_number(std::string_view name) {
  constexpr std::string_view kPrefix = "ProfilerStep#";
  if (name.substr(0, kPrefix.size()) != kPrefix) return std::nullopt;
  const std::int64_t number = parse_integer(name.substr(kPrefix.size())).value_or(-1);
  if (number < 0 || number >= std::numeric_limits<int>::max()) return std::nullopt;
  return number;
}

std::optional<Range> choose_steps(std::vector<Step> steps, const std::optional<Range>& wanted,
                                  const std::string& file, std::vector<std::int64_t>& numbers) {
  std::sort(steps.begin(), steps.end(),
            [](const Step& left, const Step& right) { return left.start < right.start; });
  std::vector<int> present;
  present.reserve(steps.size());
  for (const Step& step : steps) present.push_back(static_cast<int>(step.number));
  std::sort(present.begin(), present.end());
  present.erase(std::unique(present.begin(), present.end()), present.end());
  for (const int number : present) {
    if (!wanted || wanted->holds(number)) numbers.push_back(number);
  }
  if (!wanted) return std::nullopt;

  if (present.empty()) {
    throw InputError(fmt::format(
        "{}: marks no steps; leave --steps out, or capture with a schedule and profiler.step()",
        file));
  }
  std::int64_t absent = wanted->first;
  for (const std::int64_t number : numbers) absent += number == absent ? 1 : 0;
  if (numbers.empty() ||
      (absent <= wanted->last && (wanted->last != kNever || absent == wanted->first))) {
    throw InputError(fmt::format("{}: has no step {}; choose among its steps, which are {}", file,
                                 absent, list_ranks(present)));
  }
  std::optional<Range> window;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (!wanted->holds(steps[index].number)) continue;
    if (!window) window.emplace().first = steps[index].start;
    window->last = index + 1 < steps.size() ? steps[index + 1].start - 1 : steps[index].end;
  }
  return window;
}

}  // namespace inflight::pytorch
