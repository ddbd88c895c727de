#pragma once

#include <string>
#include <vector>

#include "testbenches/output/html/page.h"

namespace inflight::html {

/// Throws InputError unless they are two runs, or two sweeps or searches with the same keys and the
/// same metric.
void require_comparable(const ResultFolder& first, const ResultFolder& second);

/// See PageData::caveats.
std::vector<std::string> caveats_of_runs(const ResultFolder& first, const ResultFolder& second);

/// Of two sweeps or two searches: the fields of match_points(), and their `caveats`.
PageData compare_studies(const ResultFolder& first, const ResultFolder& second);

}  // namespace inflight::html
