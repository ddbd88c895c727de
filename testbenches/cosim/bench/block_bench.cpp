// The pin-level bench that serves every block.

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/cosim/bench/bench.h"
#include "testbenches/cosim/bench/stimulus.h"
#include "testbenches/cosim/rtl_block.h"
#include "testbenches/verify/pin_module.h"

namespace inflight {
namespace {

enum class Handshake : std::uint8_t {
  Streaming,     ///< A request in every cycle, and each result taken at once.
  BackPressure,  ///< Gaps and stalls, of a density that keeps changing.
  Reset,         ///< The same, and each episode is first cut short by resets.
};

class BlockBench final : public sc_core::sc_module, public Bench {
 public:
  BlockBench(const sc_core::sc_module_name& name, const BenchSetup& setup, const Stimulus& stimulus,
             Handshake handshake)
      : sc_module(name),
        contract_(setup.entry.contract()),
        compare_mode_(setup.entry.compare_mode),
        tally_(setup.tally),
        handshake_(handshake),
        random_(setup.seed, fmt::format("{} {}", stimulus.name, static_cast<int>(handshake))),
        pins_(setup.instance) {
    require_contract(contract_, setup.instance.pins(), setup.entry.describe());
    sc_core::sc_spawn([this, stimulus] { run(stimulus); }, "run");
  }

  TestOutcome outcome() override { return outcome_; }

 private:
  static constexpr int kResetsInFlight = 3;
  static constexpr int kIdleCyclesAtEnd = 8;

  void run(const Stimulus& stimulus) {
    try {
      for (const Episode& episode : stimulus.make(contract_.shape, random_)) {
        const auto count = static_cast<std::uint32_t>(episode.requests.size());
        for (int cut = 0; handshake_ == Handshake::Reset && cut < kResetsInFlight && count > 0;
             ++cut) {
          play(episode, 1 + random_.below(cut == 0 ? count : std::min(count, 32U)), false);
        }
        play(episode, count, true);
      }
      if (outcome_.transactions == 0) outcome_.failure = "the stimulus is empty";
    } catch (const RtlMismatch& mismatch) {
      outcome_.failure = fmt::format("at cycle {}: {}", mismatch.cycle, mismatch.what());
    } catch (const std::exception& error) {
      outcome_.failure = fmt::format("the bench failed at cycle {}: {}", cycle(), error.what());
    }
    outcome_.cycles = cycle();
  }

  static std::int64_t cycle() {
    static const sc_core::sc_time period(PinHarness::kPeriodNs, sc_core::SC_NS);
    return static_cast<std::int64_t>(sc_core::sc_time_stamp().value() / period.value());
  }

  /// Resets the block, and goes on until it has taken `count` requests, or with `drains` is idle
  /// again.
  void play(const Episode& episode, std::size_t count, bool drains) {
    pins_.write(contract_.statics, episode.statics);
    pins_.write("in_valid_i", 0);
    pins_.reset();
    scoreboard_.emplace(contract_, episode.statics, compare_mode_, tally_);
    offer_.reset();
    shown_.reset();
    last_result_ = -1;
    next_ = 0;
    try {
      await_idle();
      while (next_ < count || offer_) run_cycle(next_ < count ? &episode.requests[next_] : nullptr);
      for (int idle = 0; drains && idle < kIdleCyclesAtEnd;)
        idle = run_cycle(nullptr) ? idle + 1 : 0;
    } catch (const RtlStop& stop) {
      scoreboard_->fail(cycle(), stop.what(), nullptr, offer_ ? &*offer_ : nullptr);
    }
  }

  void await_idle() {
    for (int waited = 0; pins_.read("idle_o") == 0; ++waited) {
      if (waited == kMaxStartCycles)
        scoreboard_->fail(cycle(), "it does not become idle after a reset");
      pins_.settle();
      pins_.rise();
    }
  }

  /// Returns whether the block was idle.
  bool run_cycle(const Words* next) {
    const std::int64_t now = cycle();
    if (handshake_ != Handshake::Streaming && now >= phase_end_) choose_phase(now);
    if (!offer_ && next != nullptr && random_.below(100) >= gap_percent_) {
      offer_ = Transaction{*next, {}, now, 0, false, {}};
      ++next_;
    }
    const bool takes = random_.below(100) >= stall_percent_;
    pins_.write("in_valid_i", offer_ ? 1 : 0);
    pins_.write(contract_.request, offer_ ? offer_->request : noise());
    pins_.write("out_ready_i", takes ? 1 : 0);
    pins_.settle();

    const bool is_idle = pins_.read("idle_o") != 0;
    // A block of a lower rate needs its clock while it rests.
    if (compare_mode_.kind == CompareMode::Kind::Exact && compare_mode_.rate.is_full() &&
        !is_idle && !offer_ && scoreboard_->empty()) {
      scoreboard_->fail(now, "it has nothing in flight, but is not idle");
    }
    if (offer_ || !is_idle || !scoreboard_->empty()) scoreboard_->check_progress(now, is_idle);
    const bool is_ready = pins_.read("in_ready_o") != 0;
    if (offer_ && handshake_ == Handshake::Streaming)
      scoreboard_->check_rate(now, is_ready, *offer_);
    if (offer_ && is_ready) accept(now);
    watch_output(now, takes);
    pins_.rise();
    return is_idle;
  }

  void accept(std::int64_t now) {
    offer_->accepted = now;
    offer_->unloaded = handshake_ == Handshake::Streaming ||
                       (scoreboard_->empty() && offer_->offered > last_result_);
    if (scoreboard_->empty()) was_stalled_ = false;
    scoreboard_->accept(*std::exchange(offer_, {}));
  }

  void watch_output(std::int64_t now, bool takes) {
    was_stalled_ = was_stalled_ || !takes;
    if (pins_.read("out_valid_o") == 0) {
      if (shown_) scoreboard_->fail(now, "it withdrew a result that had not been taken");
      return;
    }
    const Words result = pins_.read(contract_.result);
    if (shown_ && *shown_ != result)
      scoreboard_->fail(now, "it changed a result that had not been taken", &result);
    shown_ = result;
    if (!takes) return;
    scoreboard_->compare(result, now, was_stalled_);
    shown_.reset();
    last_result_ = now;
    ++outcome_.transactions;
  }

  void choose_phase(std::int64_t now) {
    constexpr std::array<std::uint32_t, 6> kPercents{0, 0, 10, 30, 60, 95};
    gap_percent_ = pick(kPercents, random_);
    stall_percent_ = pick(kPercents, random_);
    phase_end_ = now + 1 + random_.below(64);
  }

  /// The block must ignore its data inputs while they are not valid.
  Words noise() {
    Words words(contract_.request.words);
    for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random_.next());
    return words;
  }

  Contract contract_;
  CompareMode compare_mode_;
  Tally& tally_;
  Handshake handshake_;
  RandomStream random_;
  PinHarness pins_;
  TestOutcome outcome_;
  std::optional<Scoreboard> scoreboard_;
  std::optional<Transaction> offer_;
  std::optional<Words> shown_;

  std::size_t next_ = 0;
  bool was_stalled_ = false;  ///< The output has stalled since the block was last empty.
  std::int64_t last_result_ = -1;
  std::int64_t phase_end_ = 0;
  std::uint32_t gap_percent_ = 0;
  std::uint32_t stall_percent_ = 0;
};

/// An ALU that declares only floats has no use for the corners of integers.
bool has_requests_for(const Stimulus& stimulus, const Shape& shape) {
  if (shape.operations == 0 && shape.types == 0) return true;
  RandomStream random(1, stimulus.name);
  return any_of(stimulus.make(shape, random),
                [](const Episode& episode) { return !episode.requests.empty(); });
}

}  // namespace

std::vector<BenchTest> block_tests(const CatalogueEntry& entry) {
  std::vector<BenchTest> tests;
  for (const Stimulus& stimulus : stimuli_of(entry.build->module)) {
    if (!has_requests_for(stimulus, entry.contract().shape)) continue;
    for (const auto& [name, kind] : {std::pair("streaming", Handshake::Streaming),
                                     {"back_pressure", Handshake::BackPressure},
                                     {kResetInFlight, Handshake::Reset}}) {
      tests.push_back({stimulus.name, name, [stimulus, handshake = kind](const BenchSetup& setup) {
                         return std::make_unique<BlockBench>(setup.name.c_str(), setup, stimulus,
                                                             handshake);
                       }});
    }
  }
  return tests;
}

}  // namespace inflight
