// Half of libFuzzer's mutations change whole words, numbers and lines. Changed bytes seldom leave
// a text well formed, and so seldom reach the code that acts on its values.

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

constexpr std::array<std::string_view, 20> kEdgeNumbers{"0",
                                                        "1",
                                                        "2",
                                                        "-1",
                                                        "-0",
                                                        "255",
                                                        "65536",
                                                        "0.5",
                                                        "1e-300",
                                                        "1e18",
                                                        "1e308",
                                                        "1e999",
                                                        "nan",
                                                        "2147483647",
                                                        "2147483648",
                                                        "4294967296",
                                                        "1099511627776",
                                                        "9223372036854775807",
                                                        "-9223372036854775808",
                                                        "18446744073709551615"};
constexpr std::array<std::string_view, 7> kOtherTypes{"",     "null", "true", "[]",
                                                      "[[]]", "{}",   "\"\""};

struct Span {
  std::size_t at;
  std::size_t size;
};

bool is_digit(unsigned char each) { return std::isdigit(each) != 0; }
bool is_in_word(unsigned char each) { return std::isalnum(each) != 0 || each == '_'; }
bool is_in_value(unsigned char each) { return is_in_word(each) || each == '"' || each == '.'; }
bool is_in_line(unsigned char each) { return each != '\n'; }

/// The first run of such characters at or after `near`; it is empty if there is none.
Span run_near(std::string_view text, std::size_t near, bool (*belongs)(unsigned char)) {
  while (near < text.size() && !belongs(text[near])) ++near;
  std::size_t end = near;
  while (end < text.size() && belongs(text[end])) ++end;
  while (near > 0 && belongs(text[near - 1])) --near;
  return {near, end - near};
}

void mutate_text(std::string& text, std::minstd_rand& random) {
  const auto any_run = [&](bool (*belongs)(unsigned char)) {
    return run_near(text, random() % text.size(), belongs);
  };
  const auto replace = [&](bool (*belongs)(unsigned char), const std::string_view with) {
    const Span span = any_run(belongs);
    text.replace(span.at, span.size, with);
  };
  switch (random() % 8) {
    case 0:
      return replace(is_in_value, kOtherTypes[random() % kOtherTypes.size()]);
    case 1:
      return replace(is_digit, std::to_string(random() % 10));
    case 2:
    case 3: {
      const auto belongs = random() % 2 == 0 ? is_in_word : is_in_line;
      const Span other = any_run(belongs);
      return replace(belongs, text.substr(other.at, other.size));
    }
    case 4: {
      const Span line = any_run(is_in_line);
      text.insert(any_run(is_in_line).at, text.substr(line.at, line.size) + '\n');
      return;
    }
    default:
      return replace(is_digit, kEdgeNumbers[random() % kEdgeNumbers.size()]);
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(data, data + size);
  mutate_text(text, random);
  text.resize(std::min(text.size(), most));
  std::copy(text.begin(), text.end(), data);
  return text.size();
}
