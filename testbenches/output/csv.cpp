#include "testbenches/output/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "models/base/text.h"
#include "traces/formats/table/csv.h"

namespace inflight {
namespace {

bool is_finite_number(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc{} && end == text.data() + text.size() && std::isfinite(number);
}

bool starts_like_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \"");
  return start != std::string_view::npos && contains("=+-@", text.substr(start, 1));
}

}  // namespace

std::string csv_number(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{}", *value) : "";
}

std::string csv_text(std::string_view text) {
  if (is_finite_number(text)) return std::string(text);
  std::string line = valid_utf8(text);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
  std::string guarded;
  for (std::size_t at = 0; at < line.size(); ++at) {
    // Where semicolons separate cells, what follows one starts a cell of its own.
    if ((at == 0 || line[at - 1] == ';') && starts_like_formula(std::string_view(line).substr(at)))
      guarded += '\'';
    guarded += line[at];
  }
  return table::csv_cell(guarded);
}

}  // namespace inflight
