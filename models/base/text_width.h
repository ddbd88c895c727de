#pragma once

#include <cstddef>
#include <string_view>

namespace inflight {

/// The columns that UTF-8 text takes in a terminal: none for an accent, and two for a wide letter.
std::size_t display_width(std::string_view text);

}  // namespace inflight
