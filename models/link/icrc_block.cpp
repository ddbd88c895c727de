#include "models/link/icrc_block.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "models/link/wire_format.h"

namespace inflight {
namespace {

using Headers = std::array<std::uint8_t, kLrhBytes + kGrhBytes + kBthBytes>;

void mask_variant_fields(Headers& headers) {
  constexpr unsigned kGrhIsNext = 3;
  constexpr Bytes kHopLimit = kLrhBytes + 7;
  constexpr Bytes kCongestionBits = 4;
  const bool has_grh = (headers[1] & 3) == kGrhIsNext;
  headers[0] |= 0xf0;
  headers[kLrhBytes + (has_grh ? kGrhBytes : 0) + kCongestionBits] = 0xff;
  if (!has_grh) return;
  const std::uint8_t version = headers[kLrhBytes];
  std::fill_n(headers.begin(), kLrhBytes + 4, 0xff);
  headers[kLrhBytes] = version | 0x0f;
  headers[kHopLimit] = 0xff;
}

}  // namespace

IcrcBlock::Result IcrcBlock::step(const Request& request) {
  const std::size_t bytes = std::min<std::size_t>(4 * request.words, request.data.size());
  std::size_t masked = 0;
  if (is_first_) {
    Headers headers{};
    masked = std::min(bytes, headers.size());
    std::copy_n(request.data.begin(), masked, headers.begin());
    mask_variant_fields(headers);
    crc_ = static_cast<std::uint32_t>(crc32_z(0, headers.data(), masked));
  }
  if (bytes > masked)
    crc_ = static_cast<std::uint32_t>(crc32_z(crc_, request.data.data() + masked, bytes - masked));
  is_first_ = request.last;
  return {request.last, crc_, request.last && crc_ == kResidue};
}

}  // namespace inflight
