#include "models/link/packet.h"

#include <sys/mman.h>

#include <array>
#include <new>

#include "models/base/errors.h"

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
  free_.resize(packets_ + Slab::kPackets);
  for (std::size_t index = 0; index < Slab::kPackets; ++index) {
    slab.packets[index].body = &slab.bodies[index];
    free_[packets_++] = &slab.packets[index];
  }
}

void PacketPool::refuse_return() {
  throw InternalError("more packets were given back to the pool than were taken from it");
}

}  // namespace inflight
