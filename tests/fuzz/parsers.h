#pragma once

#include <functional>
#include <string>

#include "models/base/registry.h"

namespace inflight::testing {

/// Reads its argument as the program would. It may throw InputError or StallError, and nothing
/// else.
using Parser = std::function<void(const std::string&)>;

/// One for each parser that we wrote. Where one takes several files, a line "@@" parts them.
Registry<Parser> parsers();

}  // namespace inflight::testing
