#include "testbenches/run/usable_memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/transport/requester.h"

namespace inflight {
namespace {

/// The rest is for the allocator's waste and the program's own code.
constexpr double kUsableShare = 0.95;

double resident_bytes() {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return static_cast<double>(resident_pages * sysconf(_SC_PAGESIZE));
}

bool has_room_for(double bytes) {
  return resident_bytes() + bytes < kUsableShare * static_cast<double>(usable_memory());
}

std::string rounded_bytes(double bytes) {
  return bytes < kGiB ? fmt::format("{:.0f} MiB", bytes / kMiB)
                      : fmt::format("{:.1f} GiB", bytes / kGiB);
}

}  // namespace

std::optional<Bytes> cgroup_memory_limit(const std::filesystem::path& membership,
                                         const std::filesystem::path& mount) {
  std::optional<Bytes> least;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" in version 2, and "4:memory:/path" in version 1.
    const bool is_unified = starts_with(line, "0::");
    if (!is_unified && !contains(line, ":memory:")) continue;
    std::filesystem::path group = line.substr(std::min(line.find('/'), line.size() - 1) + 1);
    for (;; group = group.parent_path()) {
      std::ifstream file(is_unified ? mount / group / "memory.max"
                                    : mount / "memory" / group / "memory.limit_in_bytes");
      if (Bytes limit = 0; file >> limit) least = std::min(limit, least.value_or(limit));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

Bytes usable_memory() {
  static const Bytes installed =
      std::min<Bytes>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                      cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(kNever));
  auto least = static_cast<rlim_t>(installed);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    least = std::min(least, limit.rlim_cur);
  }
  return static_cast<Bytes>(least);
}

void require_memory(double bytes, const std::string& what, const std::string& remedy) {
  if (has_room_for(bytes)) return;
  throw InputError(fmt::format(
      "{} would take about {} of memory, but this process may use {} and has {} in use; {}", what,
      rounded_bytes(bytes), rounded_bytes(static_cast<double>(usable_memory())),
      rounded_bytes(resident_bytes()), remedy));
}

void require_memory_for_requests(double requests, const std::string& remedy, double connections) {
  // A send queue doubles as it grows, and leaves its earlier storage behind.
  constexpr double kBytesPerRequest = 2 * sizeof(Requester::Entry);
  constexpr double kBytesPerConnection = 2.5 * kKiB;
  require_memory(requests * kBytesPerRequest + connections * kBytesPerConnection,
                 fmt::format("{:.0f} outstanding work requests", requests), remedy);
}

std::string out_of_memory_message() {
  return fmt::format(
      "the run needs more memory than the {} that this process may use; give it more, or use fewer "
      "nodes, ranks or steps",
      rounded_bytes(static_cast<double>(usable_memory())));
}

void MemoryWatch::check() {
  constexpr std::chrono::milliseconds kInterval{20};
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check_) return;
  next_check_ = now + kInterval;
  if (!has_room_for(0)) throw InputError(out_of_memory_message());
}

}  // namespace inflight
