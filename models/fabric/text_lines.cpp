#include "models/fabric/text_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;
constexpr int kMostLines = 1'000'000'000;

/// A file's characters. Only ASCII carries meaning in these files, so other UTF-16 becomes '?'.
class Characters {
 public:
  explicit Characters(std::streambuf& bytes)
      : bytes_(bytes), is_little_endian_(bytes.sgetc() == 0xff), is_utf16_(bytes.sgetc() >= 0xfe) {
    if (is_utf16_) next();
  }

  int next() {
    constexpr int kNoBreakSpace = 0xa0;
    const int first = bytes_.sbumpc();
    if (!is_utf16_) return first;
    const int second = bytes_.sbumpc();
    if (second == EOF) return EOF;
    const int unit = is_little_endian_ ? first | second << 8 : first << 8 | second;
    return unit < 0x80 ? unit : (unit == kNoBreakSpace ? ' ' : '?');
  }

 private:
  std::streambuf& bytes_;
  bool is_little_endian_;
  bool is_utf16_;
};

std::string without_marks(std::string_view line) {
  std::string plain = without_terminal_codes(line);
  for (const char* blank : {"\ufeff", "\u00a0"}) boost::replace_all(plain, blank, " ");
  return plain;
}

}  // namespace

void for_each_line(const std::string& path, std::string_view key,
                   const std::function<void(std::string_view, int)>& take) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError(fmt::format("{}: is a folder; set {} to a file", path, key));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(
        fmt::format("{}: cannot be read: {}; check {}", path, std::strerror(errno), key));
  }
  Characters text(*file.rdbuf());
  std::string line;
  int number = 1;
  int returns = 0;  // Any number of them before a line feed are part of it.
  for (int each = 0; each != EOF;) {
    each = text.next();
    if (each == '\r' && returns < static_cast<int>(kLongestLine)) {
      ++returns;
      continue;
    }
    if (each == '\n' || each == EOF || returns > 0) {
      if (const std::string plain = without_marks(line); !trim(plain).empty())
        take(trim(plain), number);
      line.clear();
      number += each == '\n' ? 1 : returns;
      returns = 0;
    }
    if (each == 0 || line.size() == kLongestLine || number > kMostLines) {
      throw InputError(fmt::format(
          "{}:{}: {}", path, number,
          each == 0 ? "is not text; unpack the file, or save it as UTF-8"
                    : fmt::format("is past the limit of 1 MiB a line, or a billion lines; check {}",
                                  key)));
    }
    if (each != '\n') line += static_cast<char>(each);
  }
}

void LineScanner::skip_space() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
}

bool LineScanner::take(std::string_view text) {
  skip_space();
  if (rest_.substr(0, text.size()) != text) return false;
  rest_.remove_prefix(text.size());
  return true;
}

bool LineScanner::skip_past(std::string_view text) {
  const std::size_t at = rest_.find(text);
  if (at == std::string_view::npos) return false;
  rest_.remove_prefix(at + text.size());
  return true;
}

std::optional<std::uint64_t> LineScanner::number(int base) {
  skip_space();
  LineScanner digits = *this;
  if (base == 16) digits.take("0x");
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.rest_.data(), rest_.data() + rest_.size(), value, base);
  if (error != std::errc()) return std::nullopt;
  rest_.remove_prefix(end - rest_.data());
  return value;
}

std::optional<std::string_view> LineScanner::enclosed(std::string_view open,
                                                      std::string_view close) {
  LineScanner inside = *this;
  if (!inside.take(open)) return std::nullopt;
  const std::size_t end = inside.rest_.find(close);
  if (end == std::string_view::npos) return std::nullopt;
  rest_ = inside.rest_.substr(end + close.size());
  return inside.rest_.substr(0, end);
}

std::string_view LineScanner::word() {
  skip_space();
  const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t"));
  rest_.remove_prefix(found.size());
  return found;
}

}  // namespace inflight
