#pragma once

#include <optional>
#include <string>

#include "models/base/errors.h"
#include "models/base/ring_queue.h"
#include "models/base/twin.h"
#include "testbenches/cosim/contracts/legality_checker.h"
#include "testbenches/cosim/stimulus_cover.h"

namespace inflight {

/// How a module's results are compared with the model's.
struct CompareMode {
  enum class Kind : std::uint8_t {
    Exact,   ///< The model's values, and when unloaded its latency.
    Window,  ///< The model's values, each within the window.
    Legal,   ///< The same, except that an arbiter need only be legal and fair.
  };

  Kind kind = Kind::Exact;
  /// Cycles from taking a request to showing its result.
  std::int64_t min_cycles = 0;
  std::int64_t max_cycles = kNever;

  // What inflight_rtl() declares, which --scoreboard leaves as it is.

  /// Of any `cycles` in a row in which requests wait, it takes one in at least `requests`.
  struct Rate {
    int requests = 1;
    int cycles = 1;
    bool is_declared = false;

    bool is_full() const { return requests == cycles; }
  };
  Rate rate = {};
  int tolerance = 0;  ///< Of an ALU's rounding, in ULP.
  // As in Shape.
  unsigned operations = 0;
  unsigned types = 0;
};

/// "exact", "window:2..6", "legal" or "legal:2..6". Throws InputError.
CompareMode parse_compare_mode(const std::string& text);
/// From RtlBuild::scoreboard, where declarations follow that text:
/// "exact,rate=1+16,types=fp32+bf16". `kind` replaces its first part. Throws InputError.
CompareMode declared_compare_mode(const std::string& text, const std::optional<std::string>& kind);

struct Transaction {
  Words request;
  Words expected;             ///< The model's result, unless given.
  std::int64_t offered = 0;   ///< The cycle in which it was first offered.
  std::int64_t accepted = 0;  ///< The cycle in which the RTL took it.
  bool unloaded = false;      ///< The block was empty, so the model's latency must hold.
  PacketLabel about;
};

/// The RTL differs from the model. The message gives the cause, the stimulus and both results.
struct RtlMismatch : MismatchError {
  RtlMismatch(const std::string& message, std::int64_t its_cycle, const PacketLabel& its_packet)
      : MismatchError(message), cycle(its_cycle), packet(its_packet) {}

  std::int64_t cycle;
  PacketLabel packet;
};

/// Compares one instance's results with a separate copy of the model, which is fed what the RTL
/// accepted in the order accepted. Every check throws RtlMismatch.
class Scoreboard {
 public:
  /// It counts cover points and tolerated results in `tally`, which like the contract must outlive
  /// it. `latency` is the model's, where a setting decides that.
  Scoreboard(const Contract& contract, const Words& statics, const CompareMode& compare_mode,
             Tally& tally, std::optional<int> latency = {});

  bool empty() const { return in_flight_.empty(); }
  /// Whether the model would have shown the oldest result by `cycle`.
  bool is_overdue(std::int64_t cycle) const {
    return !empty() && in_flight_.front().accepted + latency_ <= cycle;
  }

  /// The result is valid until the next call.
  const Transaction& accept(Transaction transaction);
  /// `actual` is taken in `cycle`. Its time counts unless `was_held` by back-pressure. Returns how
  /// many cycles later than the model's it came.
  std::int64_t compare(const Words& actual, std::int64_t cycle, bool was_held);
  /// Call it once in every cycle in which the block has work.
  void check_progress(std::int64_t cycle, bool is_idle);
  /// Holds the block to its rate. Call it for each cycle in which a request is offered, as long as
  /// the output has never stalled.
  void check_rate(std::int64_t cycle, bool takes, const Transaction& offer);

  /// Blames the oldest transaction in flight, or else `waiting`.
  [[noreturn]] void fail(std::int64_t cycle, const std::string& cause,
                         const Words* actual = nullptr, const Transaction* waiting = nullptr) const;

 private:
  void check_values(const Transaction& oldest, const Words& actual, std::int64_t cycle);

  const Contract& contract_;
  Words statics_;
  Tally& tally_;
  CompareMode compare_mode_;
  std::unique_ptr<GoldenModel> model_;
  std::unique_ptr<LegalityChecker> legality_;
  int latency_;
  RingQueue<Transaction> in_flight_;
  int quiet_cycles_ = 0;
  std::unique_ptr<StimulusCover> cover_;
  std::optional<std::int64_t> last_accepted_;
  std::int64_t last_offered_ = 0;
  RingQueue<std::int64_t> refusals_;  ///< The recent cycles of those, since offers last paused.
};

}  // namespace inflight
