#pragma once

#include <string>
#include <string_view>

namespace inflight {

/// With control characters replaced, so that a name from a file cannot steer the terminal.
std::string printable(std::string_view text);

void print_warning(const std::string& warning);

}  // namespace inflight
