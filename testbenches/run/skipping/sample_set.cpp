#include "testbenches/run/skipping/sample_set.h"

#include <cmath>
#include <numeric>

#include "models/base/containers.h"

namespace inflight {
namespace {

using Rival = Circumstances::Rival;

// These three are shares of a call's time.
/// Circumstances that differ by less are the same.
constexpr double kSame = 0.005;
/// Samples further off say nothing of a call.
constexpr double kReach = 0.1;
/// The standard error that the samples' mean may have.
constexpr double kPrecision = 0.002;

constexpr std::size_t kMinScattered = 4;
constexpr std::size_t kMaxSamples = 128;
constexpr int kMaxCredit = 16;
/// The repeats after which a call is first simulated again, and the same if it kept a steady pace.
constexpr std::int64_t kFirstCheck = 64;
constexpr std::int64_t kFirstCheckOfSteady = 256;

Time fraction_of(Time time, double share) {
  return std::llround(share * static_cast<double>(time));
}

/// The longest stretch in which one list has a rival and the other has not.
Time difference(const std::vector<Rival>& ones, const std::vector<Rival>& others, Time earliest,
                Time elapsed) {
  const auto clamped = [&](Time time) { return std::clamp(time, earliest, elapsed); };
  const auto length = [&](const Rival& rival) {
    return std::clamp<Time>(rival.end, 0, elapsed) - std::clamp<Time>(rival.begin, 0, elapsed);
  };
  Time most = 0;
  auto one = ones.begin();
  auto other = others.begin();
  while (one != ones.end() || other != others.end()) {
    if (other == others.end() || (one != ones.end() && one->key < other->key)) {
      most = std::max(most, length(*one++));
    } else if (one == ones.end() || other->key < one->key) {
      most = std::max(most, length(*other++));
    } else if (const Time apart = std::max(std::abs(clamped(one->begin) - clamped(other->begin)),
                                           std::abs(clamped(one->end) - clamped(other->end)));
               apart <= std::min(length(*one), length(*other))) {
      most = std::max(most, apart);
      ++one;
      ++other;
    } else {
      most = std::max(most, length(one->begin < other->begin ? *one++ : *other++));
    }
  }
  return most;
}

}  // namespace

bool SampleSet::wants_samples() const {
  constexpr std::int64_t kTrials = 48;
  return taken_ < kTrials + 4 * hits_;
}

void SampleSet::add(CallSample sample) {
  ++taken_;
  const auto [first, last] = std::minmax_element(sample.exits.begin(), sample.exits.end());
  sample.first_exit = *first;
  sample.last_exit = *last;
  sample.mean_exit = std::accumulate(sample.exits.begin(), sample.exits.end(), Time{0}) /
                     static_cast<Time>(sample.exits.size());
  // What begins after a collective's first exit is not seen as a rival, so that part must be short.
  if (sample.first_exit <= sample.last_exit / (is_message_ ? 8 : 2)) return;
  if (samples_.size() == kMaxSamples) samples_.erase(samples_.begin());
  earliest_exit_ = std::min(earliest_exit_, sample.first_exit);
  shortest_ = std::min(shortest_, sample.last_exit);
  const Sample added = samples_.emplace_back(std::make_shared<CallSample>(std::move(sample)));
  const Exit exit = is_message_ ? kLast : kFirst;
  if (trusted(near(added->circumstances, *added.*exit, exit), exit).empty()) {
    credit_ = std::max(credit_ - 1, 0);
  } else {
    note_hit();
  }
}

Time SampleSet::settling_time() const {
  return can_wait_ && !samples_.empty() ? 2 * shortest_ : kNever;
}

Time SampleSet::first_look() const { return samples_.empty() ? 0 : earliest_exit_ / 8; }

Time SampleSet::patience(int member) const {
  if (samples_.empty()) return fraction_of(first_time_, kReach);
  Time longest = 0;
  Time shortest_stay = kNever;
  for (const Sample& sample : samples_) {
    const Time lead = sample->circumstances.leads[member];
    if (lead >= settling_time()) return kNever;
    longest = std::max(longest, lead + fraction_of(sample->last_exit, kReach));
    shortest_stay = std::min(shortest_stay, lead + sample->exits[member]);
  }
  // A short message's sender does not wait for its receiver.
  return is_message_ ? std::min(longest, shortest_stay) : longest;
}

double SampleSet::distance(const Circumstances& circumstances, const CallSample& sample,
                           Time elapsed) const {
  const Time settled = settling_time();
  const Circumstances& own = sample.circumstances;
  Time most = difference(circumstances.rivals, own.rivals, -shortest_, elapsed);
  for (std::size_t member = 0; member < own.leads.size(); ++member) {
    most = std::max(most, std::abs(std::min(circumstances.leads[member], settled) -
                                   std::min(own.leads[member], settled)));
  }
  return static_cast<double>(most) / static_cast<double>(sample.last_exit);
}

std::vector<SampleSet::Near> SampleSet::near(const Circumstances& circumstances, Time elapsed,
                                             Exit exit) const {
  std::vector<Near> found;
  for (const Sample& sample : samples_) {
    if (sample->was_stalled && sample->circumstances.previous != circumstances.previous) continue;
    // A sample that would have begun to end by now has been ruled out before.
    if (elapsed > *sample.*exit + fraction_of(sample->last_exit, kReach)) continue;
    const double apart = distance(circumstances, *sample, std::min(elapsed, *sample.*exit));
    if (apart <= kReach) found.push_back({&sample, apart});
  }
  return found;
}

bool SampleSet::agree(const std::vector<Near>& samples, Exit exit) const {
  if (samples.size() < 2) return !samples.empty() && (*samples[0].sample)->was_steady;
  const auto count = static_cast<double>(samples.size());
  const auto mean_of = [&](Exit time) {
    double sum = 0;
    for (const Near& each : samples) sum += static_cast<double>(**each.sample.*time);
    return sum / count;
  };
  const auto is_precise = [&](Exit time) {
    const double mean = mean_of(time);
    double squares = 0;
    for (const Near& each : samples)
      squares += std::pow(static_cast<double>(**each.sample.*time) - mean, 2);
    // A few samples may agree by luck.
    const double caution = 1 + 2 / (count - 1);
    return caution * std::sqrt(squares / (count - 1) / count) <= kPrecision * mean_of(kLast);
  };
  return is_message_ ? is_precise(exit) : is_precise(&CallSample::mean_exit) && is_precise(kLast);
}

std::vector<SampleSet::Near> SampleSet::trusted(const std::vector<Near>& samples, Exit exit) const {
  for (const double radius : {kSame, 2 * kSame, 4 * kSame, 8 * kSame, kReach}) {
    std::vector<Near> within = samples;
    erase_if(within, [&](const Near& each) { return each.distance > radius; });
    if (!agree(within, exit)) continue;
    if (radius == kSame || (within.size() >= kMinScattered && lies_among(within, exit)))
      return within;
  }
  return {};
}

/// Samples that agree though their circumstances differ tell only of calls that lie among them.
bool SampleSet::lies_among(const std::vector<Near>& samples, Exit exit) const {
  const Near& nearest = *max_by(samples, [](const Near& each) { return -each.distance; });
  const CallSample& middle = **nearest.sample;
  return any_of(samples, [&](const Near& each) {
    const CallSample& other = **each.sample;
    return distance(middle.circumstances, other, std::min(middle.*exit, other.*exit)) >=
           nearest.distance;
  });
}

SampleSet::Answer SampleSet::look_up(const Circumstances& circumstances, Time elapsed, Exit exit) {
  std::vector<Near> samples = near(circumstances, elapsed, exit);
  if (samples.empty()) return {};
  // The model's state may have drifted, so now and then a call is simulated again.
  if (repeats_ >=
      std::max(next_check_, samples_.back()->was_steady ? kFirstCheckOfSteady : kFirstCheck)) {
    next_check_ = 4 * repeats_;
    return {};
  }
  Time soonest = kNever;
  for (const Near& each : samples) soonest = std::min(soonest, **each.sample.*exit);
  if (soonest > elapsed) return {nullptr, std::min(soonest, 4 * elapsed + 1)};
  samples = trusted(samples, exit);
  if (samples.empty()) return {};
  const Sample& sample = *samples[static_cast<std::size_t>(repeats_) % samples.size()].sample;
  if (exit == kLast || !is_message_) {
    note_hit();
    ++repeats_;
  }
  return {sample};
}

void SampleSet::note_hit() {
  ++hits_;
  credit_ = std::min(credit_ + 1, kMaxCredit);
}

void SampleSet::note_miss() { credit_ = std::max(credit_ - 1, 0); }

}  // namespace inflight
