#pragma once

#include <cstdint>

namespace inflight {

/// The instructions that payload arithmetic uses, from the narrowest. Every choice gives the same
/// bits.
enum class VectorUnit : std::uint8_t {
  Baseline,  ///< Whatever the whole build targets: SSE2 on x86-64.
  Avx2,
  Avx512,
};

/// The widest that this processor has. It has the narrower ones too.
inline VectorUnit best_vector_unit() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return VectorUnit::Avx512;
  if (__builtin_cpu_supports("avx2")) return VectorUnit::Avx2;
#endif
  return VectorUnit::Baseline;
}

}  // namespace inflight
