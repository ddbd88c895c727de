#pragma once

#include <string>

#include "testbenches/analysis/study/holds_for.h"
#include "testbenches/analysis/study/study_result.h"
#include "testbenches/output/json_text.h"
#include "testbenches/output/result_output.h"

namespace inflight::explore {

/// Its text is the points and the answer, and its files are those of an --out folder.
struct StudyOutput : Output {
  std::string csv;
  std::string notes;  ///< On the seeds, and on what else differs between the points.
};

StudyOutput format_study(const StudyResult& result, const OutputOptions& options);

// For size_output.cpp, which adds a search's answer to these.

/// The points in each form. In the table and the CSV, each point has one more column.
struct PointsOutput {
  json::object fields;
  std::string text;
  std::string csv;
};

/// `vary`, `points`, `knees`, `pareto` and `fastest`. The points have nulls for their results.
json::object points_json(const PointSet& set);
std::string points_csv(const PointSet& set, const std::string& heading, const Strings& remarks);
std::string points_table(const PointSet& set, const std::string& heading, const Strings& remarks);
PointsOutput format_answer(const PointSet& set, const SizeAnswer& answer);

// holds_for_output.cpp
json::object holds_for_json(const HoldsFor& scope);
std::string holds_for_text(const HoldsFor& scope);

// sensitivity_output.cpp
json::object sensitivity_json(const std::vector<Swing>& swings, const SizingProblem& problem,
                              const Steps& best);
std::string sensitivity_text(const std::vector<Swing>& swings, const SizingProblem& problem,
                             const Steps& best);

std::string readable_nanoseconds(double ns);
/// A field of what limited its communication: "kind", "place" or "text".
std::string bottleneck_of(const Point& point, const char* field, std::size_t workload = 0);

}  // namespace inflight::explore
