#pragma once

#include <algorithm>

#include "models/link/packet.h"

namespace inflight {

/// A range of bytes within one message of a tree.
struct MessagePart {
  Bytes begin = 0;
  Bytes end = 0;

  Bytes bytes() const { return end - begin; }
  /// What it has in common with `other`, which may be nothing.
  MessagePart within(MessagePart other) const {
    return {std::clamp(begin, other.begin, other.end), std::clamp(end, other.begin, other.end)};
  }
};

/// The part of a message whose roots are the ranks from `first` to `last`.
inline MessagePart part_of_ranks(const AggregationHeader& header, int first, int last) {
  return MessagePart{first * header.share - header.offset,
                     (last + 1) * header.share - header.offset}
      .within({0, header.length});
}

}  // namespace inflight
