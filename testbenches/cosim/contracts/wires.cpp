#include "testbenches/cosim/contracts/wires.h"

#include <fmt/core.h>

#include "models/base/text.h"

namespace inflight {

std::string hex_of(const Port& port, const std::uint32_t* words) {
  const std::uint32_t* const first = words + port.first_word;
  int top = port.words() - 1;
  while (top > 0 && first[top] == 0) --top;
  std::string text = fmt::format("{:x}", first[top]);
  while (top-- > 0) text += fmt::format("{:08x}", first[top]);
  return text;
}

std::string describe(const Layout& layout, const Words& words) {
  std::string text;
  for (const Port& port : layout.ports) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", port.name,
                        port.bits < 32 ? std::to_string(words[port.first_word])
                                       : "'h" + hex_of(port, words.data()));
  }
  return text;
}

std::string describe_difference(const Layout& layout, const Words& one, const Words& other) {
  std::vector<std::string> differences;
  for (const Port& port : layout.ports) {
    for (int word = 0; word < port.words(); ++word) {
      const std::uint32_t changed = one[port.first_word + word] ^ other[port.first_word + word];
      if (changed == 0) continue;
      const int bit = 32 * word + __builtin_ctz(changed);
      differences.push_back(port.bits <= 32 ? port.name
                                            : fmt::format("{} from bit {}", port.name, bit));
      break;
    }
  }
  return join(differences);
}

}  // namespace inflight
