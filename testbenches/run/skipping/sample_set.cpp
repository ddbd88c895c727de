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

/// By then one member of a pair has done all that it can without the other.
constexpr Time kPairSettles = kMillisecond;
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

template <class Near>
const Near& nearest_of(const std::vector<Near>& samples) {
  return *max_by(samples, [](const Near& each) { return -each.distance; });
}

}  // namespace

bool SampleSet::wants_samples() const {
  constexpr std::int64_t kTrials = 48;
  return taken_ < kTrials + 4 * hits_;
}

void SampleSet::add(CallSample sample, Time allowance) {
  ++taken_;
  const auto [first, last] = std::minmax_element(sample.exits.begin(), sample.exits.end());
  sample.first_exit = *first;
  sample.last_exit = *last;
  sample.mean_exit = std::accumulate(sample.exits.begin(), sample.exits.end(), Time{0}) /
                     static_cast<Time>(sample.exits.size());
  // What begins after a collective's first exit is not seen as a rival, so that part must be short.
  if (sample.first_exit <= sample.last_exit / (sort_.is_message ? 8 : 2)) return;
  if (samples_.size() == kMaxSamples) samples_.erase(samples_.begin());
  earliest_exit_ = std::min(earliest_exit_, sample.first_exit);
  shortest_ = std::min(shortest_, sample.last_exit);
  const Sample added = samples_.emplace_back(std::make_shared<CallSample>(std::move(sample)));
  const Exit exit = sort_.is_message ? kLast : kFirst;
  const std::vector<Near> samples = near(added->circumstances, *added.*exit, exit);
  last_agreed_ = !trusted(samples, exit).empty() || doubt_of(samples, exit) <= allowance;
  last_agreed_ ? note_hit() : note_miss();
}

Time SampleSet::settling_time() const {
  const Time most = sort_.is_pair ? kPairSettles : kNever;
  return sort_.can_wait && !samples_.empty() ? std::min(2 * shortest_, most) : most;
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
  return sort_.is_message ? std::min(longest, shortest_stay) : longest;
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
  if (samples.size() < 2) return !samples.empty() && (*samples[0].sample)->stands_alone;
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
  return sort_.is_message ? is_precise(exit)
                          : is_precise(&CallSample::mean_exit) && is_precise(kLast);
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
  const Near& nearest = nearest_of(samples);
  const CallSample& middle = **nearest.sample;
  return any_of(samples, [&](const Near& each) {
    const CallSample& other = **each.sample;
    return distance(middle.circumstances, other, std::min(middle.*exit, other.*exit)) >=
           nearest.distance;
  });
}

/// Their whole range, and twice the difference in circumstances.
Time SampleSet::doubt_of(const std::vector<Near>& samples, Exit exit) const {
  if (samples.size() < 2) return kNever;
  const auto range_of = [&](Exit time) {
    const auto time_of = [time](const Near& each) { return **each.sample.*time; };
    const auto [least, most] = std::minmax_element(samples.begin(), samples.end(), by_key(time_of));
    return time_of(*most) - time_of(*least);
  };
  const Near& nearest = nearest_of(samples);
  return std::max(range_of(exit), sort_.is_message ? 0 : range_of(kLast)) +
         fraction_of((*nearest.sample)->last_exit, 2 * nearest.distance);
}

SampleSet::Answer SampleSet::look_up(const Question& question) {
  const Time elapsed = question.elapsed;
  const Exit exit = question.exit;
  const std::vector<Near> samples = near(question.circumstances, elapsed, exit);
  if (samples.empty()) return {};
  // The model's state may have drifted, so now and then a call is simulated again.
  if (repeats_ >=
      std::max(next_check_, samples_.back()->was_steady ? kFirstCheckOfSteady : kFirstCheck)) {
    next_check_ = 4 * repeats_;
    return {};
  }
  Time soonest = kNever;
  for (const Near& each : samples) soonest = std::min(soonest, **each.sample.*exit);
  // A miss that came long after the call could have ended would make its members leave too late.
  const Time safe = fraction_of(exit == kFirst ? earliest_exit_ : shortest_, 1 + kReach / 2);
  const Time again = std::min({soonest, 4 * elapsed + 1, elapsed < safe ? safe : kNever});
  const bool has_no_rivals = !any_of(
      samples, [](const Near& each) { return !(*each.sample)->circumstances.rivals.empty(); });
  // With one call and no rivals, waiting can tell nothing more.
  const bool is_settled = elapsed >= safe || (question.is_only && has_no_rivals);
  if (soonest > elapsed && !is_settled) return {nullptr, again};

  std::vector<Near> chosen = trusted(samples, exit);
  const Time doubt = chosen.empty() ? doubt_of(samples, exit) : 0;
  if (chosen.empty()) {
    if (doubt > question.allowance) return {};
    const double radius = 2 * nearest_of(samples).distance + kSame;
    erase_if(chosen = samples, [&](const Near& each) { return each.distance > radius; });
  }
  if (soonest > elapsed) return {nullptr, again};
  const Sample& sample = *chosen[static_cast<std::size_t>(repeats_) % chosen.size()].sample;
  if (exit == kLast || !sort_.is_message) {
    note_hit();
    ++repeats_;
  }
  return {sample, kNever, doubt};
}

void SampleSet::note_hit() {
  ++hits_;
  credit_ = std::min(credit_ + 1, kMaxCredit);
}

void SampleSet::note_miss() { credit_ = std::max(credit_ - 1, 0); }

}  // namespace inflight
