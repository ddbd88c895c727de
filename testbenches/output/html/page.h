#pragma once

#include <string>
#include <vector>

#include "testbenches/analysis/explore/json_reading.h"
#include "testbenches/output/html/result_folder.h"

namespace inflight::html {

/// The whole HTML file, with `data` for its scripts. Texts of more than a few pages are cut.
std::string page_with(json::value data);

struct PageData {
  json::object fields;
  /// Why the change from one folder to the other may not be the fabric's doing.
  std::vector<std::string> caveats = {};
};

// page_data.cpp: what the page's scripts draw from. It is a result's own fields, with whatever
// grows with the fabric or the trace summed up or cut. `other`, if any, is set beside the first.
// These throw InputError if a file lacks what inflight writes.
PageData runs_data(const ResultFolder& run, const ResultFolder* other);

/// Of `sweep` or `size`.
PageData points_data(const ResultFolder& study, const ResultFolder* other);

// call_lanes.cpp
/// The critical paths and the `collectives` of a run's result, as a bounded number of `lanes`. A
/// lane has its `spans`, or if they are too many, the share of each interval that each kind
/// `fills`.
json::object call_lanes(const json::value& result);

/// The spread of transfer time among calls that are alike, those that took most in all first.
json::array call_classes(const json::array& calls);

// fabric_map.cpp
/// The devices and links of a history.json, at a size that does not grow with the fabric: `boxes`
/// of devices, `bundles` of the ports from one box to another, `tiers`, and the worst ports.
json::object fabric_map(const json::value& history);

}  // namespace inflight::html
