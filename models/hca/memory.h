#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// The host and GPU memory behind one HCA, as software sees it.
class Memory {
 public:
  /// GPU memory lies from here up.
  static constexpr std::uint64_t kGpuBase = std::uint64_t{1} << 62;
  /// Below this, reads give zeros and writes are lost. An HCA's control traffic goes there.
  static constexpr std::uint64_t kHostBase = std::uint64_t{1} << 32;

  /// Without `holds_bytes` it hands out addresses and stores nothing.
  explicit Memory(bool holds_bytes) : holds_bytes_(holds_bytes) {}

  bool holds_bytes() const { return holds_bytes_; }

  /// Returns the address of `size` zeroed bytes. They are kept in that many equal `slots`, each of
  /// which takes room only once it is used.
  std::uint64_t allocate(Bytes size, bool on_gpu = false, int slots = 1);
  void free(std::uint64_t address) { blocks_.erase(address); }

  /// Null unless all `size` bytes lie in one slot of an allocation.
  std::byte* find(std::uint64_t address, Bytes size);
  /// The same, but throws InternalError.
  std::byte* at(std::uint64_t address, Bytes size);
  /// Moves the bytes out of the slot at `address`, which then reads as zeros again.
  std::vector<std::byte> take(std::uint64_t address);

 private:
  struct Block {
    Bytes slot_bytes;
    std::vector<std::vector<std::byte>> slots;
  };

  /// Null if there is none. `offset` gets the place of `address` in it.
  std::vector<std::byte>* slot_at(std::uint64_t address, Bytes& offset);

  bool holds_bytes_;
  std::uint64_t next_host_ = kHostBase;
  std::uint64_t next_gpu_ = kGpuBase;
  std::map<std::uint64_t, Block> blocks_;
};

}  // namespace inflight
