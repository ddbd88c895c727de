#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "models/base/input_file.h"

namespace inflight {

/// Receives a top-level JSON object piece by piece, so that a file of any size takes little memory.
/// A number that no int64 holds exactly arrives as a string of its digits, since a double would
/// round a timestamp.
class JsonVisitor {
 public:
  enum class Delivery { Skip, Whole, ByElement };

  virtual ~JsonVisitor() = default;
  /// Called for each key of the top-level object.
  virtual Delivery on_key(std::string_view key) = 0;
  /// Whether the visitor wants the elements of a top-level list, which is otherwise skipped.
  virtual bool takes_list() const { return false; }
  /// What to do about a file that is not valid JSON.
  virtual std::string_view syntax_remedy() const { return "repair it or export the trace again"; }
  /// The value of the last key, or one of its elements. It is valid only during the call.
  virtual void on_value(const boost::json::value& value) = 0;
};

/// Throws InputError with the place, also for an InputError from the visitor.
void stream_json(InputFile& file, JsonVisitor& visitor);

// Reading fields that may be absent, or of another type than their writer should have given them.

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
