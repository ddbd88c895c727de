#include "testbenches/run/skipping/skipper.h"
#pragma GCC diagnostic ignored "-Wconversion"  // DEBUG

#include <boost/container_hash/hash.hpp>
#include <cmath>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"

namespace inflight {
namespace {
const char* why = "";

/// Calls whose sizes differ by less than one part in 2^this are of one kind.
constexpr int kSizeBits = 10;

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

struct Skipper::Call : std::enable_shared_from_this<Call> {
  enum class Mode : std::uint8_t { Held, Repeated, Simulated };

  Call(Skipper& skipper, const PlannedCall& its_plan, Communicator& its_communicator)
      : planned(its_plan),
        communicator(its_communicator),
        entries(members(), kNever),
        on_exits(members()),
        alarm(skipper.clock_, [this, &skipper] { skipper.wake(shared_from_this()); }) {}

  int members() const { return planned.call.members; }
  int gpu_of(int member) const { return communicator.layout().gpu_of(member); }
  /// One end of a message does next to nothing without the other.
  bool is_active() const { return !planned.call.is_message || entered == members(); }
  std::optional<int> member_on(int gpu) const {
    for (int member = 0; member < members(); ++member) {
      if (gpu_of(member) == gpu) return member;
    }
    return {};
  }

  const PlannedCall& planned;
  Communicator& communicator;
  std::shared_ptr<const Footprint> footprint;
  std::uint64_t kind = 0;
  std::uint64_t previous = 0;          ///< As in Circumstances.
  std::shared_ptr<SampleSet> samples;  ///< Null if there is no other call of its kind.
  std::int64_t era = 0;
  Mode mode = Mode::Simulated;

  std::vector<Time> entries;  ///< By member.
  std::vector<std::function<void()>> on_exits;
  std::optional<int> released;  ///< The end of a message that left while the other was held.
  int entered = 0;
  int exited = 0;
  Time last_entry = kNever;
  /// When it stops contending: a message at its last exit, and a collective at its first.
  Time end = kNever;
  std::vector<CallPointer> rivals;
  /// Calls that contend for its places and share a GPU with it. They are rivals only once that GPU
  /// is in both, and otherwise follow each other.
  std::vector<CallPointer> neighbours;
  std::int64_t visit = 0;

  SimulatedCalls::Call* simulation = nullptr;
  bool is_measured = false;
  bool is_distorted = false;  ///< It did not meet its rivals at the right times.
  SampleSet::Sample sample;   ///< Of a repeated call, unless it has since been simulated.
  std::multimap<Time, int> exits_due;
  JobClock::Alarm alarm;
};

Skipper::Skipper(Fabric& fabric, Time time_limit, Ledger::Listener listener)
    : fabric_(fabric),
      clock_(fabric.job_clock()),
      places_(fabric.topology()),
      ledger_(fabric, places_, std::move(listener)),
      simulated_(fabric, places_, ledger_, time_limit) {}

void Skipper::expect(const CollectivePlan& plan) {
  for (const PlannedCall& planned : plan.calls)
    ++expected_[key_of(planned, *plan.communicators[planned.communicator])];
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
  samples_by_kind_.clear();
  overlaps_.clear();
}

Skipper::CallPointer Skipper::make_call(const PlannedCall& planned, Communicator& communicator) {
  forget_if_changed();
  const auto call = std::make_shared<Call>(*this, planned, communicator);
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
  const std::uint64_t key = key_of(planned, communicator);
  call->kind = boost::hash_value(std::pair(key, footprint->shape));
  if (expected_.at(key) > 1 && call->members() > 1 && !was_rerouting_) {
    std::shared_ptr<SampleSet>& samples = samples_by_kind_[call->kind];
    if (!samples)
      samples =
          std::make_shared<SampleSet>(can_wait(planned, communicator), planned.call.is_message);
    call->samples = samples;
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
    if (const std::optional<int> hca = call->footprint->hca)
      call->previous = std::exchange(last_kinds_[*hca], call->kind);
  }
  if (call->entered == 1) {
    call->mode = Call::Mode::Held;
    const bool is_promising = call->samples && call->samples->is_promising();
    if (!is_promising) {
      if (getenv("WHY"))
        fprintf(stderr, "direct %s %ld at %.1f\n", std::string(name_of(planned.call.kind)).c_str(),
                planned.call.bytes, now / 1e6);
      simulate(call);
    } else if (const Time patience = call->samples->patience(member); patience != kNever) {
      call->alarm.set(now + patience);
    }
  }
  if (call->mode == Call::Mode::Held && call->last_entry == now) {
    call->alarm.cancel();
    call->alarm.set(now + call->samples->first_look());
  }

  const bool was_simulated = call->mode == Call::Mode::Simulated;
  const std::size_t known_rivals = call->rivals.size();
  if (call->is_active() && call->end == kNever) find_rivals(call, member);
  for (std::size_t index = known_rivals; index < call->rivals.size(); ++index)
    meet(call, CallPointer(call->rivals[index]));
  if (was_simulated) simulated_.enter(*call->simulation, member, now);
}

/// A simulated call needs its rivals' packets.
void Skipper::meet(const CallPointer& call, const CallPointer& rival) {
  why = "meet";
  if (call->mode != rival->mode) catch_up(call->mode == Call::Mode::Held ? call : rival);
  if (rival->simulation != nullptr && simulated_.lead(*rival->simulation) > kMicrosecond)
    call->is_distorted = rival->is_distorted = true;
}

void Skipper::find_rivals(const CallPointer& call, int member) {
  const auto is_in_both = [](const Call& one, int own, const Call& other) {
    const std::optional<int> theirs = other.member_on(one.gpu_of(own));
    return theirs && one.entries[own] != kNever && other.entries[*theirs] != kNever;
  };
  if (call->entered > 1 && !call->planned.call.is_message) {
    for (std::size_t index = call->neighbours.size(); index-- > 0;) {
      const CallPointer other = call->neighbours[index];
      if (other->end == kNever && is_in_both(*call, member, *other)) link(call, other);
    }
    return;
  }
  call->visit = ++visit_;
  for (const int place : call->footprint->contended) {
    std::vector<Call*>& users = users_[place];
    for (Call* user : users) {
      if (std::exchange(user->visit, visit_) == visit_) continue;
      const Call& smaller = user->members() < call->members() ? *user : *call;
      const Call& larger = &smaller == user ? *call : *user;
      bool shares_a_gpu = false;
      bool overlaps = false;
      for (int own = 0; own < smaller.members() && !shares_a_gpu; ++own)
        shares_a_gpu = larger.member_on(smaller.gpu_of(own)).has_value();
      for (int own = 0; own < call->members() && shares_a_gpu && !overlaps; ++own)
        overlaps = call->entries[own] != kNever && is_in_both(*call, own, *user);
      if (shares_a_gpu && !overlaps) {
        call->neighbours.push_back(user->shared_from_this());
        user->neighbours.push_back(call);
      } else {
        link(call, user->shared_from_this());
      }
    }
    users.push_back(call.get());
  }
}

void Skipper::link(const CallPointer& one, const CallPointer& other) {
  one->rivals.push_back(other);
  other->rivals.push_back(one);
  erase_if(one->neighbours, [&](const CallPointer& each) { return each == other; });
  erase_if(other->neighbours, [&](const CallPointer& each) { return each == one; });
}

Circumstances Skipper::circumstances_of(const Call& call, const std::vector<Time>& entries) {
  const Time last = *std::max_element(entries.begin(), entries.end());
  Circumstances circumstances{
      transformed(entries, [last](Time entry) { return last - entry; }), {}, call.previous};
  const auto relative = [&](Time time) { return time == kNever ? kNever : time - call.last_entry; };
  for (const CallPointer& rival : call.rivals) {
    const auto [overlap, is_new] =
        overlaps_.try_emplace({call.footprint.get(), rival->footprint.get()});
    if (is_new) overlap->second = overlap_of(*call.footprint, *rival->footprint);
    circumstances.rivals.push_back({boost::hash_value(std::pair(rival->kind, overlap->second)),
                                    relative(rival->last_entry), relative(rival->end)});
  }
  sort_by(circumstances.rivals,
          [](const Circumstances::Rival& rival) { return std::pair(rival.key, rival.begin); });
  return circumstances;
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
  SampleSet::Answer answer;
  if (call->last_entry != kNever && call->era == era_) {
    answer = call->samples->look_up(circumstances_of(*call, call->entries),
                                    clock_.now() - call->last_entry,
                                    call->released ? SampleSet::kLast : SampleSet::kFirst);
  }
  if (answer.again != kNever) {
    call->alarm.set(call->last_entry + answer.again);
  } else if (!answer.sample ||
             call->last_entry + answer.sample->last_exit >= fabric_.next_fault()) {
    why = call->last_entry == kNever ? "patience" : call->released ? "miss2" : "miss";
    call->samples->note_miss();
    catch_up(call);
  } else if (call->planned.call.is_message && !call->released) {
    release_first_end(call, *answer.sample);
  } else {
    repeat(*call, std::move(answer.sample));
  }
}

/// The other end stays held, since a rival may still come.
void Skipper::release_first_end(const CallPointer& call, const CallSample& sample) {
  call->released = sample.exits[0] == sample.first_exit ? 0 : 1;
  call->exits_due.emplace(call->last_entry + sample.first_exit, *call->released);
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
  work_ += work_of(call.planned.call);
  work_skipped_ += work_of(call.planned.call);
  call.sample = std::move(sample);
}

/// Simulates a held call from its beginning. Its rivals must then be simulated too: those that are
/// held, with their rivals in turn, and for its sake alone those that have been repeated.
void Skipper::catch_up(const CallPointer& call) {
  if (call->mode != Call::Mode::Held) return;
  std::vector<CallPointer> calls{call};
  call->visit = ++visit_;
  bool meets_running_call = false;
  for (std::size_t next = 0; next < calls.size(); ++next) {
    if (calls[next]->mode != Call::Mode::Held) continue;
    for (const CallPointer& rival : calls[next]->rivals) {
      if (std::exchange(rival->visit, visit_) == visit_) continue;
      if (rival->mode == Call::Mode::Held ||
          (rival->sample && !simulated_.has_calls_of(rival->communicator))) {
        calls.push_back(rival);
      } else if (rival->simulation != nullptr && rival->last_entry < clock_.in_fabric()) {
        meets_running_call = true;
      }
    }
  }
  const auto first_entry = [](const CallPointer& each) {
    return *std::min_element(each->entries.begin(), each->entries.end());
  };
  stable_sort_by(calls, first_entry);

  std::multimap<Time, std::pair<Call*, int>> entries;
  for (const CallPointer& each : calls) {
    const Time last = std::min(each->last_entry, clock_.now());
    // To go back for a waiting end of a message would put a running rival ahead of it.
    const Time settled =
        meets_running_call && each->planned.call.is_message ? 0 : each->samples->settling_time();
    for (int member = 0; member < each->members(); ++member) {
      if (const Time entry = each->entries[member]; entry != kNever)
        entries.emplace(last - std::min(last - entry, settled), std::pair(each.get(), member));
    }
    simulate(each);
  }
  if (meets_running_call && entries.begin()->first + kMicrosecond < clock_.now()) {
    for (const CallPointer& each : calls) {
      each->is_distorted = true;
      for (const CallPointer& rival : each->rivals) rival->is_distorted = true;
    }
  }
  if (getenv("WHY"))
    fprintf(stderr,
            "catch-up %s at %.1f: %zu calls, back %.1f, running %d, %s %ld, %d/%d entered, %zu "
            "rivals\n",
            why, clock_.now() / 1e6, calls.size(), (clock_.now() - entries.begin()->first) / 1e6,
            meets_running_call, std::string(name_of(call->planned.call.kind)).c_str(),
            call->planned.call.bytes, call->entered, call->members(), call->rivals.size());
  clock_.rewind(entries.begin()->first);
  for (const auto& [at, entry] : entries)
    simulated_.enter(*entry.first->simulation, entry.second, at);
}

void Skipper::simulate(const CallPointer& call) {
  const PacedCall paced{call->planned, call->communicator, call->footprint};
  if (call->mode == Call::Mode::Repeated) {
    // Its exits stand, but its packets are now counted by the fabric itself.
    ledger_.remove_repeat(std::exchange(call->sample, nullptr)->counts, call->footprint);
    const auto on_end = [this, call](const CallOutcome& outcome) {
      work_skipped_ -= work_of(call->planned.call) * (1 - outcome.data.share_left_out);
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
  work_ += work_of(call.planned.call);
  work_skipped_ += work_of(call.planned.call) * outcome.data.share_left_out;
  forget_if_changed();
  const Time last = *std::max_element(outcome.entries.begin(), outcome.entries.end());
  if (getenv("WHY")) {
    auto c = circumstances_of(call, outcome.entries);
    fprintf(
        stderr,
        "sim %04lx %s %ld x%d at %.1f lead %.2f exits %.2f..%.2f rivals %zu left out %.2f%s%s\n",
        call.kind & 0xffff, std::string(name_of(call.planned.call.kind)).c_str(),
        call.planned.call.bytes, call.members(), last / 1e6,
        *std::max_element(c.leads.begin(), c.leads.end()) / 1e6,
        (*std::min_element(outcome.exits.begin(), outcome.exits.end()) - last) / 1e6,
        (*std::max_element(outcome.exits.begin(), outcome.exits.end()) - last) / 1e6,
        c.rivals.size(), outcome.data.share_left_out, call.is_distorted ? " distorted" : "",
        call.is_measured ? "" : " unmeasured");
  }
  if (!call.is_measured || call.is_distorted || call.era != era_) return;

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
  const Time end = *std::max_element(outcome.exits.begin(), outcome.exits.end());
  const bool was_stalled = any_of(outcome.counts, [&](const Statistics& node) {
    return node.real(metric::kStalled) / Ledger::kParts >
           kMostStalled * static_cast<double>(end - last);
  });
  call.samples->add(
      {circumstances_of(call, outcome.entries),
       transformed(outcome.exits, [last](Time exit) { return exit - last; }),
       outcome.data.share_left_out > kMostRounds, was_stalled, std::move(outcome.data.uses),
       std::make_shared<CallCounts>(CallCounts{call.footprint, std::move(outcome.counts)})});
}

void Skipper::exit_at(const CallPointer& call, int member, Time at) {
  if (getenv("WHY") && at + 1000000 < clock_.now())
    fprintf(stderr, "late exit by %.1f\n", (clock_.now() - at) / 1e6);
  if (call->is_measured && call->exited == 0 && call->last_entry != kNever)
    call->samples->expect(at - call->last_entry);
  if (member == call->released) return;
  if (at <= clock_.now() && clock_.in_fabric() == clock_.now()) return exit(call, member);
  at = std::max(at, clock_.now());
  call->exits_due.emplace(at, member);
  call->alarm.set(at);
}

void Skipper::exit(const CallPointer& call, int member) {
  if (++call->exited == (call->planned.call.is_message ? 2 : 1)) {
    call->end = clock_.now();
    for (const int place : call->footprint->contended)
      erase_if(users_[place], [&](const Call* user) { return user == call.get(); });
  }
  if (call->exited == call->members()) {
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
