#pragma once

#include <cstdint>

namespace inflight {

/// The instructions that payload arithmetic uses. Every choice gives the same bits.
enum class VectorUnit : std::uint8_t {
  Baseline,  ///< Whatever the whole build targets: SSE2 on x86-64.
  Avx2,
};

/// The widest that this processor has.
inline VectorUnit best_vector_unit() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return VectorUnit::Avx2;
#endif
  return VectorUnit::Baseline;
}

}  // namespace inflight
