#pragma once

#include "models/nccl/communicator.h"
#include "testbenches/run/numbers/tensors.h"
#include "testbenches/run/payload.h"
#include "testbenches/run/replay_result.h"

// One call's real data: what goes in, and whether what came out is right.

namespace inflight {

/// About how much the members' outputs take together.
double bytes_of_outputs(const CollectiveCall& call);

/// Throws InputError if the call's data would not fit this machine.
void require_payload_support(const CollectiveCall& call);

/// From `tensors` if there are any, and otherwise from the seed.
CallInput make_input(const CollectiveCall& call, int member, std::uint64_t seed,
                     const std::optional<UserTensors>& tensors);

/// Compares every member's result, bit for bit, with the inputs or with an independent evaluation
/// of the order in which they were reduced. Throws MismatchError if a range has no such order.
CallScore score_call(const CollectiveCall& call, const CallData& data, bool was_offloaded);

}  // namespace inflight
