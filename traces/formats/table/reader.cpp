#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/table/builder.h"
#include "traces/formats/table/csv.h"
#include "traces/formats/table/ordering.h"
#include "traces/formats/table/values.h"
#include "traces/formats/trace_format.h"
#include "traces/io/words.h"
#include "traces/trace_options.h"
#include "traces/workload/workload_shape.h"

namespace inflight::table {
namespace {

/// Holds a table's rows as text, and counts what they stand for. A row of a few bytes may stand for
/// a million operations, so none is expanded until the whole table is known to fit.
class RowQueue {
 public:
  RowQueue(int world_size, const TraceOptions& options)
      : world_size_(world_size),
        max_operations_(options.calls ? kMaxTextOperations : std::int64_t{kMaxOperations}) {}

  /// Throws InputError without a place, once the table is too large.
  void push(const Row& row, std::int64_t line) {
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

  /// Hands over each row in turn, with its line, and frees it.
  template <class Take>
  void drain(const Take& take) {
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

 private:
  struct Packed {
    std::int64_t line = 0;
    std::string cells;  ///< For each filled one: its column, its length and its text.
  };

  std::int64_t ranks_in(const std::string& cell) const {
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

  void count(const Row& row) {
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

  int world_size_;
  std::int64_t max_operations_;
  std::deque<Packed> rows_;
  std::map<std::string, std::int64_t> group_sizes_;
  std::int64_t operations_ = 0;
  std::int64_t links_ = 0;  ///< Members of groups, and names in `after`, over all ranks.
  std::int64_t parts_ = 0;
};

constexpr std::string_view kSeparators = ",;\t|";
constexpr std::size_t kMaxTitleRows = 100;
constexpr std::size_t kMaxFirstRow = 64 * kKiB;

Cells filled(const Cells& cells) {
  Cells kept;
  std::copy_if(cells.begin(), cells.end(), std::back_inserter(kept),
               [](const std::string& cell) { return !cell.empty(); });
  return kept;
}

bool is_version(const Cells& cells) {
  return cells.size() >= 2 && is_word(cells[0], "inflight") && is_digits(cells[1].substr(0, 1));
}

bool is_heading(const Cells& cells) {
  const auto has = [&](std::string_view word) {
    return any_of(cells, [&](const std::string& cell) { return keyword(cell) == word; });
  };
  return has("operation") && (has("ranks") || has("rank"));
}

/// The separator with which the line's filled cells pass `test`.
std::optional<char> separator_for(std::string_view line, bool (*test)(const Cells&)) {
  if (line.size() > kMaxFirstRow) return {};
  for (const char separator : kSeparators) {
    CsvSplitter splitter(separator);
    if (splitter.add_line(line) && test(filled(splitter.cells()))) return separator;
  }
  return {};
}

bool recognizes(std::string_view head) {
  const std::vector<std::string_view> lines = first_lines(head, kMaxTitleRows);
  return any_of(lines, [](std::string_view line) {
    return separator_for(line, is_version) || separator_for(line, is_heading);
  });
}

class Reader : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    LineReader lines(file);
    std::int64_t first_line = 0;
    for_each_line(lines, [&](std::string_view line) {
      if (!splitter_) return look_for_version(line);
      if (!splitter_->is_in_quotes()) first_line = lines.number();
      if (splitter_->add_line(line)) read_record(splitter_->cells(), first_line);
    });
    if (splitter_ && splitter_->is_in_quotes()) {
      throw InputError(
          fmt::format("{}: line {}: a quote is never closed; close it", file.path(), first_line));
    }
    if (!rows_) {
      throw InputError(fmt::format(
          "{}: has no {}; add one, with the same separator in every row", file.path(),
          splitter_ ? "row of headings like ranks,operation,time,size" : "first row inflight,1"));
    }
    Builder builder(world_size_, notation_, options_, assumptions_);
    rows_->drain([&](const Row& row, std::int64_t line) {
      try {
        builder.add(row, line);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: line {}: {}", file.path(), line, error.what()));
      }
    });
    reading_.has_times = says_times_.value_or(builder.has_times());
    reading_.workload = builder.finish(file.path());
  }

 private:
  void look_for_version(std::string_view line) {
    const std::optional<char> separator = separator_for(line, is_version);
    if (!separator) {
      if (!separator_for(line, is_heading)) return;
      throw InputError("the table has no version; start it with the rows inflight,1 and ranks,8");
    }
    notation_.point_may_group = separator == ';';
    splitter_.emplace(*separator).add_line(line);
    const Cells cells = filled(splitter_->cells());
    const std::string& version = cells[1];
    if (version != std::to_string(kVersion) && version != fmt::format("{}.0", kVersion)) {
      throw InputError(fmt::format(
          "the table is of version {}, and this inflight reads version {}; use a newer inflight",
          cited(version), kVersion));
    }
  }

  void read_record(const Cells& cells, std::int64_t line) {
    const auto first = find_if(cells, [](const std::string& cell) { return !cell.empty(); });
    // A table that was copied from a page may still have the fence around it.
    if (first == cells.end() || (*first == "```" && filled(cells).size() == 1)) return;
    if (first->front() == '#') return require_comment(cells, first - cells.begin());
    if (!rows_) return is_heading(cells) ? read_headings(cells) : read_setting(filled(cells));
    if (cells == headings_) return;
    Row row;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (cells[at].empty()) continue;
      const Column column = at < columns_.size() ? columns_[at] : kColumns;
      if (column == kColumns) {
        if (cells[at].front() == '#') break;
        throw InputError(fmt::format(
            "{} stands under no heading; remove it, or quote a cell that holds the separator, such "
            "as a number with a comma",
            cited(cells[at])));
      }
      row[column] = cells[at];
    }
    rows_->push(row, line);
  }

  /// A row of work must not vanish because its first cell happens to start with '#'.
  void require_comment(const Cells& cells, std::size_t first) const {
    const std::string& cell = cells[first];
    if (first >= columns_.size() || filled(cells).size() == 1) return;
    const bool is_one_word = cell.find(' ') == std::string::npos;
    if (cell == "#N/A" || (is_one_word && (cell.back() == '!' || cell.back() == '?')))
      throw InputError(
          fmt::format("{} is a spreadsheet's error; correct its formula", cited(cell)));
    if (columns_[first] == kNote) {
      throw InputError(
          fmt::format("{} could be a note or turn its row into a comment; remove the # or the row",
                      cited(cell)));
    }
  }

  void read_setting(const Cells& cells) {
    std::string key = keyword(cells[0]);
    if (!key.empty() && key.back() == ':') key.pop_back();
    // A lone cell is a title, unless it is a setting without its separator.
    if (cells.size() == 1 && !starts_with(key, "rank") && !starts_with(key, "gpu") &&
        !starts_with(key, "times") && !starts_with(key, "assumption"))
      return;
    const bool is_assumption = key == "assumption";
    const std::size_t values =
        find_if(cells, [](const auto& cell) { return cell[0] == '#'; }) - cells.begin() - 1;
    const bool is_known =
        is_assumption || key == "ranks" || key == "ranksperhost" || key == "gpu" || key == "times";
    if (!is_known || values == 0 || values > (is_assumption ? 2 : 1)) {
      throw InputError(fmt::format(
          "{} is neither a setting with its value (ranks, ranks_per_host, gpu, times, assumption) "
          "nor headings with ranks and operation; correct it, keep to the first row's separator, "
          "or start a note with #",
          cited(join(cells, " "))));
    }
    if (!is_assumption && !settings_.insert(key).second)
      throw InputError(fmt::format("{} is set twice; keep one", cited(cells[0])));
    if (is_assumption) {
      assumptions_.note(restore_text(cells[1]),
                        values == 2 ? whole_number("the count", cells[2], 0, kMaxCallBytes) : 1);
    } else if (key == "gpu") {
      reading_.gpu = restore_text(cells[1]);
    } else if (key == "times") {
      says_times_ = choose("answer", cells[1], {"yes", "no", "true", "false"}) % 2 == 0;
    } else {
      (key == "ranks" ? world_size_ : reading_.ranks_per_host) =
          static_cast<int>(whole_number(cells[0], cells[1], 1, kMaxRanks));
    }
  }

  Column read_heading(const std::string& cell) {
    if (cell.empty()) return kColumns;
    const std::size_t bracket = std::min(cell.find_first_of("(["), cell.size());
    std::string word = keyword(cell.substr(0, bracket));
    if (word == "rank") word = "ranks";
    for (const std::string_view synonym : {"note", "comment", "remark", "description"}) {
      if (starts_with(word, synonym)) word = "note";
    }
    const auto column =
        static_cast<Column>(choose("column", word, {kColumnNames.begin(), kColumnNames.end()}));
    if (column != kNote && std::count(columns_.begin(), columns_.end(), column) > 0)
      throw InputError(fmt::format("the column {} stands twice; keep one", cited(cell)));
    notation_.units[column] = join(split(cell.substr(bracket), "([])"));
    return column;
  }

  void read_headings(const Cells& cells) {
    for (const std::string& cell : cells) columns_.push_back(read_heading(cell));
    headings_ = cells;
    if (world_size_ == 0) world_size_ = options_.mirror.value_or(0);
    if (world_size_ < 1 || world_size_ > kMaxRanks) {
      throw InputError(
          "the number of ranks is not set; add a row like ranks,8 above, or give --mirror N");
    }
    reading_.ranks_per_host = std::min(reading_.ranks_per_host, world_size_);
    rows_.emplace(world_size_, options_);
  }

  std::optional<CsvSplitter> splitter_;  ///< Once the version has been read.
  std::optional<RowQueue> rows_;         ///< Once the headings have been.
  Notation notation_;
  Cells headings_;
  std::vector<Column> columns_;  ///< By cell. kColumns stands for no heading.
  std::set<std::string> settings_;
  int world_size_ = 0;
  std::optional<bool> says_times_;
};

}  // namespace

TraceFormat format() {
  return {"inflight", recognizes, new_reader<Reader>, TraceFormat::kType, true};
}

}  // namespace inflight::table
