#pragma once

#include "testbenches/cli/json_output.h"
#include "testbenches/explore/sizing.h"

namespace inflight::explore {

/// What a search found, as JSON, for reading and as CSV.
struct SizeFindings {
  const Point* telling;  ///< The answer, or if there is none the reference.
  json::object fields;
  std::string text;
  std::string csv;
};

SizeFindings findings_of(const Sizing& sizing);

}  // namespace inflight::explore
