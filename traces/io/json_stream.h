#pragma once

#include <boost/json/value.hpp>
#include <string_view>

#include "traces/io/input_file.h"
#include "traces/io/json_values.h"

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

}  // namespace inflight
