#pragma once

#include <memory>
#include <vector>

#include "models/link/lane_tables.h"

namespace inflight {

/// InfiniBand's two weighted round-robin tables, for one port. No SystemC.
///
/// An entry keeps the turn while it has weight left and its lane can send. The high table goes
/// first, until it has sent its limit; then the low table gets one packet. A lane that is alone
/// is charged nothing.
class LaneArbiter {
 public:
  /// The size of the packet that each contending lane would send.
  using Sizes = std::array<Bytes, kMaxLanes>;

  explicit LaneArbiter(std::shared_ptr<const LaneTables> tables) : tables_(std::move(tables)) {}

  const LaneTables& tables() const { return *tables_; }
  const std::shared_ptr<const LaneTables>& shared_tables() const { return tables_; }

  /// `contenders` is a mask of lanes that the tables serve, and is not empty.
  VirtualLane grant(unsigned contenders, const Sizes& sizes) {
    if ((contenders & (contenders - 1)) == 0)
      return static_cast<VirtualLane>(__builtin_ctz(contenders));
    const VirtualLane lane = choose(contenders);
    charge(sizes[lane]);
    return lane;
  }

  /// The same in two steps, for a choice that may come to nothing. Until a packet is charged to it,
  /// the same contenders give the same lane.
  VirtualLane choose(unsigned contenders);
  void charge(Bytes bytes);

 private:
  struct Turn {
    std::size_t entry = 0;
    bool started = false;        ///< Whether the entry has had this turn's weight.
    std::vector<Bytes> balance;  ///< For each entry.
  };

  VirtualLane choose_from(const ArbitrationTable& table, Turn& turn, unsigned contenders) const;

  std::shared_ptr<const LaneTables> tables_;
  Turn high_;
  Turn low_;
  Bytes high_sent_ = 0;  ///< Since the low table's last packet.
  bool chose_high_ = false;
  bool low_waits_ = false;
};

}  // namespace inflight
