#include "testbenches/system/host.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace inflight {
namespace {

/// getrusage's figure starts from that of the parent process, so the kernel's own is preferred.
Bytes peak_memory(const rusage& usage) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (Bytes kib = 0; word == "VmHWM:" && status >> kib) return kib * kKiB;
  }
  return usage.ru_maxrss * kKiB;
}

}  // namespace

HostUsage host_usage(const HostUsage& others) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto microseconds = [](const timeval& time) {
    return time.tv_sec * 1000000 + time.tv_usec;
  };
  const auto cpu = static_cast<double>(microseconds(usage.ru_utime) + microseconds(usage.ru_stime));
  return {cpu / 1e6 + others.cpu_seconds, std::max(peak_memory(usage), others.peak_memory)};
}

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

void tidy_heap() {
#ifdef __GLIBC__
  // A request that no free block can meet sorts up to 10,000 of them.
  constexpr int kRequests = 1000;
  for (int request = 0; request < kRequests; ++request) {
    void* volatile const block = std::malloc(kMiB);
    std::free(block);
  }
#endif
}

std::optional<std::filesystem::path> data_folder() {
  std::error_code absent;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", absent);
  std::filesystem::path folder = program.parent_path().parent_path() / "share/inflight";
  if (!std::filesystem::exists(folder / "rtl", absent)) return {};
  return folder;
}

}  // namespace inflight
