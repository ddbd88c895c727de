#include "testbenches/cosim/lockstep.h"

#include <cstdio>
#include <system_error>

namespace inflight {

Lockstep::Lockstep(const Contract& contract, RtlInstance& instance, const VectorHeader& header,
                   Options options, Tally& tally)
    : instance_(instance),
      rtl_(contract, instance, header.statics, header.period),
      scoreboard_(contract, header.statics, options.compare_mode, tally, header.latency),
      options_(std::move(options)),
      // In drive mode the RTL's timing is the point of the run, so it is reported, not refused.
      checks_latency_(header.mode == RtlMode::Shadow),
      checks_rate_(checks_latency_ || options_.compare_mode.rate.is_declared),
      tally_(tally) {
  if (!options_.vectors.empty()) writer_.emplace(options_.vectors, contract, header);
}

std::int64_t Lockstep::next_cycle() const {
  if (!rtl_.idle() && cycles_clocked_ > 0) return unclocked_;
  return offered_.empty() ? kNever : std::max(unclocked_, offered_.front().transaction.offered);
}

const Words* Lockstep::clock() {
  const std::int64_t cycle = next_cycle();
  try {
    try {
      while (options_.clocks_idle_cycles && unclocked_ < cycle) clock_cycle(unclocked_);
      const bool has_result = clock_cycle(cycle);
      scoreboard_.check_progress(unclocked_, rtl_.idle());
      return has_result ? &result_ : nullptr;
    } catch (const RtlStop& stop) {
      scoreboard_.fail(unclocked_, stop.what(), nullptr,
                       offered_.empty() ? nullptr : &offered_.front().transaction);
    }
  } catch (const RtlMismatch&) {
    ++tally_.mismatches;
    // What the RTL saw and had not taken belongs in the record too.
    if (!offered_.empty() && offered_.front().transaction.offered <= cycle) accept(cycle);
    finish();
    throw;
  }
}

bool Lockstep::clock_cycle(std::int64_t cycle) {
  if (cycles_clocked_++ == options_.waves_from && !options_.waves.empty() &&
      !FileDrafts::are_discarded() &&
      !instance_.open_waves(waves_draft_.emplace("--out").add(options_.waves))) {
    waves_draft_.reset();
  }
  unclocked_ = cycle + 1;
  ++tally_.cycles;
  const bool offers = !offered_.empty() && offered_.front().transaction.offered <= cycle;
  const bool is_overdue = scoreboard_.is_overdue(cycle);
  const bool takes = rtl_.clock(cycle, offers ? &offered_.front().transaction.request : nullptr);
  if (offers && checks_rate_) scoreboard_.check_rate(cycle, takes, offered_.front().transaction);
  if (takes) accept(cycle);
  use_.occupied += offers || is_overdue ? 1 : 0;
  use_.refusing += offers && !takes ? 1 : 0;
  use_.overdue += is_overdue ? 1 : 0;
  if (!rtl_.has_result()) return false;
  rtl_.read_result(result_);
  ++tally_.compared;
  if (const std::int64_t error = scoreboard_.compare(result_, unclocked_, false); error != 0) {
    ++tally_.cycle_errors[std::abs(error)];
  }
  last_result_ = unclocked_;
  return true;
}

void Lockstep::accept(std::int64_t cycle) {
  Transaction transaction = offered_.pop().transaction;
  transaction.accepted = cycle;
  transaction.unloaded =
      checks_latency_ && scoreboard_.empty() && transaction.offered >= last_result_;
  const Transaction& accepted = scoreboard_.accept(std::move(transaction));
  if (writer_) writer_->add(accepted);
}

void Lockstep::save_draft() {
  if (writer_) writer_->save_draft();
}

void Lockstep::finish() {
  save_draft();
  if (waves_draft_) {
    close_waves(instance_, *waves_draft_, options_.waves);
    waves_draft_->publish();
  } else if (writer_ && !options_.waves.empty() && !FileDrafts::are_discarded()) {
    // An earlier run's waves would pass for those of these vectors.
    std::remove(options_.waves.c_str());
  }
  if (writer_) writer_->flush();
}

void close_waves(RtlInstance& instance, const FileDrafts& drafts, const std::string& target) {
  try {
    instance.close_waves();
  } catch (const std::system_error& failure) {
    drafts.fail(target, failure.code().value());
  }
}

}  // namespace inflight
