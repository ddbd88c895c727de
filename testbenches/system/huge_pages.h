#pragma once

#include "models/base/units.h"

namespace inflight {

/// Asks that the next `bytes` that the process allocates be on huge pages. Every packet touches
/// the state of other ports, on more small pages than the processor can keep track of.
///
/// Only what is then used takes memory. Without glibc and transparent huge pages it does nothing.
void prefer_huge_pages(Bytes bytes);

}  // namespace inflight
