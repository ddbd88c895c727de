#pragma once

#include "models/link/packet.h"
#include "models/sharp/reducer.h"

namespace inflight {

/// Gives a Reducer one slot of a tree. A slot of wide accumulators is cut into several sums, each
/// of a packet's size. Its children then take their turns in the same order in all of them.
class ReducerFeed {
 public:
  struct Contribution {
    const Packet& packet;
    int port;
    DataType type;
    Bytes offset;  ///< Within the slot's accumulators.
    bool has_data;
    std::function<void()> on_start;  ///< Called only for a child's first bytes.
    std::function<void()> on_read;
  };

  /// `whole` describes the slot, and gets its whole result. With `keeps_order`, children are added
  /// in the order in which they come here.
  ReducerFeed(Reducer& reducer, const Reducer::Sum& whole, Bytes mtu, bool keeps_order);

  void add(const Contribution& contribution);

 private:
  Reducer& reducer_;
  Bytes piece_;
  bool keeps_order_;
  std::vector<std::shared_ptr<const Reducer::Sum>> sums_;
  std::vector<int> turns_;  ///< Of ports.
};

}  // namespace inflight
