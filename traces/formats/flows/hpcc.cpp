#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/text.h"
#include "traces/formats/flows/flow.h"
#include "traces/io/words.h"

namespace inflight::flows {
namespace {

/// The size and the start end a row. ConWeave's lists have no port before them.
enum Column : std::uint8_t { kFrom, kTo, kPriority, kPort };
constexpr std::size_t kColumnsWithPort = 6;

bool has_flow_columns(const Words& words) {
  return words.size() == kColumnsWithPort || words.size() == kColumnsWithPort - 1;
}

/// A lone count, then four or five whole numbers and a time. HPCC's topology and trace lists
/// differ.
bool recognizes(std::string_view head) {
  const std::vector<Words> rows = first_rows(head);
  return rows.size() >= 2 && rows[0].size() == 1 && is_digits(rows[0][0]) &&
         has_flow_columns(rows[1]) && std::all_of(rows[1].begin(), rows[1].end() - 1, is_digits) &&
         rows[1].back().find_first_not_of("0123456789.,eE+-") == std::string_view::npos;
}

class Reader : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    LineReader lines(file);
    std::int64_t declared = 0;
    std::int64_t ignored = 0;
    for_each_line(lines, [&](std::string_view line) {
      const Words words = words_of(line);
      if (words.empty()) return;
      if (declared == 0) {
        declared = whole_number("the number of flows", trim(line), 1, kMaxTextOperations);
      } else if (flows() < declared) {
        read_flow(words);
      } else if (words.size() == columns_ && is_digits(words[kFrom])) {
        ++ignored;
      }
    });
    const std::string counts =
        fmt::format("declares {} and has {}", counted(declared, "flow"), flows() + ignored);
    if (flows() < declared) {
      throw InputError(fmt::format("{}: {}; correct the first line, or copy the file again",
                                   file.path(), counts));
    }
    assumptions_.note("a flow is left out, as HPCC leaves it: the file " + counts, ignored);
  }

  Reading finish() override {
    if (priorities_.size() > 1) assumptions_.note("a flow's priority is ignored", flows());
    if (first_start_ > 0 && flows() > 0) {
      assumptions_.note("time zero is the first flow's start");
      for (Program& program : workload_.programs) {
        for (Operation& operation : program) {
          if (operation.kind == Operation::Kind::Gap) operation.duration -= first_start_;
        }
      }
    }
    assumptions_.note("node ids are ranks, and the highest in a flow is the last");
    reading_.workload = std::move(workload_);
    reading_.has_times = false;
    return std::move(reading_);
  }

 private:
  std::int64_t flows() const { return static_cast<std::int64_t>(workload_.messages.size()); }

  void read_flow(const Words& words) {
    if (columns_ == 0 && has_flow_columns(words)) columns_ = words.size();
    if (words.size() != columns_) {
      throw InputError(fmt::format(
          "the row has {}; write source, destination, priority group, {}bytes and seconds",
          counted(static_cast<std::int64_t>(words.size()), "column"),
          columns_ == kColumnsWithPort - 1 ? "" : "port, "));
    }
    // Some lists have a packet count here, and two times after it.
    if (columns_ == kColumnsWithPort) whole_number("the port", words[kPort], 0, 65535);
    const Flow flow{static_cast<int>(whole_number("the source", words[kFrom], 0, kMaxRanks - 1)),
                    static_cast<int>(whole_number("the destination", words[kTo], 0, kMaxRanks - 1)),
                    whole_number("the size", words[columns_ - 2], 1, kMaxCallBytes),
                    time_in_units("the start", words.back(), kSecond)};
    priorities_.insert(whole_number("the priority group", words[kPriority], 0, 255));
    first_start_ = std::min(first_start_, flow.start);
    const std::size_t ranks = std::max(flow.from, flow.to) + 1;
    if (workload_.programs.size() < ranks) workload_.programs.resize(ranks);
    add_flow(flow, workload_);
  }

  Workload workload_;
  std::set<std::int64_t> priorities_;
  std::size_t columns_ = 0;  ///< Those of the first flow.
  Time first_start_ = kNever;
};

}  // namespace

TraceFormat hpcc_format() { return {"hpcc", recognizes, new_reader<Reader>, 0, true}; }

}  // namespace inflight::flows
