#include "traces/formats/table/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/text.h"
#include "traces/formats/table/builder.h"
#include "traces/formats/table/csv.h"
#include "traces/formats/table/row_queue.h"
#include "traces/io/words.h"

namespace inflight::table {
namespace {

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
    return std::any_of(cells.begin(), cells.end(),
                       [&](const std::string& cell) { return keyword(cell) == word; });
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
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return separator_for(line, is_version) || separator_for(line, is_heading);
  });
}

class Reader : public TraceReader {
 public:
  Reader(const TraceOptions& options, AssumptionLog& assumptions)
      : options_(options), assumptions_(assumptions) {}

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

  Reading finish() override { return std::move(reading_); }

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
    const auto first = std::find_if(cells.begin(), cells.end(),
                                    [](const std::string& cell) { return !cell.empty(); });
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
        std::find_if(cells.begin(), cells.end(), [](const auto& cell) { return cell[0] == '#'; }) -
        cells.begin() - 1;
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

  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  std::optional<CsvSplitter> splitter_;  ///< Once the version has been read.
  std::optional<RowQueue> rows_;         ///< Once the headings have been.
  Notation notation_;
  Cells headings_;
  std::vector<Column> columns_;  ///< By cell. kColumns stands for no heading.
  std::set<std::string> settings_;
  int world_size_ = 0;
  std::optional<bool> says_times_;
  Reading reading_;
};

}  // namespace

TraceFormat format() {
  return {"inflight", recognizes, new_reader<Reader>, TraceFormat::kType, true};
}

}  // namespace inflight::table
