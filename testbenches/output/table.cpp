#include "testbenches/output/table.h"

#include <algorithm>

#include "models/base/text_width.h"

namespace inflight {

void Table::add(bool is_heading, std::vector<std::string> cells) {
  cells.resize(alignments_.size());
  rows_.push_back({is_heading, std::move(cells)});
}

std::string Table::text() const {
  std::vector<std::size_t> widths(alignments_.size(), 0);
  for (const Row& row : rows_) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row.cells[column]));
    }
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line = row.is_heading ? "#" : " ";
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::string& cell = row.cells[column];
      const std::size_t padding = widths[column] - display_width(cell);
      const std::size_t before = alignments_[column] == 'l' ? 0 : padding;
      line.append(1 + before, ' ').append(cell).append(1 + padding - before, ' ');
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace inflight
