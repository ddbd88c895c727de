#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "models/base/units.h"

namespace inflight {

/// What the machine has, or the process's own limit if that is less.
inline Bytes usable_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return static_cast<Bytes>(
      std::min<rlim_t>(limit.rlim_cur, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

}  // namespace inflight
