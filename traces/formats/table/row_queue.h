#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "traces/formats/table/columns.h"
#include "traces/trace_options.h"

namespace inflight::table {

/// Holds a table's rows as text, and counts what they stand for. A row of a few bytes may stand for
/// a million operations, so none is expanded until the whole table is known to fit.
class RowQueue {
 public:
  RowQueue(int world_size, const TraceOptions& options);

  /// Throws InputError without a place, once the table is too large.
  void push(const Row& row, std::int64_t line);
  /// Hands over each row in turn, with its line, and frees it.
  void drain(const std::function<void(const Row&, std::int64_t)>& take);

 private:
  struct Packed {
    std::int64_t line = 0;
    std::string cells;  ///< For each filled one: its column, its length and its text.
  };

  std::int64_t ranks_in(const std::string& cell) const;
  void count(const Row& row);

  int world_size_;
  std::int64_t max_operations_;
  std::deque<Packed> rows_;
  std::map<std::string, std::int64_t> group_sizes_;
  std::int64_t operations_ = 0;
  std::int64_t links_ = 0;  ///< Members of groups, and names in `after`, over all ranks.
  std::int64_t parts_ = 0;
};

}  // namespace inflight::table
