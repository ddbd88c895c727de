#pragma once

#include <cstddef>

// Advice to the compiler and the processor, for the packet path. None changes a result.

namespace inflight {

constexpr std::size_t kCacheLine = 64;

[[gnu::always_inline]] constexpr bool usually(bool holds) { return __builtin_expect(holds, true); }
[[gnu::always_inline]] constexpr bool rarely(bool holds) { return __builtin_expect(holds, false); }

/// Asks for the cache lines of `bytes` from `start`, which need not be a valid address.
[[gnu::always_inline]] inline void prefetch_lines(const void* start, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  // Or GCC takes a function that only prefetches for one without effect, and drops its calls.
  asm volatile("");
}

}  // namespace inflight
