#include "testbenches/system/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace inflight {

void prefer_huge_pages([[maybe_unused]] Bytes bytes) {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
  constexpr int kDefaultMaxMappings = 65536;
  // Grows the heap itself by a block, which stays in it when freed.
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_MMAP_MAX, 0);
  char* const block = static_cast<char*>(std::malloc(bytes));
  mallopt(M_MMAP_MAX, kDefaultMaxMappings);
  if (block == nullptr) return;
  const std::uintptr_t into_page = reinterpret_cast<std::uintptr_t>(block) % getpagesize();
  madvise(block - into_page, bytes, MADV_HUGEPAGE);
  std::free(block);
#endif
}

}  // namespace inflight
