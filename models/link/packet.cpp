#include "models/link/packet.h"

#include <array>

namespace inflight {

struct PacketPool::Slab {
  static constexpr std::size_t kPackets = 256;

  std::array<Packet, kPackets> packets;
  std::array<PacketBody, kPackets> bodies;
};

void PacketPool::FreeSlab::operator()(Slab* slab) const { delete slab; }

void PacketPool::grow() {
  Slab& slab = *slabs_.emplace_back(new Slab);
  for (std::size_t index = Slab::kPackets; index-- > 0;) {
    slab.packets[index].body = &slab.bodies[index];
    slab.packets[index].next = free_;
    free_ = &slab.packets[index];
  }
}

}  // namespace inflight
