#include "traces/io/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {

Words words_of(std::string_view line) {
  Words words;
  words.reserve(16);
  std::size_t start = 0;
  for (std::size_t end = 0; end <= line.size(); ++end) {
    const bool no_break = end + 1 < line.size() && line[end] == '\xc2' && line[end + 1] == '\xa0';
    if (end < line.size() && line[end] != ' ' && line[end] != '\t' && !no_break) continue;
    if (end > start) {
      if (line[start] == '#') break;
      words.push_back(line.substr(start, end - start));
    }
    end += no_break ? 1 : 0;
    start = end + 1;
  }
  return words;
}

std::vector<std::string_view> first_lines(std::string_view head, std::size_t most) {
  std::vector<std::string_view> lines;
  while (!head.empty() && lines.size() < most) {
    const std::size_t end = std::min(head.find_first_of("\r\n"), head.size());
    if (!trim(head.substr(0, end)).empty()) lines.push_back(head.substr(0, end));
    head.remove_prefix(std::min(end + 1, head.size()));
  }
  return lines;
}

std::vector<Words> first_rows(std::string_view head) {
  std::vector<Words> rows;
  for (const std::string_view line : first_lines(head, kLinesToRecognize)) {
    if (Words words = words_of(line); !words.empty()) rows.push_back(std::move(words));
  }
  return rows;
}

bool is_word(std::string_view word, std::string_view lower) {
  return std::equal(word.begin(), word.end(), lower.begin(), lower.end(), [](char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) == b;
  });
}

bool is_digits(std::string_view word) {
  return !word.empty() && all_of(word, [](char c) { return c >= '0' && c <= '9'; });
}

std::string cited(std::string_view text) {
  constexpr std::size_t kMax = 60;
  std::string shown(text.substr(0, kMax));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > kMax ? "..." : "");
}

std::int64_t whole_number(std::string_view what, std::string_view word, std::int64_t least,
                          std::int64_t most) {
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), value);
  const std::string_view rest = word.substr(end - word.data());
  // Python and spreadsheets write 4 as 4.0. In 4.000 the point may mark thousands.
  const bool is_whole = rest.empty() || rest == ".0" || rest == ".00";
  if (failure != std::errc{} || !is_whole || value < least || value > most) {
    throw InputError(fmt::format("{} is {}; write a whole number from {} to {}, in plain digits",
                                 what, word.empty() ? "missing" : cited(word), least, most));
  }
  return value;
}

Time time_in_units(std::string_view what, std::string_view word, Time unit) {
  long double value = 0;
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (failure != std::errc{} || end != word.data() + word.size() || !(value >= 0)) {
    throw InputError(fmt::format("{} is {}; write a number, 0 or more, with no comma or unit", what,
                                 cited(word)));
  }
  value *= static_cast<long double>(unit);
  if (value > static_cast<long double>(kMaxTextTime)) {
    throw InputError(fmt::format("{} is {}, over a day in units of {}; correct it or its unit",
                                 what, cited(word), readable_time(unit)));
  }
  return std::llround(value);
}

}  // namespace inflight
