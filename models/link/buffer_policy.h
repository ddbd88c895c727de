#pragma once

#include "models/link/wire_format.h"

namespace inflight {

/// One lane of one port, and the pool of buffer that it shares with others. The lane's own reserve
/// is no part of these figures.
struct BufferAccount {
  int port;  ///< Its index in the switch: an input, or on a lossy priority an output.
  VirtualLane lane;
  bool is_lossless;
  /// What it has of the pool. On InfiniBand that is its loan of credit, filled or not.
  Bytes used;
  Bytes pool_free;
  Bytes pool_size;
  int sharers;  ///< The ports of an Ethernet switch, or the lanes of an InfiniBand port.
  Time now;
};

/// Decides how one switch shares out its buffer.
class BufferPolicy {
 public:
  virtual ~BufferPolicy() = default;

  /// The most of the pool that the lane may use. It never gets more than is free. At the limit, an
  /// Ethernet switch pauses a lossless priority and drops a lossy one, and an InfiniBand port lends
  /// no more credit. A limit under 0 counts as 0.
  virtual Bytes limit(const BufferAccount& account) = 0;
  /// Called whenever `used` has changed, for a policy that keeps track of all lanes.
  virtual void on_change(const BufferAccount& /*account*/) {}
};

}  // namespace inflight
