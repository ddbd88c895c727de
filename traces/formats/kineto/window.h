#pragma once

#include "traces/formats/kineto/events.h"
#include "traces/workload/assumption_log.h"

namespace inflight::kineto {

/// Drops what the host began after `window`, and marks the work that it launched before. Without a
/// window, all steps are replayed.
void keep_steps(Events& events, const std::optional<Range>& window, AssumptionLog& assumptions);

}  // namespace inflight::kineto
