#include "testbenches/replay/usable_memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/transport/requester.h"

namespace inflight {

Bytes usable_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return static_cast<Bytes>(
      std::min<rlim_t>(limit.rlim_cur, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

void require_memory_for_requests(double requests, const std::string& remedy) {
  const double needed = requests * sizeof(Requester::Entry);
  if (needed < static_cast<double>(usable_memory())) return;
  throw InputError(
      fmt::format("{:.0f} outstanding work requests take {:.1f} GiB, and this machine has {}; {}",
                  requests, needed / kGiB, readable_bytes(usable_memory()), remedy));
}

}  // namespace inflight
