#include "traces/formats/chakra/attribute.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "traces/formats/chakra/schema.h"
#include "traces/io/json_stream.h"

namespace inflight::chakra {
namespace {

template <class Real, class Bits>
std::optional<std::int64_t> whole_number(Bits bits) {
  Real real = 0;
  std::memcpy(&real, &bits, sizeof real);
  if (!(std::abs(static_cast<double>(real)) < 9e18) || real != std::floor(real)) return {};
  return static_cast<std::int64_t>(real);
}

std::optional<std::int64_t> integer_in(const Field& value) {
  const std::uint64_t bits = value.bits;
  if (value.number == kString) return parse_integer(value.bytes);
  if (value.wire == Field::Wire::Delimited) return {};
  switch (value.number) {
    case kDouble:
      return whole_number<double>(bits);
    case kFloat:
      return whole_number<float>(static_cast<std::uint32_t>(bits));
    case kSint32:
    case kSint64:
      return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    case kSfixed32:
      return static_cast<std::int32_t>(bits);
    default:
      return static_cast<std::int64_t>(bits);
  }
}

}  // namespace

Attribute::Attribute(std::string_view message) {
  while (!message.empty()) {
    const Field field = take_field(message);
    if (field.number == kAttributeName) name_ = field.delimited();
    if (field.number >= kDouble) value_ = field;
  }
}

std::int64_t Attribute::integer(std::int64_t least, std::int64_t most) const {
  const std::optional<std::int64_t> number = integer_in(value_);
  if (!number) fail("is not a whole number");
  if (*number < least || *number > most) {
    fail(fmt::format("is {}, outside {} to {}", *number, least, most));
  }
  return *number;
}

std::string Attribute::text() const {
  if (value_.number == kString || value_.number == kBytes) return std::string(value_.delimited());
  if (value_.number == 0) return "";
  return std::to_string(integer(0, std::numeric_limits<std::int64_t>::max()));
}

std::vector<std::int64_t> Attribute::list(std::int64_t most) const {
  if (value_.number % 2 == 1) return {integer(0, most)};
  std::vector<std::int64_t> values;
  for (std::string_view rest = value_.bytes; !rest.empty();) {
    for_each_varint(take_field(rest), [&](std::uint64_t value) {
      if (value > static_cast<std::uint64_t>(most)) fail(fmt::format("lists {}", value));
      values.push_back(static_cast<std::int64_t>(value));
    });
  }
  return values;
}

void Attribute::fail(const std::string& cause) const {
  throw Malformed{fmt::format("the attribute {} {}", name_, cause)};
}

}  // namespace inflight::chakra
