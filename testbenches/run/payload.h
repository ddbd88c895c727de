#pragma once

#include <cstddef>
#include <string>

#include "models/base/random.h"
#include "testbenches/run/payload_score.h"

namespace inflight {

void fill_with_noise(RandomStream& random, std::byte* data, Bytes bytes);

/// Throws InputError if this machine has too little memory for `bytes` of payload.
void require_payload_memory(double bytes, const std::string& what);

}  // namespace inflight
