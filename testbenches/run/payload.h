#pragma once

#include <cstddef>
#include <string>

#include "models/base/random.h"
#include "models/base/units.h"

namespace inflight {

/// Elements that were compared bit for bit with what they should be.
struct PayloadScore {
  std::int64_t checked = 0;
  std::int64_t wrong = 0;
  std::string first_wrong;  ///< Where, for the user.
  /// Not wrong, but changed by the rounding that an RTL ALU has declared.
  std::int64_t tolerated = 0;

  /// An element has `size` bytes. `where` names the buffer, and `offset` is that of `actual` within
  /// it.
  void compare(const std::byte* expected, const std::byte* actual, Bytes bytes, Bytes size,
               const std::string& where, Bytes offset);
  void add(const PayloadScore& other);
};

/// For Archive.
template <class Archive>
void archive_fields(Archive& archive, PayloadScore& score) {
  archive(score.checked, score.wrong, score.first_wrong, score.tolerated);
}

void fill_with_noise(RandomStream& random, std::byte* data, Bytes bytes);

/// Throws InputError if this machine has too little memory for `bytes` of payload.
void require_payload_memory(double bytes, const std::string& what);

}  // namespace inflight
