#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "traces/formats/goal/block.h"
#include "traces/formats/trace_format.h"
#include "traces/io/words.h"

namespace inflight::goal {
namespace {

using Kind = Operation::Kind;

/// Gives each NIC of each rank a rank of its own, which has an HCA of its own: rank R's NIC K
/// becomes rank R * `nics` + K. Its compute and dependencies stay with NIC 0. `ends` has the
/// sends and receives that name another NIC, by rank.
Workload spread_over_nics(Workload workload, const std::vector<std::vector<End>>& ends, int nics) {
  std::vector<Program> programs(workload.programs.size() * nics);
  for (Message& message : workload.messages) {
    message.from *= nics;
    message.to *= nics;
  }
  for (int rank = 0; rank < static_cast<int>(ends.size()); ++rank) {
    const int host = rank * nics;
    Program& program = programs[host] = std::move(workload.programs[rank]);
    for (const End& end : ends[rank]) {
      // A message to itself has become a gap.
      if (!program[end.operation].communicates()) continue;
      const Operation moved =
          std::exchange(program[end.operation], {Operation::Kind::Gap, 0, 0, {}});
      Program& own = programs[host + end.nic];
      const OperationId transfer{host + end.nic, static_cast<int>(own.size())};
      own.push_back({moved.kind, moved.index, 0, {}});
      Message& message = workload.messages[moved.index];
      (moved.kind == Operation::Kind::Send ? message.from : message.to) += end.nic;
      workload.triggers.push_back({{transfer}, 1, {host, end.operation}});
      if (moved.after.empty()) continue;
      Trigger& start = workload.triggers.emplace_back();
      for (const int earlier : moved.after) start.sources.push_back({host, earlier});
      start.needed = static_cast<int>(start.sources.size());
      start.target = transfer;
    }
  }
  workload.programs = std::move(programs);
  return workload;
}

/// Drops comments, and sets colons and braces apart.
class Lexer {
 public:
  /// Valid until the next call.
  Words words(std::string_view line) {
    text_.clear();
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char letter = line[at];
      const char next = at + 1 < line.size() ? line[at + 1] : ' ';
      if (in_comment_ ? letter == '*' && next == '/' : letter == '/' && next == '*') {
        in_comment_ = !in_comment_;
        text_ += ' ';
        ++at;
      } else if (in_comment_) {
        continue;
      } else if (letter == '/' && next == '/') {
        break;
      } else if (letter == ':' || letter == '{' || letter == '}') {
        text_ += {' ', letter, ' '};
      } else {
        text_ += letter;
      }
    }
    return words_of(text_);
  }

 private:
  std::string text_;
  bool in_comment_ = false;
};

bool recognizes(std::string_view head) {
  Lexer lexer;
  for (const std::string_view line : first_lines(head, kLinesToRecognize)) {
    const Words words = lexer.words(line);
    if (!words.empty()) return is_word(words.front(), "num_ranks");
  }
  return false;
}

class Reader : public TraceReader {
 public:
  using TraceReader::TraceReader;

  void read(InputFile& file) override {
    reading_.has_times = false;
    LineReader lines(file);
    Lexer lexer;
    for_each_line(lines, [&](std::string_view line) {
      words_ = lexer.words(line);
      line_ = lines.number();
      for (next_ = 0; next_ < words_.size();) read_statement();
    });
    if (rank_ != kNone) {
      lines.fail(fmt::format("the file ends inside the block of rank {}; copy it again", rank_));
    }
    assumptions_.note("a rank without a block does nothing",
                      std::count(has_block_.begin(), has_block_.end(), false));
    std::vector<std::vector<End>> on_other_nics(ranks_.size());
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      for (const std::vector<End>* ends : {&ranks_[rank].sends, &ranks_[rank].receives}) {
        std::copy_if(ends->begin(), ends->end(), std::back_inserter(on_other_nics[rank]),
                     [](const End& end) { return end.nic > 0; });
      }
    }
    Workload workload = pair_messages(file.path(), std::move(ranks_), assumptions_);
    if (nics_ > 1) {
      workload = spread_over_nics(std::move(workload), on_other_nics, nics_);
      reading_.ranks_per_host = nics_;
      assumptions_.note(fmt::format(
          "a rank is a node with {0} NICs, so NIC K of rank R is shown as rank {0}R + K", nics_));
    }
    reading_.workload = std::move(workload);
  }

 private:
  std::string_view peek(std::size_t ahead = 0) const {
    return next_ + ahead < words_.size() ? words_[next_ + ahead] : "";
  }
  std::string_view take() { return next_ < words_.size() ? words_[next_++] : ""; }
  bool takes(std::string_view word) {
    if (!is_word(peek(), word)) return false;
    ++next_;
    return true;
  }
  [[noreturn]] void fail_on_next(std::string_view expected) const {
    throw InputError(fmt::format("found {}; write {}",
                                 peek().empty() ? "the line's end" : cited(peek()), expected));
  }
  void expect(std::string_view word, std::string_view example) {
    if (!takes(word)) fail_on_next(example);
  }
  int take_rank(int least) {
    return static_cast<int>(
        whole_number("the rank", take(), least, static_cast<std::int64_t>(ranks_.size()) - 1));
  }

  void read_statement() {
    if (ranks_.empty()) {
      expect("num_ranks", "num_ranks N first");
      ranks_.resize(whole_number("num_ranks", take(), 1, kMaxRanks));
      has_block_.resize(ranks_.size());
    } else if (rank_ == kNone) {
      expect("rank", "rank N { to start a block");
      rank_ = take_rank(0);
      if (has_block_[rank_])
        throw InputError(fmt::format("rank {} has two blocks; join them", rank_));
      has_block_[rank_] = true;
    } else if (!block_) {
      expect("{", "{ to start the block");
      block_.emplace();
    } else if (takes("}")) {
      ranks_[rank_] = block_->finish(assumptions_);
      block_.reset();
      rank_ = kNone;
    } else if (is_word(peek(1), "requires") || is_word(peek(1), "irequires")) {
      const std::string_view later = take();
      const bool on_start = is_word(take(), "irequires");
      block_->add_dependency(later, take(), on_start, line_);
    } else {
      read_operation(*block_);
    }
  }

  void read_operation(Block& block) {
    const std::string_view label = peek(1) == ":" ? take() : "";
    takes(":");
    Operation operation;
    End end;
    end.line = line_;
    if (takes("calc")) {
      operation.duration =
          time_in_units("the time", take(), options_.time_unit.value_or(kNanosecond));
      operation.unit = 0;
      reading_.has_times |= operation.duration > 0;
    } else if (takes("send")) {
      operation.kind = Kind::Send;
      end.bytes = take_size();
      expect("to", "send 8b to 1");
      end.peer = take_rank(0);
    } else {
      expect("recv", "send, recv, calc, A requires B, A irequires B or }");
      operation.kind = Kind::Receive;
      end.bytes = take_size();
      expect("from", "recv 8b from 0");
      end.peer = take_rank(kAny);
    }
    read_options(operation, end);
    block.add(label, operation, end);
  }

  Bytes take_size() {
    std::string_view size = take();
    if (!takes("b") && size.size() > 1 && is_word(size.substr(size.size() - 1), "b"))
      size.remove_suffix(1);
    return whole_number("the size in bytes", size, 0, kMaxCallBytes);
  }

  void read_options(Operation& operation, End& end) {
    constexpr int kLastUnit = 255;
    while (!peek().empty() && peek() != "}") {
      if (operation.communicates() && takes("tag")) {
        constexpr std::int64_t kAllOnes = std::numeric_limits<std::uint32_t>::max();
        end.tag = whole_number("the tag", take(), kAny, kAllOnes);
        // LogGOPSim keeps tags in 32 bits, where these two are the same.
        if (end.tag == kAllOnes) end.tag = kAny;
        if (end.tag == kAny && operation.kind == Kind::Send)
          throw InputError("a send has the wildcard tag; give it a tag from 0");
      } else if (takes("cpu")) {
        const auto cpu = static_cast<int>(whole_number("the cpu", take(), 0, kLastUnit));
        if (!operation.communicates()) operation.unit = cpu;
      } else {
        expect("nic", "tag, cpu or nic, or end the line");
        const auto most = std::min<std::int64_t>(
            kLastUnit, kMaxRanks / static_cast<std::int64_t>(ranks_.size()) - 1);
        end.nic = static_cast<int>(whole_number("the nic", take(), 0, most));
        if (operation.communicates()) nics_ = std::max(nics_, end.nic + 1);
      }
    }
  }

  Words words_;
  std::size_t next_ = 0;
  std::int64_t line_ = 0;
  std::vector<Schedule> ranks_;
  std::vector<bool> has_block_;
  int rank_ = kNone;  ///< Whose block is being read.
  int nics_ = 1;
  std::optional<Block> block_;
};

}  // namespace

TraceFormat format() {
  return {"goal", recognizes, new_reader<Reader>, TraceFormat::kTimeUnit, true};
}

}  // namespace inflight::goal
