#pragma once

#include "models/base/input_file.h"

namespace inflight {

/// The file is of a kind that is not read, as opposed to a broken one. A folder may hold such
/// files.
struct ForeignFile : InputError {
  using InputError::InputError;
};

}  // namespace inflight
