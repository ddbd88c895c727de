#include "models/topology/text_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <filesystem>

#include "models/base/line_reader.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr int kMaxLines = 1'000'000'000;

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
  try {
    InputFile file(path);
    LineReader lines(file, 1);
    while (const auto line = lines.next()) {
      if (line->find('\0') != std::string_view::npos)
        lines.fail("is not text; unpack the file, or save it as UTF-8");
      if (lines.number() > kMaxLines)
        lines.fail(fmt::format("is past the limit of a billion lines; check {}", key));
      if (const std::string plain = without_marks(*line); !trim(plain).empty())
        take(trim(plain), static_cast<int>(lines.number()));
    }
  } catch (const UnreadableFile& error) {
    throw InputError(fmt::format("{}; check {}", error.what(), key));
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
