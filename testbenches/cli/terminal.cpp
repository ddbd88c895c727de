#include "testbenches/cli/terminal.h"

#include <fmt/core.h>

#include <algorithm>

namespace inflight {

std::string printable(std::string_view text) {
  std::string safe(text);
  std::replace_if(
      safe.begin(), safe.end(),
      [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7f; }, '?');
  return safe;
}

void print_warning(const std::string& warning) {
  fmt::print(stderr, "warning: {}\n", printable(warning));
}

}  // namespace inflight
