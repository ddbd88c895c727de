#pragma once

#include <deque>

#include "models/link/link_config.h"
#include "models/link/packet.h"
#include "models/stats/statistics.h"

namespace inflight {

/// What an RTL switch's packets waited for, as far as its wires show it. The verdict reads that as
/// it does a model's counts. A packet is taken to be ready after the shortest delay seen so far.
/// If its wire is idle after that, then flow control held it, or else the RTL did.
class SwitchWaits {
 public:
  explicit SwitchWaits(std::vector<LinkConfig> links);

  /// An undamaged flow-control packet or pause arrives at `port`.
  void hear(int port, const Packet& packet, LinkPhase phase);
  /// The packet still has the times of its arrival. `input` is negative for the aggregation node.
  void note_departure(const Packet& packet, int input, int output, Time wire_free, Time start);
  /// Whether flow control lets every lane of every port send a packet of that size.
  bool may_all_send(Time now, Bytes bytes) const;
  void report(int port, Statistics& node) const;

 private:
  struct Lane {
    std::int64_t window = 0;
    std::int64_t sent = 0;
    /// When each limit came, from the first that the next packet may need.
    std::deque<std::pair<Time, std::int64_t>> limits;
    std::deque<std::pair<Time, Time>> pauses;  ///< From and until.
    Time stalled = 0;
  };

  struct Port {
    LinkConfig link;
    std::vector<Lane> lanes;
    Time starved = 0;
    std::vector<double> waits;  ///< Of its input's packets, by output.
  };

  /// Since when flow control has allowed the packet, which starts at `start`.
  static Time allowed_since(Lane& lane, const Packet& packet, Time start);

  std::vector<Port> ports_;
  Time after_head_ = kNever;
  Time after_tail_ = kNever;
};

}  // namespace inflight
