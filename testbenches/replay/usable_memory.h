#pragma once

#include <string>

#include "models/base/units.h"

namespace inflight {

/// What the machine has, or the process's own limit if that is less.
Bytes usable_memory();

/// Throws InputError, which ends with `remedy`, if so many work requests cannot be outstanding.
void require_memory_for_requests(double requests, const std::string& remedy);

}  // namespace inflight
