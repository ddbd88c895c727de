#pragma once

#include <cstdint>

#include "traces/workload/call_alignment.h"

namespace inflight::flight_recorder {

/// Two ranks' recorders have overwritten different numbers of the messages from one to the other.
/// Returns how many more of them the sender has kept from before the first that both have, which
/// is negative if the receiver has kept more.
int find_message_shift(const CallList& sends, const CallList& receives, AssumptionLog& assumptions);

}  // namespace inflight::flight_recorder
