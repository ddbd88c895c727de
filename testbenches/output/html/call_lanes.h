#pragma once

#include <boost/json/object.hpp>

namespace inflight::html {

/// The critical paths and the `collectives` of a run's result, as a bounded number of `lanes`. A
/// lane has its `spans`, or if they are too many, the share of each interval that each kind
/// `fills`.
boost::json::object call_lanes(const boost::json::value& result);

/// The spread of transfer time among calls that are alike, those that took most in all first.
boost::json::array call_classes(const boost::json::array& calls);

}  // namespace inflight::html
