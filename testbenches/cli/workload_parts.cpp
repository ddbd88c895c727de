#include "testbenches/cli/workload_parts.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "testbenches/cli/progress_bar.h"

namespace inflight {

json::array assumptions_json(const std::vector<Assumption>& assumptions) {
  json::array list;
  for (const Assumption& assumption : assumptions) {
    list.push_back({{"text", assumption.text}, {"count", assumption.count}});
  }
  return list;
}

std::string assumptions_text(const std::vector<Assumption>& assumptions) {
  std::string text;
  for (const Assumption& assumption : assumptions) {
    text += fmt::format("# Assumed ({}): {}\n", counted(assumption.count, "time"), assumption.text);
  }
  return text;
}

void load_job(Job& job, std::uint64_t seed, const RunLimits& limits) {
  ProgressBar bar("reading");
  try {
    job.load(seed, [&](double done) {
      bar.update(done);
      if (!limits.is_out_of_wall_time()) return;
      throw StallError(
          fmt::format("limit.wall_time was used up with {:.0f}% of the workload read", 100 * done));
    });
  } catch (const InputError& error) {
    if (job.name.empty()) throw;
    throw InputError(fmt::format("job '{}': {}", job.name, error.what()));
  }
}

}  // namespace inflight
