#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>

namespace inflight::explore {

namespace json = boost::json;

/// Nothing unless the text is one whole object. Unlike Boost's own reader, it rounds every number
/// correctly, so a saved result equals a fresh one.
std::optional<json::object> parse_object(const std::string& text);

}  // namespace inflight::explore
