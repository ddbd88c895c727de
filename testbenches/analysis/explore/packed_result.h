#pragma once

#include <boost/json/serialize.hpp>
#include <string>

#include "testbenches/analysis/explore/json_reading.h"

namespace inflight::explore {

/// A run's result, kept as text. A sweep holds thousands, and a tree takes several times the room.
class PackedResult {
 public:
  explicit PackedResult(const json::object& result) : text_(json::serialize(result)) {
    text_.shrink_to_fit();
  }

  json::object unpacked() const { return parse_object(text_).value(); }

 private:
  std::string text_;
};

}  // namespace inflight::explore
