#include "testbenches/run/program_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/errors.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

TimeSplitter::Activity activity_of(const Operation& operation) {
  if (operation.kind == Kind::Unsimulated) return TimeSplitter::Unsimulated;
  return operation.kind == Kind::Compute ? TimeSplitter::Computing : TimeSplitter::OnHost;
}

bool takes_a_unit(const Operation& operation) {
  return operation.kind == Kind::Compute && operation.unit >= 0;
}

}  // namespace

ProgramRunner::ProgramRunner(const Workload& workload, const std::vector<Time>& starts,
                             JobClock& clock, Owner& owner)
    : workload_(workload),
      clock_(clock),
      owner_(owner),
      ranks_(workload.programs.size()),
      timers_(ranks_.size()) {
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank)
    prepare_rank(rank, starts[rank]);
  for (const Trigger& trigger : workload.triggers) {
    for (const OperationId source : trigger.sources)
      ranks_[source.rank].triggers.emplace_back(source.operation, triggers_needed_.size());
    triggers_needed_.push_back(trigger.needed);
    ++ranks_[trigger.target.rank].blockers[trigger.target.operation];
  }
  for (Rank& rank : ranks_) std::sort(rank.triggers.begin(), rank.triggers.end());
  timer_.set(0);
}

void ProgramRunner::prepare_rank(int index, Time start) {
  const Program& program = workload_.programs[index];
  Rank& rank = ranks_[index];
  left_ += rank.left = program.size();
  history_.emplace_back(program.size());
  rank.first_successor.resize(program.size() + 1);
  for (const Operation& operation : program) {
    for (const int earlier : operation.after) ++rank.first_successor[earlier];
    if (operation.after.empty())
      first_operations_.emplace(start, OperationId{index, static_cast<int>(rank.blockers.size())});
    rank.blockers.push_back(std::max(static_cast<int>(operation.after.size()), 1));
  }
  std::partial_sum(rank.first_successor.begin(), rank.first_successor.end(),
                   rank.first_successor.begin());
  rank.successors.resize(rank.first_successor.back());
  for (int step = static_cast<int>(program.size()) - 1; step >= 0; --step) {
    for (const int earlier : program[step].after)
      rank.successors[--rank.first_successor[earlier]] = step;
  }
}

void ProgramRunner::release(OperationId id, OperationId cause) {
  if (--ranks_[id.rank].blockers[id.operation] > 0) return;
  record(id).cause = cause;
  ready_.push_back(id);
}

void ProgramRunner::on_timer() {
  const Time now = clock_.now();
  while (!first_operations_.empty() && first_operations_.begin()->first <= now)
    release(first_operations_.extract(first_operations_.begin()).mapped(),
            OperationRecord::kNoCause);
  while (const std::optional<OperationId> id = timers_.pop(now)) {
    if (operation(*id).communicates()) {
      owner_.on_delay_over(*id);
      continue;
    }
    Rank& rank = ranks_[id->rank];
    rank.splitter.end(activity_of(operation(*id)), now);
    finish(*id);
    if (!takes_a_unit(operation(*id))) continue;
    std::deque<int>& unit = rank.units.at(operation(*id).unit);
    unit.pop_front();
    if (unit.empty()) continue;
    record({id->rank, unit.front()}).cause = *id;
    start({id->rank, unit.front()});
  }
  start_ready();
}

void ProgramRunner::start_ready() {
  while (!ready_.empty()) {
    const OperationId id = ready_.front();
    ready_.pop_front();
    if (operation(id).communicates()) {
      owner_.on_ready(id);
      continue;
    }
    if (takes_a_unit(operation(id))) {
      std::deque<int>& unit = ranks_[id.rank].units[operation(id).unit];
      unit.push_back(id.operation);
      if (unit.size() > 1) continue;
    }
    start(id);
  }
  timer_.set(std::min(timers_.next(),
                      first_operations_.empty() ? kNever : first_operations_.begin()->first));
}

void ProgramRunner::start(OperationId id) {
  const Time now = clock_.now();
  const Operation& started = operation(id);
  if (started.duration >= kNever - now) {
    throw InputError(fmt::format("rank {} runs for longer than the {} that a run can last", id.rank,
                                 readable_time(kNever)));
  }
  record(id).reached = record(id).start = now;
  ranks_[id.rank].splitter.begin(activity_of(started), now);
  timers_.add(id, now, started.duration, started.kind == Kind::Compute);
}

void ProgramRunner::delay(OperationId id, Time time) { timers_.add(id, clock_.now(), time, false); }

void ProgramRunner::finish(OperationId id) {
  Rank& rank = ranks_[id.rank];
  --rank.left;
  record(id).end = end_ = clock_.now();
  for (int edge = rank.first_successor[id.operation]; edge < rank.first_successor[id.operation + 1];
       ++edge)
    release({id.rank, rank.successors[edge]}, id);
  for (auto entry = std::lower_bound(rank.triggers.begin(), rank.triggers.end(),
                                     std::pair(id.operation, std::size_t{0}));
       entry != rank.triggers.end() && entry->first == id.operation; ++entry) {
    if (--triggers_needed_[entry->second] == 0)
      release(workload_.triggers[entry->second].target, id);
  }
  if (--left_ == 0) owner_.on_done();
}

}  // namespace inflight
