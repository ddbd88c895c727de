#include "testbenches/analysis/study/held_gpus.h"

#include <algorithm>
#include <map>

#include "models/base/containers.h"

namespace inflight::explore {
namespace {

/// What a trial would have for a key that the user has not set.
template <class Value>
struct Implied {
  Trial* trial;
  Value value;
};

/// For a count: the trace or the model decides.
constexpr int kWorkloadsOwn = 0;

struct ImpliedGpus {
  std::map<std::string, std::vector<Implied<std::string>>> kinds;  ///< By the trace or jobs file.
  std::vector<Implied<int>> counts;

  void add(Trial& trial, const Study& study) {
    const Strings words = with_values(trial.workloads.front(), trial.values);
    if (words.front() != "run" && words.front() != "collective") return;
    try {
      const Command command = study.request().parse(words);
      const Scenario scenario = command.scenario();
      if (!scenario.settings.set_by_user("node.gpu"))
        kinds[command.jobs.value_or(command.trace)].push_back({&trial, scenario.gpu.gpu});
      if (scenario.gpu.gpus != kAuto) return;
      const bool is_open = words.front() == "run" && !scenario.fixes_gpus_per_node();
      counts.push_back({&trial, is_open ? kWorkloadsOwn : scenario.gpus_per_node()});
    } catch (const InputError&) {
      // The trial's own point reports it.
      return;
    }
  }
};

void hold(Strings& workload, const Assignment::value_type& setting, Assignment& held) {
  workload = with_values(workload, {setting});
  if (!is_among(setting, held)) held.push_back(setting);
}

}  // namespace

Assignment hold_gpus(std::vector<Trial>& trials, const Study& study, Experiment& experiment) {
  const std::string own_gpu = study.settings(0).entry("node.gpu").text();
  ImpliedGpus implied;
  for (Trial& trial : trials) implied.add(trial, study);
  Assignment held;

  int most = kWorkloadsOwn;
  for (const auto& [trial, count] : implied.counts) most = std::max(most, count);
  for (const auto& [trial, count] : implied.counts) {
    if (count != most) hold(trial->workloads.front(), {"node.gpus", std::to_string(most)}, held);
  }

  for (const auto& [file, kinds] : implied.kinds) {
    const auto own = find_if(kinds, [&](const auto& each) { return each.value == own_gpu; });
    const Implied<std::string>& chosen = own == kinds.end() ? kinds.front() : *own;
    if (all_of(kinds, [&](const auto& each) { return each.value == chosen.value; })) continue;
    if (!file.empty()) {
      // A trace that names its GPU gives it to every trial. This run is one that the sweep needs.
      const std::optional<json::object> settings = experiment.settings_of(*chosen.trial);
      if (settings && settings->at("node.gpu") != json::string_view(chosen.value)) continue;
    }
    for (const auto& [trial, kind] : kinds) {
      if (kind != chosen.value) hold(trial->workloads.front(), {"node.gpu", chosen.value}, held);
    }
  }
  return held;
}

Assignment hold_gpus_as_given(std::vector<Strings>& workloads, const Study& study,
                              Experiment& experiment) {
  Assignment held;
  for (Strings& workload : workloads) {
    Trial as_given{{workload}, {}};
    ImpliedGpus implied;
    implied.add(as_given, study);
    if (implied.counts.empty()) continue;
    std::int64_t count = implied.counts.front().value;
    if (count == kWorkloadsOwn) {
      const std::optional<json::object> settings = experiment.settings_of(as_given);
      if (!settings) continue;
      count = settings->at("node.gpus").to_number<std::int64_t>();
    }
    hold(workload, {"node.gpus", std::to_string(count)}, held);
  }
  return held;
}

}  // namespace inflight::explore
