#include "testbenches/cli/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace inflight {

void Table::add(bool is_heading, std::vector<std::string> cells) {
  cells.resize(alignments_.size());
  rows_.push_back({is_heading, std::move(cells)});
}

std::string Table::text() const {
  std::vector<std::size_t> widths(alignments_.size(), 0);
  for (const Row& row : rows_) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row.cells[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line = row.is_heading ? "#" : " ";
    for (std::size_t column = 0; column < widths.size(); ++column) {
      line += alignments_[column] == 'l'
                  ? fmt::format(" {:<{}} ", row.cells[column], widths[column])
                  : fmt::format(" {:>{}} ", row.cells[column], widths[column]);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace inflight
