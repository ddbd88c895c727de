#include "testbenches/analysis/explore/json_reading.h"

#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>

namespace inflight {
namespace {

// Boost's parser fixes these names.
// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)
struct Builder {
  using Text = json::string_view;
  using Failure = json::error_code;
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  bool on_document_begin(Failure&) { return stack.reset(), true; }
  bool on_document_end(Failure&) { return true; }
  bool on_object_begin(Failure&) { return true; }
  bool on_object_end(std::size_t size, Failure&) { return stack.push_object(size), true; }
  bool on_array_begin(Failure&) { return true; }
  bool on_array_end(std::size_t size, Failure&) { return stack.push_array(size), true; }
  bool on_key_part(Text text, std::size_t, Failure&) { return stack.push_chars(text), true; }
  bool on_key(Text text, std::size_t, Failure&) { return stack.push_key(text), true; }
  bool on_string_part(Text text, std::size_t, Failure&) { return stack.push_chars(text), true; }
  bool on_string(Text text, std::size_t, Failure&) { return stack.push_string(text), true; }
  bool on_number_part(Text, Failure&) { return true; }
  bool on_int64(std::int64_t value, Text, Failure&) { return stack.push_int64(value), true; }
  bool on_uint64(std::uint64_t value, Text, Failure&) { return stack.push_uint64(value), true; }
  bool on_double(double value, Text text, Failure&) {
    std::from_chars(text.data(), text.data() + text.size(), value);
    return stack.push_double(value), true;
  }
  bool on_bool(bool value, Failure&) { return stack.push_bool(value), true; }
  bool on_null(Failure&) { return stack.push_null(), true; }
  bool on_comment_part(Text, Failure&) { return true; }
  bool on_comment(Text, Failure&) { return true; }

  json::value_stack stack;
};
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

}  // namespace

std::optional<json::object> parse_object(const std::string& text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // A file's name may be in an error.
  json::basic_parser<Builder> parser(options);
  json::error_code failure;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), failure);
  if (failure || read != text.size()) return {};
  json::value value = parser.handler().stack.release();
  if (!value.is_object()) return {};
  return std::move(value.get_object());
}

std::string as_text(const json::value& value) {
  if (value.is_string()) return std::string(value.get_string());
  return value.is_double() ? fmt::format("{}", value.get_double()) : json::serialize(value);
}

}  // namespace inflight
