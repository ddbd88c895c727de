#include "models/hca/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/errors.h"

namespace inflight {

std::uint64_t Memory::allocate(Bytes size, bool on_gpu, int slots) {
  constexpr Bytes kPage = 4 * kKiB;
  std::uint64_t& next = on_gpu ? next_gpu_ : next_host_;
  const std::uint64_t address = next;
  next += (divide_up(size, kPage) + 1) * kPage;
  if (holds_bytes_)
    blocks_[address] = {std::max<Bytes>(size / slots, 1), decltype(Block::slots)(slots)};
  return address;
}

std::vector<std::byte>* Memory::slot_at(std::uint64_t address, Bytes& offset) {
  auto block = blocks_.upper_bound(address);
  if (block == blocks_.begin()) return nullptr;
  --block;
  auto& [slot_bytes, slots] = block->second;
  // An empty range may lie at the very end.
  const std::uint64_t index = std::min((address - block->first) / slot_bytes, slots.size() - 1);
  offset = static_cast<Bytes>(address - block->first - index * slot_bytes);
  if (offset < 0 || offset > slot_bytes) return nullptr;
  slots[index].resize(slot_bytes);
  return &slots[index];
}

std::byte* Memory::find(std::uint64_t address, Bytes size) {
  Bytes offset = 0;
  std::vector<std::byte>* const slot = slot_at(address, offset);
  if (slot == nullptr || size > static_cast<Bytes>(slot->size()) - offset) return nullptr;
  return slot->data() + offset;
}

std::vector<std::byte> Memory::take(std::uint64_t address) {
  at(address, 0);
  Bytes offset = 0;
  return std::exchange(*slot_at(address, offset), {});
}

std::byte* Memory::at(std::uint64_t address, Bytes size) {
  std::byte* const bytes = find(address, size);
  if (bytes == nullptr) {
    throw InternalError(fmt::format("{} bytes at {:#x} are not allocated", size, address));
  }
  return bytes;
}

}  // namespace inflight
