#include "testbenches/analysis/explore/experiment.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/errors.h"

namespace inflight::explore {
namespace {

std::int64_t headroom_drops_in(const json::object& result) {
  std::int64_t packets = 0;
  for (const json::value& drop : result.at("drops").as_array()) {
    if (drop.at("reason") == "headroom_full") packets += drop.at("packets").as_int64();
  }
  return packets;
}

const json::array& chances_in(const json::object& result) {
  return result.at("seed_dependence").as_array();
}

/// The harmonic mean, which is the rate that goes with the mean time.
std::optional<Rate> mean_rate(const std::vector<RunRecord>& records) {
  std::optional<Rate> rate;
  Draws reciprocals;
  for (const RunRecord& record : records) {
    rate = read_rate(record.result);
    if (!rate || records.size() == 1 || rate->value <= 0) return rate;
    reciprocals.push_back(1 / rate->value);
  }
  if (rate) rate->value = 1 / mean_of(reciprocals);
  return rate;
}

/// `records` has a run for each seed. Throws InputError if one does not have the metric.
void add_workload(std::vector<RunRecord> records, Metric metric, Point& point) {
  Draws& times = point.workload_draws.emplace_back();
  Draws& transfers = point.transfer_draws.emplace_back();
  for (const RunRecord& record : records) {
    const Reading reading = read_metric(metric, record.result);
    times.push_back(reading.ns);
    point.label = reading.label;
    if (metric == Metric::P99) transfers.push_back(read_metric(Metric::Transfer, record.result).ns);
    point.seconds += record.seconds;
    point.has_skipped |= number_at(record.result.at("skipped"), "share") > 0;
    point.headroom_drops = std::max(point.headroom_drops, headroom_drops_in(record.result));
    point.area_mm2 =
        std::max(point.area_mm2, record.result.at("area").at("switch_mm2").to_number<double>());
    for (const json::value& chance : chances_in(record.result)) {
      if (!is_among(chance.as_string().c_str(), point.seed_dependence))
        point.seed_dependence.emplace_back(chance.as_string());
    }
  }
  point.workload_ns.push_back(mean_of(times));
  point.seed_ns = point.results.empty() ? times : combined(point.seed_ns, 1, times);
  point.rate = point.results.empty() ? mean_rate(records) : std::nullopt;
  records.front().result.erase("host");
  point.results.emplace_back(records.front().result);
}

}  // namespace

Experiment::Experiment(RunStore store, Launcher launcher, Inspector inspect, Metric metric,
                       std::optional<int> seeds)
    : store_(std::move(store)),
      launcher_(std::move(launcher)),
      inspect_(std::move(inspect)),
      metric_(metric),
      seeds_(seeds) {}

std::vector<Point> Experiment::measure(const std::vector<Trial>& trials) {
  const std::size_t first = plans_.size();
  prepare(trials);
  std::vector<Point> points;
  points.reserve(trials.size());
  for (std::size_t index = first; index < plans_.size(); ++index) {
    std::optional<Point> point = point_of(plans_[index]);
    if (!point) {
      throw InputError(fmt::format("{}: a run's file has been removed; give the command again",
                                   store_.folder().string()));
    }
    points.push_back(std::move(*point));
  }
  return points;
}

void Experiment::prepare(const std::vector<Trial>& trials) {
  const std::size_t first = plans_.size();
  std::vector<KeyedRun> missing;
  for (const Trial& trial : trials) {
    for (Series& series : plans_.emplace_back(plan(trial)).series) add_seed(series, missing);
  }
  launch(std::exchange(missing, {}));

  const int seeds = seeds_.value_or(kDefaultSeeds);
  for (std::size_t index = first; seeds > 1 && index < plans_.size(); ++index) {
    for (Series& series : plans_[index].series) {
      const std::optional<RunRecord> record = store_.find(series.keys.front());
      if (!record || record->failed() || chances_in(record->result).empty()) continue;
      for (int seed = 1; seed < seeds; ++seed) add_seed(series, missing);
    }
  }
  launch(missing);
}

std::optional<json::object> Experiment::settings_of(const Trial& trial) {
  Plan only = plan(trial);
  if (only.series.empty()) return {};
  std::vector<KeyedRun> missing;
  add_seed(only.series.front(), missing);
  launch(missing);
  const std::optional<RunRecord> record = store_.find(only.series.front().keys.front());
  if (!record || record->failed()) return {};
  return record->result.at("config").as_object();
}

std::vector<Point> Experiment::finished(
    const std::optional<std::vector<Strings>>& workloads) const {
  std::vector<Point> points;
  std::set<Assignment> seen;
  for (const Plan& plan : plans_) {
    if (workloads && plan.trial.workloads != *workloads) continue;
    if (!seen.insert(plan.trial.values).second) continue;
    if (std::optional<Point> point = point_of(plan)) points.push_back(std::move(*point));
  }
  return points;
}

Experiment::Plan Experiment::plan(const Trial& trial) const {
  Plan plan{trial};
  for (const Strings& workload : trial.workloads) {
    Strings words = with_values(workload, trial.values);
    if (metric_ == Metric::P99 && words.front() != "run") words.emplace_back("--latencies");
    try {
      plan.series.push_back({words, inspect_(words)});
    } catch (const InputError& error) {
      return {trial, {}, error.what()};
    }
  }
  return plan;
}

void Experiment::add_seed(Series& series, std::vector<KeyedRun>& missing) {
  const std::uint64_t seed = series.inspection.seed + series.keys.size();
  RunRequest request{with_values(series.words, {{"seed", std::to_string(seed)}}),
                     series.inspection.inputs};
  const std::string& key = series.keys.emplace_back(fingerprints_.key_of(request));
  if (!known_.insert(key).second) return;
  if (const auto record = store_.find(key); record && record->would_recur()) return;
  store_.forget(key);
  missing.push_back({key, std::move(request)});
  ++simulated_;
}

void Experiment::launch(const std::vector<KeyedRun>& runs) {
  if (!runs.empty()) launcher_(runs, fingerprints_);
}

std::optional<Point> Experiment::point_of(const Plan& plan) const {
  const Assignment& values = plan.trial.values;
  if (plan.series.empty()) return Point{values, ExitCode::BadInput, plan.refusal};
  Point point{values};
  for (const Series& series : plan.series) {
    std::vector<RunRecord> records;
    for (const std::string& key : series.keys) {
      std::optional<RunRecord> record = store_.find(key);
      if (!record) break;
      if (record->failed()) {
        const std::string seed =
            fmt::format("with seed {}, ", series.inspection.seed + records.size());
        return Point{values, record->exit_code, (records.empty() ? "" : seed) + record->error};
      }
      records.push_back(std::move(*record));
    }
    if (records.empty()) return {};
    try {
      add_workload(std::move(records), metric_, point);
    } catch (const InputError& error) {
      return Point{values, ExitCode::BadInput, error.what()};
    }
  }
  if (plan.series.size() > 1) point.label = name_of(metric_) + " time of all workloads";
  point.time_ns = mean_of(point.seed_ns);
  if (seeds_ && point.seed_dependence.empty()) point.seed_ns.assign(*seeds_, point.time_ns);
  if (point.seed_ns.size() > 1) point.ci95_ns = confidence_half_width(point.seed_ns);
  return point;
}

}  // namespace inflight::explore
