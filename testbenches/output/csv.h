#pragma once

#include <optional>
#include <string>
#include <string_view>

// The cells of results in CSV, which must load as data and run nothing in a spreadsheet.

namespace inflight {

/// Empty for none.
std::string csv_number(std::optional<double> value);

/// On one line, and quoted if it needs to be. An apostrophe goes before what a spreadsheet would
/// take for a formula, and before nothing else: not an empty text, and not a negative number.
std::string csv_text(std::string_view text);

}  // namespace inflight
