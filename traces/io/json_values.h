#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Reading fields that may be absent, or of another type than their writer should have given them.

namespace inflight {

/// Null unless `object` is an object with that key.
const boost::json::value& member(const boost::json::value& object, std::string_view key);

/// Empty unless `value` is an array.
const boost::json::array& items_of(const boost::json::value& value);

/// Null unless `list` is an array that long.
const boost::json::value& item_at(const boost::json::value& list, std::size_t index);

/// True or false, also as text in any letter case.
std::optional<bool> truth_of(const boost::json::value& value);

/// Empty unless `value` is a string.
std::string_view text_of(const boost::json::value& value);

/// A string or an integer, as text. Otherwise empty.
std::string label_of(const boost::json::value& value);

/// An integer, also one written as a string or with a fraction of zero.
std::optional<std::int64_t> integer_of(const boost::json::value& value);
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The number times 1000, rounded, without passing through a double. None if it is no number or
/// beyond 4e18, so that the difference of two results cannot overflow.
std::optional<std::int64_t> thousandths_of(const boost::json::value& value);

}  // namespace inflight
