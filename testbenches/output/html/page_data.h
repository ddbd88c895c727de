#pragma once

#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "testbenches/output/html/result_folder.h"

// What the page's scripts draw from: a result's own fields, with whatever grows with the fabric or
// the trace summed up or cut. These throw InputError if a file lacks what inflight writes.

namespace inflight::html {

/// `other`, if any, is set beside the first.
boost::json::object runs_data(const ResultFolder& run, const ResultFolder* other);

/// Of `sweep` or `size`.
boost::json::object points_data(const ResultFolder& sweep);

/// Why the change from one run to the other may not be the fabric's doing.
std::vector<std::string> caveats_of(const ResultFolder& first, const ResultFolder& second);

}  // namespace inflight::html
