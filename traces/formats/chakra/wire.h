#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inflight::chakra {

/// Bytes that are not what they should be. Whoever catches it knows the file and the place.
struct Malformed {
  std::string cause;
};

/// One field of a Protocol Buffers message.
struct Field {
  enum class Wire : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

  std::uint64_t number = 0;
  Wire wire = Wire::Varint;
  std::uint64_t bits = 0;  ///< The value of a field that is not length-delimited.
  std::string_view bytes;  ///< The value of a length-delimited field.

  /// These two throw Malformed for another wire type.
  std::uint64_t varint() const;
  std::string_view delimited() const;
};

/// These remove what they return from the front of `bytes`, and throw Malformed.
std::uint64_t take_varint(std::string_view& bytes);
Field take_field(std::string_view& bytes);

/// Visits the values of a repeated varint field, packed or not.
template <class Visit>
void for_each_varint(const Field& field, const Visit& visit) {
  if (field.wire != Field::Wire::Delimited) return visit(field.varint());
  for (std::string_view rest = field.bytes; !rest.empty();) visit(take_varint(rest));
}

void put_varint(std::string& out, std::uint64_t value);
void put_number(std::string& out, std::uint64_t field, std::uint64_t value);
void put_bytes(std::string& out, std::uint64_t field, std::string_view bytes);

}  // namespace inflight::chakra
