#include "testbenches/cosim/contracts/wires.h"

#include <fmt/format.h>

#include "models/base/text.h"

namespace inflight {

namespace {

/// Of `count` bits of the port from `first` on, the numbers of those that are set.
std::vector<int> ones_of(const Port& port, const Words& words, int first, int count) {
  std::vector<int> ones;
  for (int bit = first; bit < first + count; ++bit) {
    if ((words[port.first_word + bit / 32] >> bit % 32 & 1) != 0) ones.push_back(bit - first);
  }
  return ones;
}

std::string set_of(const std::vector<int>& ones) {
  return fmt::format("{{{}}}", fmt::join(ones, ","));
}

std::string number_of(const std::vector<int>& ones) {
  std::uint64_t value = 0;
  for (const int bit : ones) value |= std::uint64_t{1} << bit;
  return std::to_string(value);
}

std::string text_of(const Port& port, const Words& words) {
  const std::uint32_t first = words[port.first_word];
  if (first < port.names.size()) return std::string(port.names[first]);
  if (port.element_bits == 0)
    return port.bits < 32 ? std::to_string(first) : "'h" + hex_of(port, words.data());
  if (port.element_bits == 1) return set_of(ones_of(port, words, 0, port.bits));
  std::vector<std::string> elements;
  for (int index = 0; index < port.bits / port.element_bits; ++index) {
    const std::vector<int> ones =
        ones_of(port, words, index * port.element_bits, port.element_bits);
    if (ones.empty()) continue;
    elements.push_back(
        fmt::format("{}:{}", index, port.has_masks ? set_of(ones) : number_of(ones)));
  }
  return "{" + join(elements, ",") + "}";
}

}  // namespace

std::string hex_of(const Port& port, const std::uint32_t* words) {
  const std::uint32_t* const first = words + port.first_word;
  int top = port.words() - 1;
  while (top > 0 && first[top] == 0) --top;
  std::string text = fmt::format("{:x}", first[top]);
  while (top-- > 0) text += fmt::format("{:08x}", first[top]);
  return text;
}

std::string describe(const Layout& layout, const Words& words) {
  std::vector<std::string> ports;
  ports.reserve(layout.ports.size());
  for (const Port& port : layout.ports) ports.push_back(port.name + "=" + text_of(port, words));
  return join(ports, " ");
}

std::string describe_difference(const Layout& layout, const Words& one, const Words& other) {
  std::vector<std::string> differences;
  for (const Port& port : layout.ports) {
    for (int word = 0; word < port.words(); ++word) {
      const std::uint32_t changed = one[port.first_word + word] ^ other[port.first_word + word];
      if (changed == 0) continue;
      const int bit = 32 * word + __builtin_ctz(changed);
      differences.push_back(port.element_bits > 0
                                ? fmt::format("{}[{}]", port.name, bit / port.element_bits)
                            : port.bits <= 32 ? port.name
                                              : fmt::format("{} from bit {}", port.name, bit));
      break;
    }
  }
  return join(differences);
}

}  // namespace inflight
