#pragma once

#include "models/hca/receive_engine.h"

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
    Account& account = accounts_[packet.lane];
    const std::uint32_t cells = cells_of(packet);
    if (!announced_.empty() || paused_ != 0 || account.cells + cells > own_cells_ || is_watched_)
      return await_head(packet);
    account.cells += cells;
    engine_.on_packet(packet);
  }

  /// The packet's tail leaves at `at`, now or later.
  void release(const Packet& packet, Time at) {
    catch_up();
    releases_.push_in_time_order({at, cells_of(packet), packet.lane});
    if (paused_ != 0) scheduler_.schedule(release_, releases_.front().at);
  }

  /// Adds a line if any cell is in use.
  void describe_unfinished(std::vector<std::string>& lines) const;

  /// See Event::look_ahead.
  void expect_release() const { prefetch_lines(releases_.next_out()); }

 private:
  static constexpr std::uint32_t kCell = 64;

  struct Account {
    std::uint32_t cells = 0;  ///< But for those in headroom.
    std::uint32_t in_headroom = 0;
  };

  struct Release {
    Time at;
    std::uint32_t cells;
    Lane lane;
  };

  static std::uint32_t cells_of(const Packet& packet) {
    return static_cast<std::uint32_t>(packet.wire_bytes - kGapBytes + kCell - 1) / kCell;
  }

  void catch_up() {
    while (!releases_.empty() && releases_.front().at <= scheduler_.now()) {
      const Release done = releases_.pop();
      if ((paused_ >> done.lane & 1) != 0) {
        release_while_paused(done);
      } else {
        accounts_[done.lane].cells -= done.cells;
      }
    }
  }

  void await_head(Packet& packet);
  void admit_first();
  /// Returns whether the packet fits.
  bool take_headroom(const Packet& packet);
  void release_while_paused(const Release& done);
  void on_release_due();

  Scheduler& scheduler_;
  ReceiveEngine& engine_;
  PacketQueue announced_;
  RingQueue<Release> releases_;
  std::uint32_t own_cells_;
  std::uint8_t paused_ = 0;  ///< A mask of priorities.
  bool is_watched_;          ///< By a twin, which must not see a packet before it arrives.
  std::array<Account, kPriorities> accounts_;
  HcaCore& core_;
  unsigned lossless_;
  std::uint32_t headroom_;
  MemberEvent<ReceiveBuffer, &ReceiveBuffer::admit_first> arrival_{*this};
  MemberEvent<ReceiveBuffer, &ReceiveBuffer::on_release_due> release_{*this};
};

}  // namespace inflight
