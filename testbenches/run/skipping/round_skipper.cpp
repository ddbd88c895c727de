#include "testbenches/run/skipping/round_skipper.h"

#include <cmath>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "testbenches/run/skipping/pace.h"

namespace inflight {
namespace {

using Pass = Strand::Pass;

/// The fewest intervals that show a pace, and that confirm one that another phase has shown.
constexpr std::size_t kMinIntervals = 6;
constexpr std::size_t kMinConfirming = 2;
constexpr std::size_t kMinLaps = 3;
/// A round of so many steps counts as a lap.
constexpr int kLongRound = 12;
/// Nor is it worth reading the statistics for fewer rounds.
constexpr std::int64_t kMinRoundsLeftOut = 3;
constexpr double kSamePace = 0.002;
/// How far the traffic that was watched may differ from what its pace leads to.
constexpr double kSameFlow = 0.02;
/// A skip is at most so many times as long as what has been simulated since the last change.
constexpr Time kMaxReach = 32;
/// So many segments show the pace of the rest, where all nodes lie alike.
constexpr int kMinSegments = 3;
/// Of a strand's whole time, how much its cut may be longer or shorter than the skip.
constexpr double kMaxMismatch = 0.005;

/// The passes from `first` on that come one after another, up to the last, within its phase.
std::vector<Pass> latest_run(const Strand& strand, std::size_t first) {
  const std::vector<Pass>& passes = strand.passes();
  const Rhythm& rhythm = strand.rhythm();
  const std::int64_t round = passes.back().round;
  const std::int64_t earliest =
      rhythm.lap == 1 ? 0 : round - round % rhythm.lap + rhythm.phase_of(round).begin;
  std::size_t begin = passes.size() - 1;
  while (begin > first && passes[begin - 1].round + 1 == passes[begin].round &&
         passes[begin - 1].round >= earliest)
    --begin;
  return {passes.begin() + static_cast<std::ptrdiff_t>(begin), passes.end()};
}

/// The rounds of one node's segment, without those that it shares with another.
Strand::Span segment_of(const Strand& strand, std::int64_t round) {
  const std::int64_t segments = strand.rhythm().segments;
  const std::int64_t segment = round * segments / strand.rounds();
  return {divide_up(segment * strand.rounds(), segments),
          (segment + 1) * strand.rounds() / segments};
}

/// Passes from `first` on that are a lap apart, one after another, and end as late as any do.
std::vector<Pass> latest_laps(const Strand& strand, std::size_t first) {
  const std::vector<Pass>& passes = strand.passes();
  const auto begin = passes.begin() + static_cast<std::ptrdiff_t>(first);
  const int lap = strand.rhythm().lap;
  std::vector<Pass> laps;
  for (auto last = passes.end();
       last != begin && laps.size() < 2 && passes.back().round - last[-1].round < lap; --last) {
    laps = {last[-1]};
    for (;;) {
      const std::int64_t round = laps.back().round - lap;
      const auto found = std::partition_point(
          begin, last, [round](const Pass& pass) { return pass.round < round; });
      if (found->round != round) break;
      laps.push_back(*found);
    }
  }
  std::reverse(laps.begin(), laps.end());
  return laps;
}

}  // namespace

RoundSkipper::RoundSkipper(Fabric& fabric, const Places& places, Ledger& ledger, Time time_limit,
                           std::function<bool()> is_disturbed, std::function<void()> after_skip)
    : fabric_(fabric),
      scheduler_(fabric.runtime().calendar),
      clock_(fabric.job_clock()),
      places_(places),
      ledger_(ledger),
      time_limit_(time_limit),
      is_disturbed_(std::move(is_disturbed)),
      after_skip_(std::move(after_skip)) {}

void RoundSkipper::add(PacedCall& call) {
  calls_.push_back(&call);
  on_change();
}

void RoundSkipper::remove(PacedCall& call) {
  calls_.erase(std::find(calls_.begin(), calls_.end(), &call));
  on_change();
}

void RoundSkipper::on_change() {
  changed_at_ = scheduler_.now();
  if (watched_.empty()) return;
  watched_.clear();
  index_of_.clear();
  scheduler_.cancel(check_);
}

void RoundSkipper::on_pass(Strand& strand) {
  if (watched_.empty()) {
    strand.forget_passes(changed_at_);
    if (passes_to_ignore_ > 0) {
      --passes_to_ignore_;
    } else if (!begin_watching()) {
      // To look at every call on every pass would take quadratic time.
      passes_to_ignore_ = calls_.size() / 4 + std::exchange(watched_, {}).size() / 4;
    }
    return;
  }
  const auto found = index_of_.find(&strand);
  if (found == index_of_.end()) return on_change();
  if (strand.passes().size() == watched_[found->second].passes_wanted && --behind_ == 0)
    scheduler_.schedule(check_, scheduler_.now());
}

bool RoundSkipper::begin_watching() {
  if (fabric_.is_rerouting()) return false;
  for (PacedCall* call : calls_) {
    const auto strands = call->communicator.strands(call->planned.call, kNever);
    if (!strands) return false;
    for (Strand* strand : *strands) watched_.push_back({strand, call});
  }
  for (const Watched& each : watched_) {
    index_of_.emplace(each.strand, index_of_.size());
    each.strand->forget_passes(changed_at_);
  }
  faults_ = fabric_.faults_done();
  counted_.clear();
  start_afresh();
  wait_for_passes(1);
  return !watched_.empty();
}

void RoundSkipper::start_afresh() {
  marks_.clear();
  has_cut_laps_ = false;
}

void RoundSkipper::wait_for_passes(std::size_t at_least) {
  for (Watched& each : watched_) each.passes_wanted = each.strand->passes().size() + at_least;
  behind_ = watched_.size();
}

void RoundSkipper::add_mark() {
  if (counted_.empty()) {
    for (const PacedCall* call : calls_) append(counted_, call->footprint->counted);
    counted_.push_back(places_.of_fabric());
    sort_unique(counted_);
  }
  if (marks_.size() == 3) marks_.pop_front();
  marks_.push_back(
      {clock_.in_fabric(),
       transformed(watched_, [](const Watched& each) { return each.strand->passes().size(); }),
       ledger_.bytes_fetched(counted_), ledger_.read(counted_)});
}

void RoundSkipper::check() {
  if (fabric_.faults_done() != faults_) return on_change();
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  std::size_t slowest = 0;
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    const Strand& strand = *watched_[index].strand;
    // Then no more checks come until something changes.
    if (strand.is_ending() || strand.rounds() - strand.passes().back().round <
                                  (marks_.empty() ? 3 : 1) * kMinRoundsLeftOut)
      return;
    if (strand.passes().size() < fewest) fewest = watched_[slowest = index].strand->passes().size();
  }
  for (const Mark& mark : marks_) {
    const bool has_cut = skip_from(mark);
    // A call may have started meanwhile.
    if (watched_.empty()) return;
    if (!has_cut) continue;
    // A ring's lap is timed across its cuts. Any other pace must show itself again.
    has_cut_laps_ =
        any_of(watched_, [](const Watched& each) { return each.strand->rhythm().lap > 1; });
    if (!has_cut_laps_) {
      start_afresh();
      for (const Watched& each : watched_) each.strand->forget_passes(changed_at_);
    }
    return wait_for_passes(1);
  }
  if (marks_.empty() || (!has_cut_laps_ && fewest >= 2 * marks_.back().passes[slowest] + 1))
    add_mark();
  wait_for_passes(has_cut_laps_ ? 1 : 1 + fewest / 16);
}

std::optional<RoundSkipper::Offer> RoundSkipper::offer_of(Watched& watched,
                                                          std::size_t first_pass) const {
  const Strand& strand = *watched.strand;
  const Rhythm& rhythm = strand.rhythm();
  const std::int64_t round = strand.passes().back().round;
  const Rhythm::Phase phase = rhythm.phase_of(round);

  std::vector<Pass> run = latest_run(strand, first_pass);
  std::int64_t end = rhythm.lap > 1 ? round - round % rhythm.lap + phase.end : strand.rounds();
  if (rhythm.segments > 1 &&
      (!watched.call->footprint->is_level ||
       (round - run.front().round) * rhythm.segments < kMinSegments * strand.rounds())) {
    const Strand::Span segment = segment_of(strand, round);
    erase_if(run, [&](const Pass& pass) { return pass.round < segment.begin; });
    end = segment.end;
  }
  std::optional<double> pace =
      steady_pace(run, rhythm.steps < kLongRound ? kMinIntervals : kMinLaps);
  if (!pace && rhythm.lap > 1) {
    const std::optional<double> early = steady_pace(run, kMinConfirming);
    for (const auto& [other, its_pace] : watched.known_paces) {
      if (early && std::abs(*early - its_pace) < kSamePace * its_pace) pace = its_pace;
    }
  }
  std::optional<double> lap_pace;
  if (rhythm.lap > 1) {
    // One lap is enough if its phases have each shown themselves steady.
    lap_pace = steady_pace(latest_laps(strand, first_pass),
                           has_cut_laps_ && !watched.known_paces.empty() ? 1 : kMinLaps);
  }
  if (!pace && !lap_pace) return {};

  const Strand::Span spare = strand.spare_rounds();
  if (const std::int64_t laps = (spare.end - spare.begin) / rhythm.lap; lap_pace && laps > 0)
    return Offer{spare.begin, rhythm.lap, laps, *lap_pace * rhythm.lap};
  end = std::min(end, spare.end);
  if (!pace || end - spare.begin < kMinRoundsLeftOut) return {};
  return Offer{spare.begin, 1, end - spare.begin, *pace};
}

bool RoundSkipper::skip_from(const Mark& mark) {
  std::vector<Offer> offers;
  Time most = std::min(std::min(fabric_.next_fault(), time_limit_) - 1 - clock_.in_fabric(),
                       kMaxReach * (scheduler_.now() - changed_at_));
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    const std::optional<Offer> offer = offer_of(watched_[index], mark.passes[index] - 1);
    if (!offer) return false;
    offers.push_back(*offer);
    most = std::min(most,
                    static_cast<Time>(std::ceil(offer->time * static_cast<double>(offer->units))));
  }
  const Time quiet_since = mark.at - clock_.offset();
  if (most <= 0 || any_of(calls_, [&](const PacedCall* call) {
        return !call->communicator.strands(call->planned.call, quiet_since);
      }))
    return false;

  // Traffic runs ahead of the pace until the FIFOs are full. A ring's differs from phase to phase.
  const Time begin = clock_.in_fabric();
  const double flow = flow_of(offers);
  const auto fetched = static_cast<double>(ledger_.bytes_fetched(counted_) - mark.fetched);
  const bool has_laps =
      any_of(watched_, [](const Watched& each) { return each.strand->rhythm().lap > 1; });
  if (!has_laps &&
      std::abs(flow * static_cast<double>(begin - mark.at) - fetched) > kSameFlow * fetched)
    return false;

  is_skipping_ = true;
  const Time passed = clock_.skip(most, is_disturbed_);
  is_skipping_ = false;
  const auto [skipped, bytes] = cut(offers, passed);
  // Less than a unit may be left, which the fabric then goes through itself.
  clock_.rewind(begin + skipped);
  if (skipped > 0) {
    Counts counts = ledger_.read(counted_);
    for (std::size_t index = 0; index < counts.size(); ++index) counts[index] -= mark.counts[index];
    ledger_.add_rounds(counted_,
                       scaled(counts, fetched > 0 ? static_cast<double>(bytes) / fetched : 0),
                       begin, begin + skipped);
  }
  after_skip_();
  return skipped > 0;
}

/// The bytes that the HCAs send in a unit of time, at the paces on offer.
double RoundSkipper::flow_of(const std::vector<Offer>& offers) const {
  double flow = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const auto& [first, rounds, units, time] = offers[index];
    flow +=
        static_cast<double>(watched_[index].strand->network_bytes({first, first + rounds})) / time;
  }
  return flow;
}

/// Takes nearly the same time out of every strand, and no more than `most`.
RoundSkipper::Cut RoundSkipper::cut(const std::vector<Offer>& offers, Time most) {
  const double longest = max_by(offers, std::mem_fn(&Offer::time))->time;
  const auto units_for = [](const Offer& offer, double time) {
    return std::min<std::int64_t>(std::llround(time / offer.time), offer.units);
  };
  const auto fits = [&](double time) {
    for (std::size_t index = 0; index < offers.size(); ++index) {
      const Offer& offer = offers[index];
      const std::int64_t all = watched_[index].strand->rounds() / offer.rounds;
      if (std::abs(static_cast<double>(units_for(offer, time)) - time / offer.time) >
          kMaxMismatch * static_cast<double>(all))
        return false;
    }
    return true;
  };
  double time = std::floor(static_cast<double>(most) / longest + kSamePace) * longest;
  while (time > longest / 2 && !fits(time)) time -= longest;
  if (time <= longest / 2) return {};

  // A call ends with the strand that has the most left to do.
  struct Slowest {
    double left = -1;
    Time cut = 0;
  };
  std::map<PacedCall*, Slowest> by_call;
  Bytes bytes = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const Offer& offer = offers[index];
    Watched& watched = watched_[index];
    Strand& strand = *watched.strand;
    const std::int64_t units = units_for(offer, time);
    const Time duration = std::llround(offer.time * static_cast<double>(units));
    const Pass& last = strand.passes().back();
    const double left = static_cast<double>(strand.rounds() - last.round) * offer.time /
                        static_cast<double>(offer.rounds);
    if (Slowest& slowest = by_call[watched.call]; left > slowest.left) slowest = {left, duration};
    if (offer.rounds == 1)
      watched.known_paces[strand.rhythm().phase_of(last.round).begin] = offer.time;
    if (units == 0) continue;
    const Strand::Span rounds{offer.first, offer.first + units * offer.rounds};
    bytes += strand.network_bytes(rounds);
    strand.cut(rounds, duration);
  }
  Time skipped = most;
  for (const auto& [call, slowest] : by_call) skipped = std::min(skipped, slowest.cut);
  for (PacedCall* call : calls_) {
    const auto found = by_call.find(call);
    call->offset += found == by_call.end() ? skipped : found->second.cut;
  }
  return {skipped, bytes};
}

/// A reduce-scatter or all-gather through SHARP serves one node's segment after another, and only a
/// few were measured. So its HCAs and ports each get the mean of those that are like them.
Counts RoundSkipper::scaled(const Counts& counts, double scale) const {
  std::map<int, std::vector<const PacedCall*>> users;
  const auto has_roots = [](const PacedCall* call) {
    return call->planned.call.has_segments() &&
           call->planned.algorithm->needs_trees(call->communicator.layout());
  };
  if (any_of(calls_, has_roots)) {
    for (const PacedCall* call : calls_) {
      for (const int place : call->footprint->counted) users[place].push_back(call);
    }
  }
  const Topology& topology = fabric_.topology();
  using Likeness = std::tuple<std::vector<const PacedCall*>, bool, bool, Tier, Tier, BitRate>;
  std::map<Likeness, std::vector<std::size_t>> alike;
  Counts result(counts.size());
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::vector<const PacedCall*>& calls = users[counted_[index]];
    const CableEnd end = places_.at(counted_[index]);
    const bool is_port = end.port != Places::kWhole;
    if (!any_of(calls, has_roots) || end.device == Places::kWhole ||
        (!is_port && topology.is_switch(end.device))) {
      result[index].add_scaled(counts[index], scale);
      continue;
    }
    const CableEnd cable{end.device, is_port ? end.port : 0};
    // A switch's lowest tier tells which end of a cable it is.
    Tier lowest = Tier::Core;
    for (const Topology::Port& port : topology.devices[end.device].ports)
      lowest = std::min(lowest, port.tier);
    alike[{calls, is_port, topology.is_switch(end.device), lowest, topology.port(cable).tier,
           fabric_.rate(cable)}]
        .push_back(index);
  }
  for (const auto& [likeness, indices] : alike) {
    Statistics sum;
    for (const std::size_t index : indices) sum += counts[index];
    for (const std::size_t index : indices)
      result[index].add_scaled(sum, scale / static_cast<double>(indices.size()));
  }
  return result;
}

}  // namespace inflight
