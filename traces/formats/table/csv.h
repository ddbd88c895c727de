#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace inflight::table {

using Cells = std::vector<std::string>;

/// Splits records into trimmed cells. A quoted cell may hold separators, doubled quotes and line
/// ends.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator) : separator_(separator) {}

  /// Returns whether the line ends a record, which cells() then holds.
  bool add_line(std::string_view line);
  const Cells& cells() const { return cells_; }
  bool is_in_quotes() const { return in_quotes_; }

 private:
  char separator_;
  Cells cells_;
  bool in_quotes_ = false;
};

/// In quotes, if it needs them.
std::string csv_cell(std::string_view text);

/// Text that a spreadsheet would run, convert or trim gets an apostrophe in front, and %XX for the
/// characters that would not survive.
std::string protect_text(std::string_view text);
std::string restore_text(std::string_view cell);

/// How any text of the user's goes into CSV.
inline std::string text_cell(std::string_view text) { return csv_cell(protect_text(text)); }

}  // namespace inflight::table
