#include "testbenches/cli/finished_parts.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "testbenches/cli/collective_parts.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxStepsShown = 8;

json::array finished_calls_json(const Job& job, const FinishedWork& work) {
  const Workload& workload = job.trace.workload;
  const std::size_t collectives = workload.collectives.size();
  json::array calls;
  for (const auto& [index, record] : work.calls) {
    json::object call{{"kind", name_of(record.kind)},
                      {"bytes", index < collectives ? workload.collectives[index].bytes
                                                    : workload.messages[index - collectives].bytes},
                      {"start_ns", to_nanoseconds(record.start)},
                      {"end_ns", to_nanoseconds(record.end)}};
    if (index < collectives)
      call["group"] = workload.groups[workload.collectives[index].group].name;
    add_call_fields(record, job.algorithm, call);
    calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace

void add_finished_work(const Job& job, const FinishedWork& work, Outcome& outcome) {
  if (work.calls.empty() && work.step_ends.empty()) return;
  json::array steps;
  std::vector<std::string> shown;
  Time before = job.replay.start;
  for (const Time end : work.step_ends) {
    steps.emplace_back(to_nanoseconds(end - before));
    if (shown.size() < kMaxStepsShown) shown.push_back(readable_time(end - before));
    before = end;
  }
  if (steps.size() > shown.size()) shown.emplace_back("...");
  const Workload& workload = job.trace.workload;
  outcome.text += fmt::format(
      "# Partial: {} finished {} of {} calls{}\n",
      job.name.empty() ? "the run" : fmt::format("job '{}'", job.name), work.calls.size(),
      workload.collectives.size() + workload.messages.size(),
      steps.empty()
          ? ""
          : fmt::format(", and {} in {}", counted(static_cast<std::int64_t>(steps.size()), "step"),
                        join(shown)));
  json::value& jobs = outcome.fields["finished"];
  if (jobs.is_null()) jobs.emplace_array();
  jobs.as_array().push_back({{"job", job.name},
                             {"steps_ns", std::move(steps)},
                             {"collectives", finished_calls_json(job, work)}});
}

}  // namespace inflight
