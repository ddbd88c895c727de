#pragma once

#include <cstdint>

#include "traces/workload/call_alignment.h"

namespace inflight::flight_recorder {

/// Two ranks' recorders have overwritten different numbers of the messages from one to the other.
/// Counts the messages before the first that both still have, and returns the sender's count less
/// the receiver's.
int find_message_shift(const CallList& sends, const CallList& receives, AssumptionLog& assumptions);

}  // namespace inflight::flight_recorder
