#include "models/link/packet.h"

#include <sys/mman.h>

#include <array>
#include <new>

namespace inflight {
namespace {

/// Deep queues spread their packets over more small pages than the processor can keep track of.
constexpr std::size_t kHugePage = 2 * kMiB;

}  // namespace

struct PacketPool::Slab {
  static constexpr std::size_t kPackets = kHugePage / (sizeof(Packet) + sizeof(PacketBody));

  std::array<Packet, kPackets> packets;
  std::array<PacketBody, kPackets> bodies;
};

void PacketPool::FreeSlab::operator()(Slab* slab) const {
  slab->~Slab();
  operator delete (slab, std::align_val_t{kHugePage});
}

void PacketPool::grow() {
  void* const page = operator new (kHugePage, std::align_val_t{kHugePage});
#ifdef MADV_HUGEPAGE
  madvise(page, kHugePage, MADV_HUGEPAGE);
#endif
  Slab& slab = *slabs_.emplace_back(new (page) Slab);
  for (std::size_t index = Slab::kPackets; index-- > 0;) {
    slab.packets[index].body = &slab.bodies[index];
    slab.packets[index].next = free_;
    free_ = &slab.packets[index];
  }
}

}  // namespace inflight
