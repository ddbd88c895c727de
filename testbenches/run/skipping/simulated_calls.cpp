#include "testbenches/run/skipping/simulated_calls.h"

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"

namespace inflight {

SimulatedCalls::Call::Call(PacedCall paced, bool is_measured, Handlers handlers)
    : PacedCall(std::move(paced)),
      is_measured_(is_measured),
      handlers_(std::move(handlers)),
      is_due_(planned.call.members) {
  outcome_.entries.assign(planned.call.members, kNever);
  outcome_.exits.assign(planned.call.members, kNever);
}

SimulatedCalls::SimulatedCalls(Fabric& fabric, const Places& places, Ledger& ledger,
                               Time time_limit)
    : scheduler_(fabric.runtime().calendar),
      clock_(fabric.job_clock()),
      ledger_(ledger),
      rounds_(
          fabric, places, ledger, time_limit,
          [this] { return !entries_.empty() && entries_.begin()->first <= clock_.in_fabric(); },
          [this] { start_due_members(); }) {}

SimulatedCalls::Call& SimulatedCalls::open(PacedCall paced, bool is_measured, Handlers handlers) {
  Communicator& communicator = paced.communicator;
  communicator.watch(rounds_);
  return by_communicator_[&communicator].emplace_back(std::move(paced), is_measured,
                                                      std::move(handlers));
}

void SimulatedCalls::enter(Call& call, int member, Time at) {
  if (entries_.empty() && at <= clock_.in_fabric() && !rounds_.is_skipping())
    return start_in_turn(call, member);
  entries_.emplace(at, std::pair(&call, member));
  next_entry_.set(at);
}

void SimulatedCalls::start_due_members() {
  if (rounds_.is_skipping()) return;
  while (!entries_.empty() && entries_.begin()->first <= clock_.in_fabric()) {
    const auto [call, member] = entries_.extract(entries_.begin()).mapped();
    start_in_turn(*call, member);
  }
  if (!entries_.empty()) next_entry_.set(entries_.begin()->first);
}

void SimulatedCalls::start_in_turn(Call& call, int member) {
  const Call& first = *find_if(by_communicator_.at(&call.communicator), [&](const Call& each) {
    return each.outcome_.exits[member] == kNever;
  });
  call.is_due_[member] = true;
  if (&first == &call) start(call, member);
}

void SimulatedCalls::start(Call& call, int member) {
  // If the call had got ahead, its earlier members have now waited that much longer.
  const Time lead = call.offset - clock_.offset();
  if (lead != 0) {
    for (Time& entry : call.outcome_.entries) entry -= entry == kNever ? 0 : lead;
  }
  call.offset = clock_.offset();
  call.outcome_.entries[member] = clock_.in_fabric();
  if (++call.started_ == 1) rounds_.add(call);
  // One end of a message may wait long, while other calls use its ports.
  if (call.started_ == (call.planned.call.is_message ? 2 : 1))
    call.opened_ = ledger_.open(*call.footprint, call.is_measured_);
  rounds_.on_change();
  call.communicator.start(member, call.planned, {}, [this, &call, member] { end(call, member); });
}

void SimulatedCalls::end(Call& call, int member) {
  CallOutcome& outcome = call.outcome_;
  const Time at = outcome.exits[member] = scheduler_.now() + call.offset;
  const std::function<void(int, Time)> on_exit = call.handlers_.on_exit;
  Communicator& communicator = call.communicator;
  std::list<Call>& calls = by_communicator_.at(&communicator);
  const auto next =
      find_if(calls, [&](const Call& each) { return each.outcome_.exits[member] == kNever; });
  Call* const waiting = next != calls.end() && next->is_due_[member] ? &*next : nullptr;
  if (++call.ended_ == call.planned.call.members) {
    rounds_.remove(call);
    outcome.data = communicator.finish(call.planned.call);
    outcome.counts =
        ledger_.close(*call.footprint, call.opened_, call.is_measured_, outcome.data.network_bytes);
    call.handlers_.on_end(outcome);
    calls.remove_if([&](const Call& each) { return &each == &call; });
    if (calls.empty()) by_communicator_.erase(&communicator);
  }
  if (waiting != nullptr) start(*waiting, member);
  on_exit(member, at);
}

}  // namespace inflight
