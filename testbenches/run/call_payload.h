#pragma once

#include "models/nccl/communicator.h"
#include "testbenches/run/numbers/error_report.h"
#include "testbenches/run/numbers/tensors.h"
#include "testbenches/run/payload.h"

// One call's real data: what goes in, and whether what came out is right.

namespace inflight {

/// Throws InputError if the call's data would not fit this machine.
void require_payload_support(const CollectiveCall& call);

/// From `tensors` if there are any, and otherwise from the seed.
std::vector<std::byte> make_input(const CollectiveCall& call, int member, std::uint64_t seed,
                                  const std::optional<UserTensors>& tensors);

struct CallScore {
  PayloadScore payload;
  /// The CRC-32 of all members' results, to tell whether two runs gave the same bits.
  std::uint32_t checksum = 0;
  ErrorReport error;
  /// For a call that was offloaded: what a ring in rank order makes of the same input.
  ErrorReport ring_error;
};

/// Compares every member's result, bit for bit, with the inputs or with an independent evaluation
/// of the order in which they were reduced. Throws MismatchError if a range has no such order.
CallScore score_call(const CollectiveCall& call, const CallData& data, bool was_offloaded);

}  // namespace inflight
