#include "models/nccl/strand.h"

#include <cmath>

#include "models/nccl/worker_run.h"

namespace inflight {

bool Strand::join(WorkerRun& worker, const Rhythm& rhythm, std::int64_t rounds, bool receives) {
  if (rounds != rounds_ || rhythm.lap != rhythm_.lap || rhythm.turn != rhythm_.turn) return false;
  workers_.push_back(&worker);
  receivers_ += receives ? 1 : 0;
  return true;
}

void Strand::forget_passes(Time now) {
  passes_.clear();
  watched_since_ = now;
}

std::int64_t Strand::end_round(std::int64_t round, bool receives, Time now) {
  last_moved_ = now;
  is_ending_ = is_ending_ || round + 1 == rounds_;
  const bool is_beyond_cut = next_pass_ < cut_.end && round >= cut_.end;
  const auto place =
      static_cast<std::uint32_t>(round - next_pass_ - (is_beyond_cut ? cut_.end - cut_.begin : 0));
  if (place == tallies_.size()) tallies_.push({});
  Tally& tally = tallies_[place];
  if (receives) tally.receivers_time += static_cast<double>(now);
  const std::int64_t next = round + 1 == cut_.begin ? cut_.end : round + 1;
  if (++tally.workers < workers_.size() || !is_whole_) return next;

  const Time mean = receivers_ > 0 ? std::llround(tally.receivers_time / receivers_) : now;
  tallies_.pop();
  next_pass_ = next;
  const bool counts = mean >= watched_since_;
  if (counts) passes_.push_back({round, now + time_left_out_, mean + time_left_out_});
  if (next != round + 1) time_left_out_ += cut_duration_;
  if (counts) watcher_.on_pass(*this);
  return next;
}

Strand::Span Strand::spare_rounds() const {
  if (!is_whole_ || is_ending_ || next_pass_ < cut_.end) return {};
  // The leading worker is in the round after the last tally.
  const std::int64_t begin = next_pass_ + tallies_.size() + 1;
  std::int64_t count = rounds_ - 1 - begin;
  for (WorkerRun* worker : workers_) count = std::min(count, worker->spare_rounds());
  return {begin, begin + std::max<std::int64_t>(count, 0)};
}

Bytes Strand::network_bytes(Span rounds) const {
  Bytes bytes = 0;
  for (WorkerRun* worker : workers_) bytes += worker->network_bytes(rounds.begin, rounds.end);
  return bytes;
}

void Strand::cut(Span rounds, Time duration) {
  cut_ = rounds;
  cut_duration_ = duration;
  for (WorkerRun* worker : workers_) worker->leave_out(rounds.begin, rounds.end);
}

}  // namespace inflight
