#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <optional>
#include <string>

namespace inflight {

namespace json = boost::json;

/// Nothing unless the text is one whole object. Unlike Boost's own reader, it rounds every number
/// correctly, so a saved result equals a fresh one.
std::optional<json::object> parse_object(const std::string& text);

/// A string as it is, and anything else as JSON, with a number in its shortest form.
std::string as_text(const json::value& value);

// Each of these throws if the field is of another type, and all but the last if it is missing.
inline double number_at(const json::value& object, const char* key) {
  return object.at(key).to_number<double>();
}

inline std::size_t index_at(const json::value& object, const char* key) {
  return object.at(key).to_number<std::size_t>();
}

inline std::string text_at(const json::value& object, const char* key) {
  return std::string(object.at(key).as_string());
}

inline std::string text_if_any(const json::value& object, const char* key) {
  return object.as_object().contains(key) ? text_at(object, key) : "";
}

}  // namespace inflight
