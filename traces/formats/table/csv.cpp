#include "traces/formats/table/csv.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "traces/io/words.h"

namespace inflight::table {
namespace {

/// Whether a spreadsheet would keep it as it is: not as a formula, a number, a date or a truth.
bool stays_text(std::string_view text) {
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text.front())) == 0) return false;
  for (const std::string_view month :
       {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}) {
    if (is_word(text.substr(0, 3), month) && is_digits(text.substr(text.size() - 1))) return false;
  }
  return !is_word(text, "true") && !is_word(text, "false");
}

}  // namespace

bool CsvSplitter::add_line(std::string_view line) {
  constexpr std::size_t kMaxCells = 16384;  // As in a spreadsheet.
  // A comment need not close its quotes.
  const bool is_comment = !in_quotes_ && trim(line).substr(0, 1) == "#";
  if (in_quotes_) {
    if (cells_.back().size() > 64 * kMiB) throw InputError("a quote is never closed; close it");
    cells_.back() += '\n';
  } else {
    cells_.assign(1, {});
  }
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '"' && in_quotes_) {
      in_quotes_ = line.substr(at + 1, 1) == "\"";
      if (in_quotes_) cells_.back() += line[++at];
    } else if (letter == '"' && !is_comment && trim(cells_.back()).empty()) {
      in_quotes_ = true;
    } else if (letter == separator_ && !in_quotes_ && cells_.size() < kMaxCells) {
      cells_.emplace_back();
    } else {
      cells_.back() += letter;
    }
  }
  if (in_quotes_) return false;
  for (std::string& cell : cells_) {
    if (!cell.empty()) cell = std::string(trim(cell));
  }
  return true;
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",;\"") == std::string_view::npos) return std::string(text);
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string protect_text(std::string_view text) {
  const std::size_t kept = trim(text).empty() ? 0 : trim(text).end() - text.begin();
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto letter = static_cast<unsigned char>(text[at]);
    // Where semicolons separate cells, what follows one starts a cell of its own.
    const bool splits =
        letter == ';' && trim(text.substr(at + 1)).substr(0, 1).find_first_of("=+-@\"") == 0;
    if (std::iscntrl(letter) != 0 || letter == '%' || splits || at >= kept) {
      escaped += fmt::format("%{:02X}", letter);
    } else {
      escaped += text[at];
    }
  }
  return escaped == text && stays_text(text) ? escaped : "'" + escaped;
}

std::string restore_text(std::string_view cell) {
  if (cell.substr(0, 1) != "'") return std::string(cell);
  std::string text;
  for (std::size_t at = 1; at < cell.size(); ++at) {
    unsigned char code = 0;
    const char* digits = cell.data() + at + 1;
    if (cell[at] == '%' && at + 2 < cell.size() &&
        std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2) {
      text += static_cast<char>(code);
      at += 2;
    } else {
      text += cell[at];
    }
  }
  return text;
}

}  // namespace inflight::table
