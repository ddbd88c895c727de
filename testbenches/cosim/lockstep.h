#pragma once

#include "testbenches/cosim/rtl_block.h"
#include "testbenches/cosim/vectors.h"

namespace inflight {

/// Clocks one instance with its scoreboard, only while it has work, and throws RtlMismatch at its
/// first wrong result. It counts in cycles, and knows nothing of the fabric.
class Lockstep {
 public:
  /// How many clocked cycles before a mismatch its waves cover.
  static constexpr std::int64_t kCyclesOfWaves = 500;

  struct Options {
    CompareMode compare_mode;
    bool clocks_idle_cycles = false;
    std::string vectors;          ///< The file to record in, if any.
    std::string waves;            ///< The FST file to write, if any.
    std::int64_t waves_from = 0;  ///< Counted as cycles_clocked() does.
  };

  /// In cycles. models/stats/metrics.h says what each is.
  struct Use {
    std::int64_t occupied = 0;
    std::int64_t refusing = 0;
    std::int64_t overdue = 0;
  };

  /// The instance is new, and meets the contract. Both and the tally must outlive it.
  Lockstep(const Contract& contract, RtlInstance& instance, const VectorHeader& header,
           Options options, Tally& tally);

  /// `at` is not before the end of the last cycle clocked, unless it keeps the order of offers.
  void offer(Time at, Transaction transaction) {
    offered_.push_in_time_order({at, std::move(transaction)});
  }
  bool has_offers() const { return !offered_.empty(); }

  /// The next cycle that must be clocked, or kNever.
  std::int64_t next_cycle() const;
  /// Clocks that cycle. Returns the result that shows at its end, or null.
  const Words* clock();
  std::int64_t cycles_clocked() const { return cycles_clocked_; }
  const Use& use() const { return use_; }
  bool has_waves() const { return waves_draft_.has_value(); }

  /// See VectorWriter::save_draft.
  void save_draft();
  /// Completes the files.
  void finish();

 private:
  struct Offer {
    Time at;
    Transaction transaction;
  };

  bool clock_cycle(std::int64_t cycle);
  void accept(std::int64_t cycle);

  RtlInstance& instance_;
  RtlBlock rtl_;
  Scoreboard scoreboard_;
  Options options_;
  bool checks_latency_;
  bool checks_rate_;
  Tally& tally_;
  std::optional<VectorWriter> writer_;
  std::optional<FileDrafts> waves_draft_;
  RingQueue<Offer> offered_;
  Words result_;
  std::int64_t unclocked_ = 0;  ///< The cycle after the last one clocked.
  std::int64_t cycles_clocked_ = 0;
  std::int64_t last_result_ = 0;
  Use use_;
};

/// Throws InputError if the waves, which go to a draft of `target`, could not all be written.
void close_waves(RtlInstance& instance, const FileDrafts& drafts, const std::string& target);

}  // namespace inflight
