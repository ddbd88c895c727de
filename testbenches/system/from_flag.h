#pragma once

#include <string>

#include "models/base/errors.h"

namespace inflight {

/// Calls `read`, and puts `flag` before the message of any InputError.
template <class Read>
auto from_flag(const std::string& flag, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(flag + ": " + error.what());
  }
}

}  // namespace inflight
