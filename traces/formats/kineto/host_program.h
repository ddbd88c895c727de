#pragma once

#include <optional>

#include "traces/formats/kineto/events.h"
#include "traces/formats/pytorch/call_maker.h"

namespace inflight::kineto {

/// For a job that communicates over gloo alone: gives the rank its calls, and a program whose
/// compute is the host's operators. Only calls made within `window` count. Throws InputError.
void read_host_job(const Events& events, const std::optional<Range>& window,
                   const GroupTable& given, pytorch::CallMaker& maker, RankTrace& rank,
                   AssumptionLog& assumptions);

}  // namespace inflight::kineto
