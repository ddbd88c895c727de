#include "traces/formats/table/row_queue.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/base/text.h"
#include "traces/formats/table/ordering.h"
#include "traces/formats/table/values.h"
#include "traces/io/words.h"
#include "traces/workload/workload_shape.h"

namespace inflight::table {

RowQueue::RowQueue(int world_size, const TraceOptions& options)
    : world_size_(world_size),
      max_operations_(options.calls ? kMaxTextOperations : std::int64_t{kMaxOperations}) {}

std::int64_t RowQueue::ranks_in(const std::string& cell) const {
  if (is_digits(cell)) return 1;
  if (means_all(cell)) return world_size_;
  if (const auto group = group_sizes_.find(lower_case(cell)); group != group_sizes_.end())
    return group->second;
  try {
    return static_cast<std::int64_t>(read_ranks(cell, world_size_).size());
  } catch (const InputError&) {
    // The builder reports it, after any mistake in the rows above.
    return 0;
  }
}

void RowQueue::count(const Row& row) {
  const std::int64_t ranks = ranks_in(row[kRanks]);
  if (is_word(row[kOperation], "group")) {
    group_sizes_[lower_case(row[kGroup])] += ranks;
    links_ += ranks;
  } else {
    operations_ += ranks;
  }
  // A collective that lists its members defines a group of them, once.
  if (is_digits(row[kGroup].substr(0, 1)) && group_sizes_.count(row[kGroup]) == 0) {
    const std::int64_t members = ranks_in(row[kGroup]);
    links_ += group_sizes_[row[kGroup]] = members;
  }
  links_ += ranks * static_cast<std::int64_t>(split(row[kAfter], kBetweenNames).size());
  if (!row[kParts].empty())
    parts_ += ranks * static_cast<std::int64_t>(words_of(row[kParts]).size());
  if (operations_ > max_operations_) {
    throw InputError(fmt::format(
        "the rows so far stand for {} operations over all ranks, and the limit is {}; give fewer "
        "rows or ranks{}",
        operations_, max_operations_,
        max_operations_ < kMaxTextOperations ? ", or take a part with --calls" : ""));
  }
  if (links_ > kMaxTextOperations || parts_ > 10 * kMaxTextOperations) {
    throw InputError(fmt::format(
        "over all ranks, the rows so far have {} group members and names in after, and {} parts; "
        "the limits are {} and {}, so give fewer",
        links_, parts_, kMaxTextOperations, 10 * kMaxTextOperations));
  }
}

void RowQueue::push(const Row& row, std::int64_t line) {
  count(row);
  Packed& packed = rows_.emplace_back();
  packed.line = line;
  for (unsigned column = 0; column < kNote; ++column) {
    if (row[column].empty()) continue;
    const auto length = static_cast<std::uint32_t>(row[column].size());
    packed.cells += static_cast<char>(column);
    packed.cells.append(reinterpret_cast<const char*>(&length), sizeof length) += row[column];
  }
}

void RowQueue::drain(const std::function<void(const Row&, std::int64_t)>& take) {
  for (Row row; !rows_.empty(); rows_.pop_front()) {
    for (std::string& cell : row) cell.clear();
    for (std::string_view rest = rows_.front().cells; !rest.empty();) {
      std::uint32_t length = 0;
      std::memcpy(&length, rest.data() + 1, sizeof length);
      row[static_cast<unsigned char>(rest.front())] = rest.substr(1 + sizeof length, length);
      rest.remove_prefix(1 + sizeof length + length);
    }
    take(row, rows_.front().line);
  }
}

}  // namespace inflight::table
