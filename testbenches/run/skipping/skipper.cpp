#include "testbenches/run/skipping/skipper.h"

#include <boost/container_hash/hash.hpp>
#include <cmath>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "testbenches/run/benchmarks.h"

namespace inflight {
namespace {

/// The sizes of calls of one kind agree in this many leading bits.
constexpr int kSizeBits = 10;

/// The start of a call can delay the end of the one before by some microseconds, since it takes the
/// proxies and the HCAs. That matters only to calls shorter than this.
constexpr Time kShortCall = kMillisecond;
/// A call of this size may be held until two like it, which have just begun, have given samples.
constexpr Bytes kFollowingBytes = 16 * kMiB;
/// If a rival comes meanwhile, the held call starts later than those two. To bound the error, the
/// live calls of its kind must be no more than this share of the run's work.
constexpr double kFollowingShare = 0.01;
/// The same bound for one receive that is held before its kind has samples.
constexpr double kReceivingShare = 1e-4;
/// About what it costs a pair if the member that waited has not sent its clear-to-send.
constexpr Time kHandshake = 2 * kMicrosecond;
/// Calls that begin within this time of each other count as beginning together.
constexpr Time kSameMoment = 20 * kMicrosecond;

/// All that says how a call runs, apart from where.
std::uint64_t key_of(const PlannedCall& planned, const Communicator& communicator) {
  const CollectiveCall& call = planned.call;
  const Tuning& tuning = planned.tuning;
  const int shift = std::max(64 - __builtin_clzll(call.bytes | 1) - kSizeBits, 0);
  std::size_t key = boost::hash_value(
      std::tuple(&communicator.gpus(), planned.algorithm, planned.is_low_latency, call.kind,
                 call.type, call.op, call.members, call.root, call.is_message,
                 ((call.bytes - 1) >> shift) * (Bytes{1} << shift), tuning.protocol,
                 tuning.channels, tuning.chunk, tuning.depth, tuning.channel_mask));
  if (call.parts != nullptr) boost::hash_combine(key, *call.parts);
  return key;
}

/// Whether no member can end before all have come, and nothing waits in the fabric meanwhile. A
/// short message can leave its sender early, but then no sample has that sender waiting.
bool can_wait(const PlannedCall& planned, const Communicator& communicator) {
  const CollectiveCall& call = planned.call;
  if (call.is_message) return true;
  return !has_root(call.kind) && call.kind != CollectiveKind::SendRecv && call.parts == nullptr &&
         !planned.algorithm->needs_trees(communicator.layout());
}

}  // namespace

Skipper::Skipper(Fabric& fabric, Time time_limit, Ledger::Listener listener)
    : fabric_(fabric),
      clock_(fabric.job_clock()),
      places_(fabric.topology()),
      ledger_(fabric, places_, std::move(listener)),
      simulated_(fabric, places_, ledger_, time_limit) {}

void Skipper::expect(const CollectivePlan& plan) {
  for (const PlannedCall& planned : plan.calls) {
    ++expected_[key_of(planned, *plan.communicators[planned.communicator])];
    work_expected_ += work_of(planned.call);
  }
}

void Skipper::forget_if_changed() {
  if (faults_ == fabric_.faults_done() && was_rerouting_ == fabric_.is_rerouting()) return;
  faults_ = fabric_.faults_done();
  was_rerouting_ = fabric_.is_rerouting();
  forget();
}

void Skipper::forget() {
  ++era_;
  footprints_.clear();
  kinds_.clear();
  rivalry_.forget_footprints();
}

Skipper::CallPointer Skipper::make_call(const PlannedCall& planned, Communicator& communicator) {
  forget_if_changed();
  const auto call = std::make_shared<Call>(planned, communicator, clock_,
                                           [this](const CallPointer& each) { wake(each); });
  const int sort = !planned.algorithm->needs_trees(communicator.layout()) ? 0
                   : planned.is_low_latency                               ? 1
                                                                          : 2;
  std::shared_ptr<const Footprint>& footprint = footprints_[{&communicator, sort}];
  if (!footprint) {
    footprint =
        std::make_shared<Footprint>(footprint_of(planned, communicator, places_, shares_switches_));
  }
  call->footprint = footprint;
  call->era = era_;
  call->number = calls_made_++;
  const std::uint64_t key = key_of(planned, communicator);
  call->kind = boost::hash_value(std::pair(key, footprint->shape));
  call->is_pair = call->members() == 2 && can_wait(planned, communicator);
  if (expected_.at(key) > 1 && call->members() > 1 && !was_rerouting_) {
    Kind& kind = kinds_[call->kind];
    if (!kind.samples)
      kind.samples = std::make_shared<SampleSet>(
          SampleSet::Sort{can_wait(planned, communicator), call->is_pair, call->is_message()});
    call->samples = kind.samples;
    if (!call->is_message()) kind.live.push_back(call.get());
  }
  if (planned.call.is_message) {
    // It queues behind a message whose sender has left, so no sample tells of it.
    if (const CallPointer earlier = std::exchange(latest_messages_[&communicator], call)) {
      catch_up(earlier);
      call->samples = nullptr;
    }
  }
  return call;
}

void Skipper::enter(const PlannedCall& planned, Communicator& communicator, int member,
                    std::function<void()> on_exit) {
  const Time now = clock_.now();
  CallPointer& known = calls_[&planned];
  if (!known) known = make_call(planned, communicator);
  const CallPointer call = known;
  call->entries[member] = now;
  call->on_exits[member] = std::move(on_exit);
  if (++call->entered == call->members()) {
    call->last_entry = now;
    budget_.join(communicator.layout(), now);
    if (const std::optional<int> hca = call->footprint->hca)
      call->previous = std::exchange(last_kinds_[*hca], call->kind);
  }
  if (call->entered == 1) hold_or_simulate(call, member);
  if (call->mode == Call::Mode::Held && call->last_entry == now) {
    call->alarm.cancel();
    call->alarm.set(now + call->samples->first_look());
  }

  const bool was_simulated = call->mode == Call::Mode::Simulated;
  const std::size_t known_rivals = call->rivals.size();
  rivalry_.enter(call, member);
  meet_rivals(call, known_rivals);
  if (const Time passed = std::exchange(call->passed, kNever); passed != kNever) {
    passings_.emplace(passed, call);
    next_passing_.set(passed);
  }
  if (was_simulated) simulated_.enter(*call->simulation, member, now);
}

void Skipper::hold_or_simulate(const CallPointer& call, int member) {
  if (budget_.is_overdrawn(skipped_.work / work_expected_)) return simulate(call);
  const bool is_promising = call->samples && call->samples->is_promising();
  const bool may_follow = can_follow(*call) && call->samples->wants_samples() &&
                          (call->is_pair || leaders_of(*call) >= 2);
  if (const Time fault = fabric_.next_fault(); fault != kNever) {
    if (fault - 1 <= clock_.now()) return simulate(call);
    before_fault_.set(fault - 1);
  }
  // A receive is often posted long before its send, and there may be samples by then.
  if (call->is_message() && member != call->planned.call.root && call->samples &&
      call->samples->wants_samples() &&
      (is_promising || work_of(call->planned.call) <= kReceivingShare * work_expected_))
    return;
  if ((!is_promising && !may_follow) || disturbs_earlier_call(*call, member)) return simulate(call);
  Time patience = call->samples->patience(member);
  if (may_follow) patience = call->is_pair ? kNever : std::max(patience, kSameMoment);
  if (patience != kNever) call->alarm.set(clock_.now() + patience);
}

bool Skipper::can_follow(const Call& call) const {
  if (!call.samples || call.is_message() || call.era != era_) return false;
  const auto live = static_cast<double>(kinds_.at(call.kind).live.size());
  return call.planned.call.bytes >= kFollowingBytes && call.rivals.empty() &&
         live * work_of(call.planned.call) <= kFollowingShare * work_expected_ &&
         can_wait(call.planned, call.communicator);
}

/// Whether the call that the member has just left needs this one's start, to end as it would.
bool Skipper::disturbs_earlier_call(const Call& call, int member) {
  if (!call.footprint->hca || call.is_message() || call.samples->shortest() > kShortCall)
    return false;
  const CallPointer earlier = last_left_[call.gpu_of(member)].lock();
  if (!earlier || earlier->simulation == nullptr || earlier->last_entry + kShortCall < clock_.now())
    return false;
  if (earlier->has_missed || !earlier->samples || !earlier->samples->last_agreed()) return true;
  // Its kind has enough samples. Otherwise no call would ever be held again.
  earlier->is_distorted = true;
  return false;
}

/// How many calls are being measured that must end as this one would, and no later.
int Skipper::leaders_of(const Call& call) const {
  const auto lead_of = [](const Call& each) {
    return std::min(each.last_entry - each.first_entry(), each.samples->settling_time());
  };
  const std::vector<Call*>& live = kinds_.at(call.kind).live;
  return static_cast<int>(std::count_if(live.begin(), live.end(), [&](const Call* other) {
    if (other->simulation == nullptr || !other->is_measured || !other->rivals.empty()) return false;
    return call.last_entry == kNever || (other->last_entry <= call.last_entry + kSameMoment &&
                                         std::abs(lead_of(*other) - lead_of(call)) <= kSameMoment);
  }));
}

void Skipper::check_passings() {
  while (!passings_.empty() && passings_.begin()->first <= clock_.now()) {
    const CallPointer call = passings_.extract(passings_.begin()).mapped();
    const std::size_t known_rivals = call->rivals.size();
    Rivalry::check_passing(call);
    meet_rivals(call, known_rivals);
  }
  if (!passings_.empty()) next_passing_.set(passings_.begin()->first);
}

void Skipper::meet_rivals(const CallPointer& call, std::size_t first) {
  for (std::size_t index = first; index < call->rivals.size(); ++index)
    meet(call, CallPointer(call->rivals[index]));
}

/// A simulated call needs its rivals' packets.
void Skipper::meet(const CallPointer& call, const CallPointer& rival) {
  if (call->mode != rival->mode) catch_up(call->mode == Call::Mode::Held ? call : rival);
  const Time lead = rival->simulation != nullptr ? simulated_.lead(*rival->simulation) : 0;
  if (lead <= kMicrosecond) return;
  rival->is_distorted = true;
  if (!std::exchange(call->is_distorted, true))
    budget_.owe(std::min(lead, call->samples ? call->samples->shortest() : kNever));
}

void Skipper::wake(const CallPointer& call) {
  if (call->mode == Call::Mode::Held && call->exits_due.empty()) decide(call);
  while (!call->exits_due.empty() && call->exits_due.begin()->first <= clock_.now()) {
    exit(call, call->exits_due.extract(call->exits_due.begin()).mapped());
    if (call->mode == Call::Mode::Held) decide(call);
  }
  if (!call->exits_due.empty()) call->alarm.set(call->exits_due.begin()->first);
}

/// Repeats a held call, simulates it after all, or holds it for longer.
void Skipper::decide(const CallPointer& call) {
  forget_if_changed();
  const Time now = clock_.now();
  const GroupLayout& group = call->communicator.layout();
  const bool is_known = call->last_entry != kNever && call->era == era_;
  SampleSet::Answer answer;
  if (is_known) {
    answer = call->samples->look_up(
        {rivalry_.circumstances_of(*call, call->entries), now - call->last_entry,
         call->released ? SampleSet::kLast : SampleSet::kFirst, budget_.allowance(group, now),
         kinds_.at(call->kind).live.size() == 1});
  }
  if (answer.again != kNever) return call->alarm.set(call->last_entry + answer.again);
  if (answer.sample && call->last_entry + answer.sample->last_exit < fabric_.next_fault()) {
    budget_.spend(group, answer.doubt);
    if (call->is_message() && !call->released) return release_first_end(*call, *answer.sample);
    return repeat(*call, std::move(answer.sample));
  }
  call->follows = is_known && can_follow(*call) && leaders_of(*call) >= (call->follows ? 1 : 2);
  // A sample will wake it. Meanwhile it looks now and then whether a rival has come.
  if (call->follows) return call->alarm.set(now + kSameMoment + (now - call->last_entry) / 4);
  call->has_missed = true;
  call->samples->note_miss();
  catch_up(call);
}

/// The other end stays held, since a rival may still come.
void Skipper::release_first_end(Call& call, const CallSample& sample) {
  call.released = sample.exits[0] == sample.first_exit ? 0 : 1;
  call.exits_due.emplace(call.last_entry + sample.first_exit, *call.released);
}

void Skipper::repeat(Call& call, SampleSet::Sample sample) {
  call.mode = Call::Mode::Repeated;
  for (int member = 0; member < call.members(); ++member) {
    if (member != call.released)
      call.exits_due.emplace(call.last_entry + sample->exits[member], member);
  }
  call.communicator.count(sample->uses);
  ledger_.add_repeat(sample->counts, call.footprint, call.last_entry,
                     call.last_entry + sample->last_exit);
  skipped_.work += work_of(call.planned.call);
  skipped_.work_skipped += work_of(call.planned.call);
  call.sample = std::move(sample);
}

/// Simulates a held call from its beginning. Its rivals must then be simulated too: those that are
/// held, with their rivals in turn, and for its sake alone those that have been repeated.
void Skipper::catch_up(const CallPointer& call) {
  if (call->mode != Call::Mode::Held) return;
  std::vector<CallPointer> calls{call};
  call->is_visited = true;
  bool meets_running_call = false;
  for (std::size_t next = 0; next < calls.size(); ++next) {
    if (calls[next]->mode != Call::Mode::Held) continue;
    for (const CallPointer& rival : calls[next]->rivals) {
      if (rival->is_visited) continue;
      if (rival->mode == Call::Mode::Held ||
          (rival->sample && !simulated_.has_calls_of(rival->communicator))) {
        calls.push_back(rival);
        rival->is_visited = true;
      } else if (rival->simulation != nullptr && rival->last_entry < clock_.in_fabric()) {
        meets_running_call = true;
      }
    }
  }
  stable_sort_by(calls, std::mem_fn(&Call::first_entry));

  std::multimap<Time, std::pair<Call*, int>> entries;
  for (const CallPointer& each : calls) {
    const Time last = std::min(each->last_entry, clock_.now());
    each->is_visited = false;
    if (each->mode == Call::Mode::Held && each->first_entry() < clock_.now()) ++skipped_.late_calls;
    // To go back for a member that only waited would put a running rival ahead of it.
    const Time settled = each->is_pair && meets_running_call ? 0 : each->samples->settling_time();
    if (settled == 0) budget_.owe(std::min(last - each->first_entry(), kHandshake));
    for (int member = 0; member < each->members(); ++member) {
      if (const Time entry = each->entries[member]; entry != kNever)
        entries.emplace(last - std::min(last - entry, settled), std::pair(each.get(), member));
    }
    simulate(each);
  }
  if (meets_running_call && entries.begin()->first + kMicrosecond < clock_.now()) {
    for (const CallPointer& each : calls) {
      each->is_distorted = true;
      budget_.owe(clock_.now() - entries.begin()->first);
      for (const CallPointer& rival : each->rivals) rival->is_distorted = true;
    }
  }
  clock_.rewind(entries.begin()->first);
  for (const auto& [at, entry] : entries)
    simulated_.enter(*entry.first->simulation, entry.second, at);
}

/// Just before a fault. A call that was caught up after it would have the fault from its start.
void Skipper::catch_up_all() {
  std::vector<CallPointer> held;
  for (const auto& [planned, call] : calls_) {
    if (call->mode == Call::Mode::Held) held.push_back(call);
  }
  sort_by(held, [](const CallPointer& call) { return call->number; });
  for (const CallPointer& call : held) catch_up(call);
}

void Skipper::simulate(const CallPointer& call) {
  const PacedCall paced{call->planned, call->communicator, call->footprint};
  if (call->mode == Call::Mode::Repeated) {
    // Its exits stand, but its packets are now counted by the fabric itself.
    ledger_.remove_repeat(std::exchange(call->sample, nullptr)->counts, call->footprint);
    const auto on_end = [this, call](const CallOutcome& outcome) {
      skipped_.work_skipped -= work_of(call->planned.call) * (1 - outcome.data.share_left_out);
      call->simulation = nullptr;
    };
    call->simulation = &simulated_.open(paced, false, {[](int, Time) {}, on_end});
    return;
  }
  call->mode = Call::Mode::Simulated;
  if (call->exits_due.empty()) call->alarm.cancel();
  call->is_measured = call->samples && call->samples->wants_samples();
  call->simulation =
      &simulated_.open(paced, call->is_measured,
                       {[this, call](int member, Time at) { exit_at(call, member, at); },
                        [this, call](CallOutcome& outcome) { on_simulated(*call, outcome); }});
}

void Skipper::on_simulated(Call& call, CallOutcome& outcome) {
  call.simulation = nullptr;
  call.communicator.count(outcome.data.uses);
  skipped_.work += work_of(call.planned.call);
  skipped_.work_skipped += work_of(call.planned.call) * outcome.data.share_left_out;
  forget_if_changed();
  if (!call.is_measured || call.era != era_) return;
  for (Call* other : kinds_.at(call.kind).live) {
    if (other->follows && other->mode == Call::Mode::Held) other->alarm.set(clock_.now());
  }
  if (!call.is_distorted) take_sample(call, outcome);
}

void Skipper::take_sample(Call& call, CallOutcome& outcome) {
  const Time last = *std::max_element(outcome.entries.begin(), outcome.entries.end());
  const auto counted = [&](const Metric& metric) {
    return any_of(outcome.counts, [&](const Statistics& node) { return node.real(metric) != 0; });
  };
  const bool has_lost = any_of(outcome.counts, [](const Statistics& node) {
    return node[kCountersNode].real(metric::kRetransmitted) != 0;
  });
  if (!shares_switches_ && fabric_.config().link.is_ethernet() &&
      (has_lost || counted(metric::kPauseFramesSent))) {
    // A shared buffer has run short, so what happens at one port now matters to the others.
    shares_switches_ = true;
    return forget();
  }
  if (has_lost) return;
  constexpr double kMostRounds = 0.5;
  constexpr double kMostStalled = 0.01;
  constexpr double kCostlyWork = kGiB;
  constexpr double kFull = 0.95;
  const Time end = *std::max_element(outcome.exits.begin(), outcome.exits.end());
  const auto any_port = [&](const Metric& metric, double share) {
    return any_of(outcome.counts, [&](const Statistics& node) {
      return node.real(metric) / Ledger::kParts > share * static_cast<double>(end - last);
    });
  };
  // Behind a full link, stalls are only back-pressure.
  const bool was_stalled =
      any_port(metric::kStalled, kMostStalled) && !any_port(metric::kBusy, kFull);
  // A starved call can settle on another pace when the fabric has been used before. So only a
  // costly one goes unconfirmed, and never the first.
  const double left_out = outcome.data.share_left_out;
  const bool was_steady = left_out > kMostRounds;
  const bool stands_alone = was_steady && call.previous != 0 &&
                            work_of(call.planned.call) * (1 - left_out) >= kCostlyWork;
  call.samples->add(
      {rivalry_.circumstances_of(call, outcome.entries),
       transformed(outcome.exits, [last](Time exit) { return exit - last; }), was_steady,
       stands_alone, was_stalled, std::move(outcome.data.uses),
       std::make_shared<CallCounts>(CallCounts{call.footprint, std::move(outcome.counts)})},
      budget_.allowance(call.communicator.layout(), clock_.now()));
}

void Skipper::exit_at(const CallPointer& call, int member, Time at) {
  if (call->is_measured && call->exited == 0 && call->last_entry != kNever)
    call->samples->expect(at - call->last_entry);
  if (member == call->released) return;
  if (at <= clock_.now() && clock_.in_fabric() == clock_.now()) return exit(call, member);
  budget_.owe(std::max<Time>(clock_.now() - at, 0) / call->members());
  at = std::max(at, clock_.now());
  call->exits_due.emplace(at, member);
  call->alarm.set(at);
}

void Skipper::exit(const CallPointer& call, int member) {
  if (++call->exited == (call->planned.call.is_message ? 2 : 1)) {
    call->end = clock_.now();
    rivalry_.leave(*call);
    if (call->samples && call->last_entry != kNever)
      call->samples->note_end(call->end - call->last_entry);
  }
  if (call->simulation != nullptr && call->footprint->hca && !call->is_message())
    last_left_[call->gpu_of(member)] = call;
  if (call->exited == call->members()) {
    budget_.earn(clock_.now() - call->last_entry);
    if (const auto kind = kinds_.find(call->kind); kind != kinds_.end())
      erase_if(kind->second.live, [&](const Call* each) { return each == call.get(); });
    call->rivals.clear();
    call->neighbours.clear();
    calls_.erase(&call->planned);
    if (const auto latest = latest_messages_.find(&call->communicator);
        latest != latest_messages_.end() && latest->second == call)
      latest_messages_.erase(latest);
  }
  std::exchange(call->on_exits[member], nullptr)();
}

double Skipper::progress(const PlannedCall& planned) const {
  const Call& call = *calls_.at(&planned);
  if (call.mode == Call::Mode::Held) return 0;
  return call.simulation != nullptr ? simulated_.progress(*call.simulation) : 1;
}

}  // namespace inflight
