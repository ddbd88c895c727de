#pragma once

#include "models/nccl/algorithm.h"

namespace inflight {

/// How NCCL cuts up one send that is made in the communicator `group`.
Tuning tune_message(Bytes bytes, bool is_within_node, const GroupLayout& group);

}  // namespace inflight
