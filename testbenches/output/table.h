#pragma once

#include <string>
#include <vector>

namespace inflight {

/// Columns as wide as their contents.
class Table {
 public:
  /// `alignments` has an 'l' or an 'r' for each column.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  /// As in nccl-tests, a heading starts with '#', so scripts can skip it.
  void add_heading(std::vector<std::string> cells) { add(true, std::move(cells)); }
  void add_row(std::vector<std::string> cells) { add(false, std::move(cells)); }

  std::string text() const;

 private:
  struct Row {
    bool is_heading;
    std::vector<std::string> cells;
  };

  void add(bool is_heading, std::vector<std::string> cells);

  std::string alignments_;
  std::vector<Row> rows_;
};

}  // namespace inflight
