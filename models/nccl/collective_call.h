#pragma once

#include <cstdint>
#include <vector>

#include "models/base/collective_kind.h"
#include "models/base/reduce_op.h"

namespace inflight {

struct ByteRange {
  Bytes offset = 0;
  Bytes bytes = 0;
};

/// The `index`-th of `count` nearly equal parts of `whole`, in whole elements.
ByteRange part_of(ByteRange whole, Bytes element, std::int64_t index, std::int64_t count);

/// One collective, as all its members see it, and where its data lies.
///
/// Every member has an input and an output. Only result(member) of the output is written.
struct CollectiveCall {
  std::uint32_t id = 0;  ///< Unique among the calls in progress.
  /// Never Barrier: that runs as an all-reduce of one element.
  CollectiveKind kind = CollectiveKind::AllReduce;
  DataType type = DataType::Fp32;
  int members = 0;
  Bytes bytes = 0;  ///< A member's input.
  int root = 0;
  /// For an all-to-all with unequal parts, parts[from][to]; otherwise null.
  const std::vector<std::vector<Bytes>>* parts = nullptr;

  ReduceOp op = ReduceOp::Sum;
  /// A broadcast between two members that is a send and a receive: the root keeps no copy.
  bool is_message = false;

  Bytes element() const { return element_size(type, op); }
  /// The size by nccl-tests' convention.
  Bytes whole_bytes() const { return kind == CollectiveKind::AllGather ? members * bytes : bytes; }
  /// Whether its data goes straight from each member to others.
  bool is_exchange() const {
    return kind == CollectiveKind::AllToAll || kind == CollectiveKind::SendRecv || is_message;
  }

  /// Whether each member gives or gets only its own segment of the whole.
  bool has_segments() const {
    return kind == CollectiveKind::AllGather || kind == CollectiveKind::ReduceScatter;
  }

  Bytes input_bytes(int member) const;
  Bytes output_bytes(int member) const;
  ByteRange result(int member) const;

  /// Member `index`'s share of the output, in an all-gather, a reduce-scatter or a ring.
  ByteRange segment(int index) const;

  /// In an all-to-all, what `from` sends to `to`: in the sender's input and the receiver's output.
  ByteRange part_in_input(int from, int to) const;
  ByteRange part_in_output(int from, int to) const;
};

}  // namespace inflight
