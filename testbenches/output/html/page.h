#pragma once

#include <boost/json/value.hpp>
#include <string>

namespace inflight::html {

/// The whole HTML file, with `data` for its scripts. Texts of more than a few pages are cut.
std::string page_with(boost::json::value data);

}  // namespace inflight::html
