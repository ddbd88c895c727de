#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "testbenches/run/replayer.h"
#include "testbenches/run/scenario.h"
#include "testbenches/run/traffic.h"

namespace inflight {

/// One workload, and what may differ between the jobs of a run.
struct Job {
  /// It starts from the run's settings.
  Job(const Scenario& scenario, std::string its_algorithm);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Reads or generates the workload, and reshapes it. Throws InputError.
  void load(std::uint64_t seed, const std::function<void(double)>& on_progress);

  /// Once the fabric is fitted.
  ReplayOptions options(const Scenario& scenario) const;

  std::string name;
  std::string path;  ///< Either this or the next is given.
  std::string model;
  std::string algorithm;
  ReplayConfig replay;
  TrainingConfig training;
  GpuConfig gpu;  ///< Only its collective.* settings are the job's own.
  double sharp_quota;
  Settings settings;  ///< The keys of a job in a jobs file.

  Trace trace;
  std::string description;  ///< Of a generated step.
  int gpus_per_node = 0;    ///< That the workload was captured on or made for, if any.
  std::vector<int> gpus;    ///< By rank.
  std::vector<UnusedFeatures> unused;
};

/// Flows that run for as long as any job does.
struct StorageFlows {
  StorageFlows();
  StorageFlows(const StorageFlows&) = delete;
  StorageFlows& operator=(const StorageFlows&) = delete;

  /// Throws InputError.
  TrafficOptions traffic() const;

  std::string from;
  std::string to;
  double load = 0;
  std::int64_t service_level = 0;
  Bytes message = 0;
  Settings settings;
};

struct JobSet {
  std::string algorithm = "auto";  ///< Of jobs that name none.
  std::deque<Job> jobs;
  std::deque<StorageFlows> storage;
};

/// Throws InputError.
void read_jobs_file(const std::string& path, const Scenario& scenario, JobSet& set);

/// What the jobs need of the fabric.
struct JobLayout {
  int gpus = 0;  ///< Up to the last that is used.
  std::vector<std::string> warnings;
};

/// Takes the nodes' GPUs from the loaded workloads, unless the user has set them, and places every
/// job. Throws InputError.
JobLayout lay_out(JobSet& set, Scenario& scenario, std::uint64_t seed);

}  // namespace inflight
