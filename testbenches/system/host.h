#pragma once

#include <filesystem>
#include <optional>

#include "models/base/units.h"

// The machine that the program runs on.
namespace inflight {

/// What processes have taken of the machine that they run on.
struct HostUsage {
  double cpu_seconds = 0;
  Bytes peak_memory = 0;
};

/// What this process has taken so far, together with `others` that worked for it.
HostUsage host_usage(const HostUsage& others = {});

/// Asks that the next `bytes` that the process allocates be on huge pages. Every packet touches
/// the state of other ports, on more small pages than the processor can keep track of.
///
/// Only what is then used takes memory. Without glibc and transparent huge pages it does nothing.
void prefer_huge_pages(Bytes bytes);

/// Has the allocator sort what has been freed now. It puts that off until it needs to, and then
/// every forked copy would do it again, and so copy most pages of the heap.
void tidy_heap();

/// Where the samples, the RTL and the manual are, if the running program is an installed one.
std::optional<std::filesystem::path> data_folder();

}  // namespace inflight
