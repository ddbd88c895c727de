#include "models/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <numeric>

#include "models/base/errors.h"

namespace inflight {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (is_space(text.front()) || starts_with(text, kNoBreakSpace)))
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (is_space(text.back()) ||
                           (text.size() > 1 && text.substr(text.size() - 2) == kNoBreakSpace)))
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lowered;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const std::string_view piece = trim(text.substr(0, end)); !piece.empty())
      pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string natural_key(const std::string& name) {
  constexpr std::size_t kWidth = 255;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(kWidth - std::min(digits, kWidth), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return lower_case(key);
}

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.begin(), text.end());
}

std::string without_terminal_codes(std::string_view line) {
  constexpr std::string_view kStart = "\x1b[";
  std::string plain;
  for (std::size_t at = 0; (at = line.find(kStart)) != std::string_view::npos;) {
    plain += line.substr(0, at);
    const std::size_t last = line.find_first_not_of("0123456789;?", at + kStart.size());
    line.remove_prefix(last == std::string_view::npos ? line.size() : last + 1);
  }
  return plain += line;
}

std::string nearest_match(std::string_view word, const std::vector<std::string>& candidates) {
  // The work grows with the word, which may be a whole file.
  constexpr std::size_t kMaxWord = 64;
  word = word.substr(0, kMaxWord);
  std::vector<std::pair<std::size_t, std::size_t>> distances;
  distances.reserve(candidates.size());
  for (const std::string& candidate : candidates) {
    const std::size_t edits = edit_distance(word, candidate);
    // A key typed without its section, or cut short, is nearer than its length suggests.
    const bool is_part = word.size() > 2 && candidate.find(word) != std::string::npos;
    distances.emplace_back(is_part ? std::min<std::size_t>(edits, 2) : edits, edits);
  }
  if (candidates.empty()) return {};
  return candidates[std::min_element(distances.begin(), distances.end()) - distances.begin()];
}

std::size_t choose(std::string_view what, std::string_view word,
                   const std::vector<std::string>& choices) {
  const std::string_view wanted = trim(word);
  const auto found = std::find_if(choices.begin(), choices.end(), [&](const std::string& choice) {
    return choice.size() == wanted.size() &&
           (choice == wanted || lower_case(choice) == lower_case(wanted));
  });
  if (found == choices.end()) {
    throw InputError(fmt::format("unknown {} '{}'; choose from {}", what, word, join(choices)));
  }
  return found - choices.begin();
}

}  // namespace inflight
