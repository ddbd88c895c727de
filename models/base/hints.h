#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// Advice to the compiler and the processor, for the packet path. None changes a result.

namespace inflight {

inline constexpr std::size_t kCacheLine = 64;

[[gnu::always_inline]] constexpr bool usually(bool holds) { return __builtin_expect(holds, true); }
[[gnu::always_inline]] constexpr bool rarely(bool holds) { return __builtin_expect(holds, false); }

/// Asks for the cache lines of `bytes` from `start`, which need not be a valid address.
[[gnu::always_inline]] inline void prefetch_lines(const void* start, std::size_t bytes = 1) {
  // Fetching from null would walk the page tables, so a valid address stands in for it.
  // The range may lead past its object, which is undefined for a pointer but not for a number.
  const auto address = reinterpret_cast<std::uintptr_t>(start != nullptr ? start : &kCacheLine);
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLine)
    __builtin_prefetch(reinterpret_cast<void*>(address + offset));  // NOLINT(*-no-int-to-ptr)
  // Or GCC takes a function that only prefetches for one without effect, and drops its calls.
  asm volatile("");
}

/// The same for what a std::function has captured, where the library keeps that on the heap and
/// points to it first, as libstdc++ does. With another it fetches nothing of use.
template <class Function>
[[gnu::always_inline]] inline void prefetch_captures(const Function& function, std::size_t bytes) {
  const void* captures = nullptr;
  std::memcpy(static_cast<void*>(&captures), static_cast<const void*>(&function), sizeof captures);
  prefetch_lines(captures, bytes);
}

}  // namespace inflight
