#pragma once

#include "models/hca/receive_engine.h"
#include "models/link/pfc/headroom.h"

namespace inflight {

/// An Ethernet HCA's input buffer: hca.rx_buffer for each priority, and above that headroom for the
/// lossless ones. A slow host fills it, and so pauses the link or loses packets.
///
/// While there is room to spare, neither an arrival nor a release needs an event.
class ReceiveBuffer {
 public:
  ReceiveBuffer(HcaCore& core, const LinkConfig& link, Bytes lane_buffer, ReceiveEngine& engine);

  /// The packet is announced, and takes its room when its head arrives.
  void on_packet(Packet& packet) {
    PriorityGroup& group = groups_[packet.lane];
    const std::uint32_t cells = cells_of(packet);
    if (rarely(!announced_.empty() || pauses_ != 0 || group.cells + cells > own_cells_ ||
               is_watched_))
      return await_head(packet);
    group.cells += cells;
    engine_.on_packet(packet);
  }

  /// The packet's tail leaves at `at`, now or later.
  void release(const Packet& packet, Time at, Time now) {
    const Release next{at, cells_of(packet), packet.lane};
    // The host takes one packet at a time, so the last has usually left.
    if (rarely(pauses_ != 0 || !releases_.empty() || last_.at > now)) return queue_release(next);
    groups_[last_.lane].cells -= last_.cells;
    last_ = next;
  }

  /// Adds a line if any cell is in use.
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  static constexpr std::uint32_t kCell = 64;

  struct Release {
    Time at;
    std::uint32_t cells;
    VirtualLane lane;
  };

  static std::uint32_t cells_of(const Packet& packet) {
    return cells_for(packet.wire_bytes, kCell);
  }

  void queue_release(Release next);
  void catch_up();
  void await_head(Packet& packet);
  void admit_first();
  /// Returns whether the packet fits.
  bool take_headroom(const Packet& packet);
  void set_paused(VirtualLane lane, bool pauses);
  void on_release_due();

  Scheduler& scheduler_;
  ReceiveEngine& engine_;
  PacketQueue announced_;
  Release last_{};  ///< One release that is still to be made, which spares the queue.
  RingQueue<Release> releases_;
  std::uint32_t own_cells_;
  int pauses_ = 0;   ///< How many priorities are paused.
  bool is_watched_;  ///< By a twin, which must not see a packet before it arrives.
  std::array<PriorityGroup, kPriorities> groups_;
  HcaCore& core_;
  unsigned lossless_;
  std::uint32_t headroom_;
  MemberEvent<ReceiveBuffer, &ReceiveBuffer::admit_first> arrival_{*this};
  MemberEvent<ReceiveBuffer, &ReceiveBuffer::on_release_due> release_{*this};
};

}  // namespace inflight
