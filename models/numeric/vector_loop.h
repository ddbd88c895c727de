#pragma once

#include "models/numeric/vector_unit.h"

// Compiles a loop once for each vector unit. A file that uses this needs -ffp-contract=off, since
// AVX-512 has a fused multiply and add, which would round differently.

namespace inflight {

template <class Loop>
[[gnu::flatten]] void run_on_baseline(Loop loop) {
  loop();
}

#ifdef __x86_64__
template <class Loop>
[[gnu::flatten, gnu::target("avx2")]] void run_on_avx2(Loop loop) {
  loop();
}

template <class Loop>
[[gnu::flatten, gnu::target("avx512bw,avx512dq,avx512vl")]] void run_on_avx512(Loop loop) {
  loop();
}
#endif

template <class Loop>
void run_on([[maybe_unused]] VectorUnit unit, Loop loop) {
#ifdef __x86_64__
  if (unit == VectorUnit::Avx512) return run_on_avx512(loop);
  if (unit == VectorUnit::Avx2) return run_on_avx2(loop);
#endif
  run_on_baseline(loop);
}

}  // namespace inflight
