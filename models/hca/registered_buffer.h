#pragma once

#include "models/hca/memory.h"
#include "models/hca/verbs.h"

namespace inflight {

/// Zeroed memory that is registered with an HCA for as long as it lives.
class RegisteredBuffer {
 public:
  RegisteredBuffer(Verbs& hca, Memory& memory, Bytes bytes, bool on_gpu = false,
                   std::optional<std::uint32_t> key = {}, int slots = 1)
      : hca_(hca),
        memory_(memory),
        address_(memory.allocate(bytes, on_gpu, slots)),
        key_(hca.register_memory({address_, bytes, kAllAccess, on_gpu, key})) {}
  RegisteredBuffer(const RegisteredBuffer&) = delete;
  RegisteredBuffer& operator=(const RegisteredBuffer&) = delete;

  ~RegisteredBuffer() {
    hca_.deregister_memory(key_);
    memory_.free(address_);
  }

  MemoryAddress at(Bytes offset = 0) const { return {key_, offset}; }
  /// Only in a run that carries payload.
  std::byte* data(Bytes offset, Bytes bytes) const { return memory_.at(address_ + offset, bytes); }
  /// The same. See Memory::take.
  std::vector<std::byte> take(Bytes offset) const { return memory_.take(address_ + offset); }

 private:
  Verbs& hca_;
  Memory& memory_;
  std::uint64_t address_;
  std::uint32_t key_;
};

}  // namespace inflight
