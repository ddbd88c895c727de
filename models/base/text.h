#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inflight {

/// Without surrounding white space, no-break spaces included.
std::string_view trim(std::string_view text);
inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

/// The trimmed pieces between any of `separators`, leaving out empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// "1 rank", "8 ranks".
std::string counted(std::int64_t count, std::string_view noun);
/// "1 leaf", "2 leaves".
std::string counted(std::int64_t count, std::string_view one, std::string_view many);

/// To sort by, so that node9 comes before Node10.
std::string natural_key(const std::string& name);

/// Without the bytes that are not UTF-8, which a name from a file may have and JSON may not.
std::string valid_utf8(std::string_view text);

/// Without a terminal's control sequences, such as ESC [ 1 ; 32 m for a colour, which logs keep.
std::string without_terminal_codes(std::string_view line);

/// The candidate that `word` is most likely a misspelling of.
std::string nearest_match(std::string_view word, const std::vector<std::string>& candidates);

/// The position of `word` among `choices`, whatever its case. Otherwise throws InputError, which
/// calls it an unknown `what` and lists the choices.
std::size_t choose(std::string_view what, std::string_view word,
                   const std::vector<std::string>& choices);

}  // namespace inflight
