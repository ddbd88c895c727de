#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace inflight {

/// Calls `take` with each line that is not blank, trimmed, and its number. The file is any that
/// InputFile reads, and may have colours. Throws InputError that names the setting `key`.
void for_each_line(const std::string& path, std::string_view key,
                   const std::function<void(std::string_view, int)>& take);

/// Reads a line from left to right. White space is skipped, and a failed read takes nothing else.
class LineScanner {
 public:
  explicit LineScanner(std::string_view line) : rest_(line) {}

  std::string_view rest() const { return rest_; }
  bool take(std::string_view text);
  /// Moves past the next `text`, wherever it is.
  bool skip_past(std::string_view text);
  /// In base 16, "0x" is optional.
  std::optional<std::uint64_t> number(int base = 10);
  /// What stands between `open`, which comes next, and `close`.
  std::optional<std::string_view> enclosed(std::string_view open, std::string_view close);
  /// Up to the next white space; empty at the end.
  std::string_view word();

 private:
  void skip_space();

  std::string_view rest_;
};

}  // namespace inflight
