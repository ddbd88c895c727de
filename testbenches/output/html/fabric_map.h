#pragma once

#include <boost/json/object.hpp>

namespace inflight::html {

/// The devices and links of a history.json, at a size that does not grow with the fabric: `boxes`
/// of devices, `bundles` of the ports from one box to another, `tiers`, and the worst ports.
boost::json::object fabric_map(const boost::json::value& history);

}  // namespace inflight::html
