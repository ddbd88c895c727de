#include "testbenches/run/payload.h"

#include <fmt/core.h>

#include <cstring>

#include "testbenches/run/usable_memory.h"

namespace inflight {
namespace {

std::string hex(const std::byte* element, Bytes size) {
  std::string text = "0x";
  for (Bytes byte = size; byte-- > 0;)
    text += fmt::format("{:02x}", std::to_integer<int>(element[byte]));
  return text;
}

}  // namespace

void PayloadScore::compare(const std::byte* expected, const std::byte* actual, Bytes bytes,
                           Bytes size, const std::string& where, Bytes offset) {
  checked += bytes / size;
  if (bytes == 0 || std::memcmp(expected, actual, bytes) == 0) return;
  for (Bytes at = 0; at < bytes; at += size) {
    if (std::memcmp(expected + at, actual + at, size) == 0 || wrong++ > 0) continue;
    first_wrong = fmt::format("{} element {} is {}, not {}", where, (offset + at) / size,
                              hex(actual + at, size), hex(expected + at, size));
  }
}

void PayloadScore::add(const PayloadScore& other) {
  if (wrong == 0) first_wrong = other.first_wrong;
  checked += other.checked;
  wrong += other.wrong;
  tolerated += other.tolerated;
}

void fill_with_noise(RandomStream& random, std::byte* data, Bytes bytes) {
  for (Bytes offset = 0; offset < bytes; offset += 8) {
    const std::uint64_t bits = random.next();
    if (offset + 8 <= bytes) {
      std::memcpy(data + offset, &bits, 8);
    } else {
      std::memcpy(data + offset, &bits, bytes - offset);
    }
  }
}

void require_payload_memory(double bytes, const std::string& what) {
  require_memory(
      bytes, "--payload for " + what,
      "use a smaller size or fewer nodes, or leave --payload out, which changes no time");
}

}  // namespace inflight
