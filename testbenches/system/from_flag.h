#pragma once

#include <string>

#include "models/base/errors.h"

namespace inflight {

/// Calls `read` with `arguments`, and puts `flag` before the message of any InputError.
template <class Read, class... Arguments>
auto from_flag(const std::string& flag, Read read, const Arguments&... arguments) {
  try {
    return read(arguments...);
  } catch (const InputError& error) {
    throw InputError(flag + ": " + error.what());
  }
}

}  // namespace inflight
