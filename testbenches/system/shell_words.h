#pragma once

#include <string>
#include <vector>

namespace inflight {

using Strings = std::vector<std::string>;

/// The line that a shell would split into exactly these words.
std::string shell_line(const Strings& words);

}  // namespace inflight
