#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/line_reader.h"
#include "models/base/units.h"

/// What the readers of text formats share. Errors leave the place to the caller.
namespace inflight {

using Words = std::vector<std::string_view>;

/// A graph of this many operations takes about 8 GB.
constexpr std::int64_t kMaxTextOperations = 100'000'000;
/// A day. A longer time points to a wrong unit, and sums of such times would overflow.
constexpr Time kMaxTextTime = 86'400 * kSecond;

/// How many lines of a file may be looked at to tell its format.
constexpr std::size_t kLinesToRecognize = 200;

/// The pieces between white space, up to one that starts with '#'.
Words words_of(std::string_view line);

/// The first lines of `head` that are not blank.
std::vector<std::string_view> first_lines(std::string_view head, std::size_t most);
/// The words of the first lines of `head`, without the lines that have none.
std::vector<Words> first_rows(std::string_view head);

/// Whether `word` is `lower` in any letter case.
bool is_word(std::string_view word, std::string_view lower);
bool is_digits(std::string_view word);

/// Quotes text for a message, shortened and without control characters.
std::string cited(std::string_view text);

/// Throws InputError, which calls the number `what`.
std::int64_t whole_number(std::string_view what, std::string_view word, std::int64_t least,
                          std::int64_t most);

/// A number of `unit`s, which may have decimals or an exponent. Throws InputError.
Time time_in_units(std::string_view what, std::string_view word, Time unit);

/// Calls `read` with each line, and gives its InputError the line's place.
template <class Read>
void for_each_line(LineReader& lines, const Read& read) {
  while (const auto line = lines.next()) {
    try {
      read(*line);
    } catch (const InputError& error) {
      lines.fail(error.what());
    }
  }
}

}  // namespace inflight
