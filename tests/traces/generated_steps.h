#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/base/settings.h"
#include "models/base/text.h"
#include "tests/traces/evaluator.h"
#include "traces/training/training.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {

/// `assignments` are KEY=VALUE, with spaces between. Every step is checked for deadlock.
inline GeneratedStep step_of(const std::string& model, const std::string& assignments,
                             const std::string& gpu = "h100", std::uint64_t seed = 1) {
  TrainingConfig config;
  Settings settings;
  config.declare(settings);
  for (const std::string& assignment : split(assignments, " ")) settings.assign(assignment);
  GeneratedStep step = generate_step({model, gpu, seed}, config);
  check_workload(step.trace.workload);
  return step;
}

/// Settings of a small GPT on one rank, which later ones override.
inline std::string small(const std::string& assignments) {
  return "model.layers=4 model.hidden=1024 model.vocabulary=4096 model.sequence=512 "
         "model.micro_batch=2 parallel.data=1 " +
         assignments;
}

inline Workload gpt(const std::string& assignments, std::uint64_t seed = 1) {
  return step_of("custom", small(assignments), "h100", seed).trace.workload;
}

inline double compute_of(const Workload& workload, int rank = 0) {
  Time total = 0;
  for (const Operation& operation : workload.programs[rank]) total += operation.duration;
  return static_cast<double>(total) / kSecond;
}

inline double step_time(const Workload& workload, Time collective = 0) {
  return static_cast<double>(evaluate(workload, each_takes(collective))) / kSecond;
}

/// Everything that a replay depends on.
inline std::vector<std::int64_t> contents(const Workload& workload) {
  std::vector<std::int64_t> numbers;
  for (const Program& program : workload.programs) {
    for (const Operation& operation : program) {
      numbers.insert(numbers.end(), {static_cast<int>(operation.kind), operation.duration});
      numbers.insert(numbers.end(), operation.after.begin(), operation.after.end());
    }
  }
  for (const Collective& call : workload.collectives) {
    numbers.insert(numbers.end(), {static_cast<int>(call.kind), call.group, call.bytes});
    for (const auto& row : call.parts) numbers.insert(numbers.end(), row.begin(), row.end());
  }
  for (const Message& message : workload.messages) numbers.push_back(message.bytes);
  return numbers;
}

}  // namespace inflight::testing
