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
constexpr std::int64_t kFirstCheck = 64;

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
  // Whatever begins after its first exit is not seen as a rival, so that part must be short.
  if (sample.first_exit <= sample.last_exit / 2) return;
  if (samples_.size() == kMaxSamples) samples_.erase(samples_.begin());
  shortest_ = std::min(shortest_, sample.first_exit);
  const Sample added = samples_.emplace_back(std::make_shared<CallSample>(std::move(sample)));
  if (trusted(near(added->circumstances, added->first_exit)).empty()) {
    credit_ = std::max(credit_ - 1, 0);
  } else {
    note_hit();
  }
}

Time SampleSet::settling_time() const { return can_wait_ ? 2 * shortest_ : kNever; }

Time SampleSet::first_look() const { return shortest_ / 8; }

Time SampleSet::patience(int member) const {
  Time longest = 0;
  for (const Sample& sample : samples_) {
    const Time lead = sample->circumstances.leads[member];
    if (lead >= settling_time()) return kNever;
    longest =
        std::max<Time>(longest, lead + std::llround(kReach * static_cast<double>(sample->last_exit)));
  }
  return longest;
}

double SampleSet::distance(const Circumstances& circumstances, const CallSample& sample,
                            Time elapsed) const {
  const Time settled = settling_time();
  const Circumstances& own = sample.circumstances;
  Time most = difference(circumstances.rivals, own.rivals, -shortest_,
                         std::min(elapsed, sample.first_exit));
  for (std::size_t member = 0; member < own.leads.size(); ++member) {
    most = std::max(most, std::abs(std::min(circumstances.leads[member], settled) -
                                   std::min(own.leads[member], settled)));
  }
  return static_cast<double>(most) / static_cast<double>(sample.last_exit);
}

std::vector<SampleSet::Near> SampleSet::near(const Circumstances& circumstances,
                                               Time elapsed) const {
  std::vector<Near> found;
  for (const Sample& sample : samples_) {
    // A sample that would have begun to end by now has been ruled out before.
    if (elapsed >
        sample->first_exit + std::llround(kReach * static_cast<double>(sample->last_exit)))
      continue;
    if (const double apart = distance(circumstances, *sample, elapsed); apart <= kReach)
      found.push_back({&sample, apart});
  }
  return found;
}

std::vector<SampleSet::Near> SampleSet::trusted(std::vector<Near> samples) const {
  const auto agree = [](const std::vector<Near>& some) {
    const auto count = static_cast<double>(some.size());
    if (some.size() < 2) return !some.empty() && (*some[0].sample)->was_steady;
    for (const auto time : {&CallSample::mean_exit, &CallSample::last_exit}) {
      double mean = 0;
      double squares = 0;
      for (const Near& each : some) mean += static_cast<double>(**each.sample.*time) / count;
      for (const Near& each : some)
        squares += std::pow(static_cast<double>(**each.sample.*time) - mean, 2);
      // A few samples may agree by luck.
      const double caution = 1 + 2 / (count - 1);
      if (caution * std::sqrt(squares / (count - 1) / count) > kPrecision * mean) return false;
    }
    return true;
  };
  std::vector<Near> same = samples;
  erase_if(same, [](const Near& each) { return each.distance > kSame; });
  if (agree(same)) return same;
  if (samples.size() < kMinScattered || !agree(samples)) return {};
  // They agree though their circumstances differ. That tells only of calls that lie among them.
  const Near& nearest = *max_by(samples, [](const Near& each) { return -each.distance; });
  const CallSample& middle = **nearest.sample;
  const bool lies_among = any_of(samples, [&](const Near& each) {
    return distance(middle.circumstances, **each.sample, middle.first_exit) >= nearest.distance;
  });
  return lies_among ? samples : std::vector<Near>();
}

SampleSet::Answer SampleSet::look_up(const Circumstances& circumstances, Time elapsed) {
  std::vector<Near> samples = near(circumstances, elapsed);
  if (samples.empty()) return {};
  // The model's state may have drifted, so now and then a call is simulated again.
  if (repeats_ >= std::max(next_check_, kFirstCheck)) {
    next_check_ = 4 * repeats_;
    return {};
  }
  Time soonest = kNever;
  for (const Near& each : samples) soonest = std::min(soonest, (*each.sample)->first_exit);
  if (soonest > elapsed) return {nullptr, std::min(soonest, 4 * elapsed + 1)};
  samples = trusted(std::move(samples));
  if (samples.empty()) return {};
  note_hit();
  return {*samples[static_cast<std::size_t>(repeats_++) % samples.size()].sample};
}

void SampleSet::note_hit() {
  ++hits_;
  credit_ = std::min(credit_ + 1, kMaxCredit);
}

void SampleSet::note_miss() { credit_ = std::max(credit_ - 1, 0); }

}  // namespace inflight
