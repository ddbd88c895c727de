#pragma once

#include <deque>
#include <string>
#include <vector>

#include "models/fabric/fabric.h"
#include "models/link/wire_observer.h"
#include "testbenches/run/result.h"

namespace inflight {

/// Follows one packet from its HCA's port to where it ends. It changes no result.
class PacketLife {
 public:
  /// The `number`-th data packet that the HCA sends, from 1.
  PacketLife(Fabric& fabric, int hca, std::int64_t number);

  /// Empty if the HCA sent fewer packets.
  std::string description() const;
  /// Those of its head, and at last its tail, with no time between them. Empty likewise.
  std::vector<PacketStage> stages() const;
  std::int64_t packets_sent() const { return sent_; }
  /// Packs or unpacks the count of packets, for a run that goes on from another.
  template <class Archive>
  void carry(Archive& archive) {
    archive(sent_);
  }

 private:
  struct Watcher final : WireObserver {
    Watcher(PacketLife& its_life, const CableEnd& its_port) : life(its_life), port(its_port) {}
    void on_wire(const Packet& packet, LinkPhase phase) override {
      if (phase == LinkPhase::Head && !is_signal(packet.opcode)) life.see(port, packet);
    }

    PacketLife& life;
    CableEnd port;
  };

  struct Hop {
    CableEnd sender;
    Time head;
    Time tail;
    Damage damage;
  };

  void see(const CableEnd& sender, const Packet& packet);

  Fabric& fabric_;
  int hca_;
  std::int64_t number_;
  std::int64_t sent_ = 0;
  std::deque<Watcher> watchers_;
  PacketLabel label_{};
  Time ready_ = 0;
  bool is_superseded_ = false;  ///< It has been sent again, and the copy is not followed.
  std::vector<Hop> hops_;
};

}  // namespace inflight
