#include "testbenches/run/jobs.h"

#include <fmt/core.h>

#include <set>

#include "models/base/settings_yaml.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/run/job_setup.h"

namespace inflight {

Job::Job(const Scenario& scenario)
    : WithSettings(JobFields{scenario.algorithm, scenario.algorithms, scenario.replay,
                             scenario.training, scenario.gpu, scenario.fabric.sharp.job_quota}) {}

void JobFields::declare(Settings& settings) {
  const auto any_text = [](const std::string&) {};
  settings.add_text(name, "a name", any_text, {"name", "", "", "", Origin::Scenario, ""});
  settings.add_path(path, {"trace", "", "", "", Origin::Scenario, ""});
  settings.add_text(model, "a name", any_text, {"model", "", "", "", Origin::Scenario, ""});
  settings.add_text(algorithm, "a name",
                    [this](const std::string& text) { require_algorithm(text, algorithms); },
                    {"algo", "auto", "", "", Origin::Scenario, ""});
  settings.add(sharp_quota, {"sharp.job_quota", "1", "0.001", "1", Origin::Scenario, ""});
  replay.declare(settings);
  training.declare(settings);
  gpu.declare_library(settings);
}

void StorageFields::declare(Settings& settings) {
  const auto check = [](const std::string& text) {
    if (!text.empty()) parse_number_list(text);
  };
  settings.add_text(from, "nodes", check, {"from", "", "", "", Origin::Scenario, ""});
  settings.add_text(to, "nodes", check, {"to", "", "", "", Origin::Scenario, ""});
  settings.add(load, {"load", "1", "0.0001", "1", Origin::Scenario, ""});
  settings.add(service_level, Unit::Count, {"sl", "0", "0", "15", Origin::Scenario, ""});
  settings.add(message, Unit::Size, {"message", "64KiB", "1B", "1GiB", Origin::Scenario, ""});
}

TrafficOptions StorageFields::traffic() const {
  TrafficOptions options;
  options.pattern = TrafficOptions::Pattern::Flows;
  options.load = load;
  options.message = message;
  const std::vector<int> sources = parse_number_list(from);
  const std::vector<int> targets = parse_number_list(to);
  for (std::size_t flow = 0; flow < std::max(sources.size(), targets.size()); ++flow) {
    options.flows.push_back({sources[flow % sources.size()], targets[flow % targets.size()],
                             static_cast<std::uint8_t>(service_level)});
  }
  return options;
}

JobSet read_jobs_file(const std::string& path, const Scenario& scenario) {
  JobSet set;
  std::vector<std::string> job_places;
  std::vector<std::string> storage_places;
  load_settings_lists(path, "--jobs", {"jobs", "storage"},
                      [&](std::size_t list, const std::string& place) -> Settings& {
                        (list == 0 ? job_places : storage_places).push_back(place);
                        return list == 0 ? set.jobs.emplace_back(scenario).settings
                                         : set.storage.emplace_back().settings;
                      });
  if (set.jobs.empty())
    throw InputError(path + ": lists no job; write 'jobs:', and under it '- trace: PATH'");
  check_jobs(set, job_places, storage_places);
  return set;
}

void check_jobs(JobSet& set, const std::vector<std::string>& job_places,
                const std::vector<std::string>& storage_places) {
  const auto place = [](const std::vector<std::string>& places, std::size_t index) {
    return places.empty() ? fmt::format("the JobSet's item {}", index) : places[index];
  };
  if (set.jobs.empty()) throw InputError("the JobSet has no job; add one");
  std::set<std::string> names;
  for (std::size_t index = 0; index < set.jobs.size(); ++index) {
    Job& job = set.jobs[index];
    if (job.path.empty() == job.model.empty() &&
        (!job.path.empty() || job.trace.workload.programs.empty()))
      throw InputError(place(job_places, index) +
                       ": a job needs either 'trace: PATH' or 'model: NAME'");
    job.algorithm = require_algorithm(job.algorithm, job.algorithms);
    if (job.name.empty()) job.name = fmt::format("job{}", index);
    if (!names.insert(job.name).second)
      throw InputError(fmt::format("{}: an earlier job is called '{}' too; rename one",
                                   place(job_places, index), job.name));
  }
  for (std::size_t index = 0; index < set.storage.size(); ++index) {
    const StorageFlows& flows = set.storage[index];
    if (flows.from.empty() || flows.to.empty())
      throw InputError(place(storage_places, index) +
                       ": storage flows need 'from' and 'to', each a list of nodes like 0-3");
    for (const FlowSpec& flow : flows.traffic().flows) {
      if (flow.source != flow.destination) continue;
      throw InputError(fmt::format("{}: node {} would send to itself; change 'from' or 'to'",
                                   place(storage_places, index), flow.source));
    }
  }
}

}  // namespace inflight
