#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/trace_options.h"

namespace inflight::pytorch {

/// A ProfilerStep#n. Its ends are times, or the ids of nodes.
struct Step {
  std::int64_t number = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// The n of "ProfilerStep#n".
std::optional<std::int64_t> step_number(std::string_view name);

/// Where the wanted steps lie: up to the start of the next, if there is one. None if all are
/// wanted. Sets `numbers` to those read. Throws InputError if the file lacks one.
std::optional<Range> choose_steps(std::vector<Step> steps, const std::optional<Range>& wanted,
                                  const std::string& file, std::vector<std::int64_t>& numbers);

}  // namespace inflight::pytorch
