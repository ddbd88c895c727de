#include "testbenches/system/host_usage.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>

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

}  // namespace inflight
