#pragma once

#include <string>
#include <vector>

#include "models/cost/chip_area.h"
#include "testbenches/analysis/verdict/verdict.h"
#include "testbenches/output/json_text.h"
#include "testbenches/output/result_output.h"
#include "testbenches/run/result.h"

// The sections that a result is put together from. One function writes both forms of each, so that
// they cannot disagree.

namespace inflight {

struct Section {
  json::object fields = {};
  std::string text = {};

  void append(Section other) {
    for (auto& field : other.fields) fields[field.key()] = std::move(field.value());
    text += other.text;
  }
};

// benchmark_sections.cpp

/// The rows of the sizes that finished, or the flows of traffic.
Section benchmark_section(const Result& result);

// job_sections.cpp

Section jobs_section(const Result& result, const OutputOptions& options);
/// The steps and calls that the jobs of a partial run had finished.
Section finished_work_section(const Result& result);
std::string calls_csv(const Result& result);
Section assumptions_section(const std::vector<Assumption>& assumptions);

// call_sections.cpp

/// "sharp" for a CollNet that was picked under that name, and otherwise the algorithm's own.
std::string shown_algorithm(const CallRecord& record, const std::string& asked);
/// Adds how the call ran to its row.
void add_call_fields(const CallRecord& record, const std::string& asked, json::object& row);
/// Where the collectives' bytes went, what the switches' ALUs did, and the numerical error.
Section collectives_section(const Result& result);

// verdict_section.cpp

Section verdict_section(const Verdict& verdict);

// config_output.cpp

json::object settings_json(const Settings& settings);
Section area_section(const ChipArea& chip);

}  // namespace inflight
