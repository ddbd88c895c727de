#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/chakra/wire.h"

namespace inflight::chakra {

/// A named value. Producers disagree on types, so it is converted to whichever the caller needs.
/// Everything here throws Malformed.
class Attribute {
 public:
  explicit Attribute(std::string_view message);

  std::string_view name() const { return name_; }
  /// From any type that holds a whole number from `least` to `most`.
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  bool is_zero() const { return value_.bits == 0 && value_.bytes.empty(); }
  /// A string, or the digits of a number.
  std::string text() const;
  /// From a list of booleans or integers, each from 0 to `most`.
  std::vector<std::int64_t> list(std::int64_t most) const;

 private:
  [[noreturn]] void fail(const std::string& cause) const;

  std::string_view name_;
  Field value_;
};

}  // namespace inflight::chakra
