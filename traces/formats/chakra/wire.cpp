#include "traces/formats/chakra/wire.h"

#include <fmt/core.h>

namespace inflight::chakra {
namespace {

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw Malformed{"a field is longer than its record"};
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    value = value << 8 | static_cast<unsigned char>(*byte);
  }
  return value;
}

}  // namespace

std::uint64_t Field::varint() const {
  if (wire != Wire::Varint) throw Malformed{fmt::format("field {} is not a number", number)};
  return bits;
}

std::string_view Field::delimited() const {
  if (wire != Wire::Delimited) throw Malformed{fmt::format("field {} is a number", number)};
  return bytes;
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed{"a number does not end"};
}

Field take_field(std::string_view& bytes) {
  const std::uint64_t key = take_varint(bytes);
  Field field;
  field.number = key >> 3;
  field.wire = static_cast<Field::Wire>(key & 7);
  if (field.number == 0) throw Malformed{"a field has no number"};
  switch (field.wire) {
    case Field::Wire::Varint:
      field.bits = take_varint(bytes);
      break;
    case Field::Wire::Fixed64:
      field.bits = little_endian(take_bytes(bytes, 8));
      break;
    case Field::Wire::Fixed32:
      field.bits = little_endian(take_bytes(bytes, 4));
      break;
    case Field::Wire::Delimited:
      field.bytes = take_bytes(bytes, take_varint(bytes));
      break;
    default:
      throw Malformed{"a field is of no known type"};
  }
  return field;
}

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

void put_number(std::string& out, std::uint64_t field, std::uint64_t value) {
  put_varint(out, field << 3);
  put_varint(out, value);
}

void put_bytes(std::string& out, std::uint64_t field, std::string_view bytes) {
  put_varint(out, field << 3 | static_cast<std::uint64_t>(Field::Wire::Delimited));
  put_varint(out, bytes.size());
  out.append(bytes);
}

}  // namespace inflight::chakra
