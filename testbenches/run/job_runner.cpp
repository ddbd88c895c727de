#include "testbenches/run/job_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <numeric>
#include <utility>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/rank_delays.h"
#include "testbenches/run/skipping/skipper.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

/// However many channels run, compute keeps this share of the GPU.
constexpr double kMinSpeed = 0.05;

void require_ranks(const std::map<int, Time>& delays, const Workload& workload, const char* key) {
  if (delays.empty() || delays.rbegin()->first < static_cast<int>(workload.programs.size())) return;
  throw InputError(fmt::format("{} names rank {}, but the ranks are 0 to {}", key,
                               delays.rbegin()->first, workload.programs.size() - 1));
}

std::vector<int> placement_of(const Workload& workload, const ReplayOptions& options) {
  if (!options.placement.empty()) return options.placement;
  std::vector<int> gpus(workload.programs.size());
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

std::vector<Time> starts_of(const Workload& workload, const ReplayOptions& options) {
  require_ranks(options.delays, workload, "replay.delays");
  std::vector<Time> starts(workload.programs.size(), options.start);
  for (const auto& [rank, delay] : options.delays) starts[rank] += delay;
  return starts;
}

/// What its members must receive from each other, as nccl-tests' bus bandwidth counts it.
Bytes bytes_moved_by(const CollectiveCall& call) {
  if (call.members < 2) return 0;
  if (call.kind == CollectiveKind::SendRecv) return call.bytes * call.members;
  if (call.parts == nullptr)
    return (call.kind == CollectiveKind::AllReduce ? 2 : 1) * call.whole_bytes() *
           (call.members - 1);
  Bytes moved = 0;
  for (int member = 0; member < call.members; ++member) {
    const std::vector<Bytes>& parts = (*call.parts)[member];
    moved += std::accumulate(parts.begin(), parts.end(), -parts[member]);
  }
  return moved;
}

/// By group: whether messages lead from one of its ranks to another.
std::vector<bool> groups_that_join_stages(const Workload& workload) {
  boost::disjoint_sets_with_storage<> pipelines(workload.programs.size());
  for (const Message& message : workload.messages) pipelines.union_set(message.from, message.to);
  return transformed(workload.groups, [&](const Group& group) {
    std::set<std::size_t> found;
    for (const int rank : group.ranks) found.insert(pipelines.find_set(rank));
    return found.size() < group.ranks.size();
  });
}

}  // namespace

JobRunner::JobRunner(Simulation& simulation, const Workload& workload, const ReplayOptions& options)
    : workload_(workload),
      options_(options),
      clock_(simulation.fabric().job_clock()),
      payload_(simulation.runtime().payload),
      seed_(simulation.runtime().seed),
      gpus_(simulation.fabric(), options.gpu),
      placement_(placement_of(workload, options)),
      plan_(plan_collectives(workload, placement_, options.algorithm, options.algorithms, gpus_)),
      calls_(plan_.calls.size()),
      ranks_(workload.programs.size()),
      programs_(workload, starts_of(workload, options), clock_, *this),
      rdma_(gpus_, simulation.scheduler(),
            [this](int message, bool has_arrived) { on_rdma_completion(message, has_arrived); }),
      watcher_(simulation.fabric()),
      rdma_states_(workload.messages.size()),
      stragglers_(parse_rank_delays(options.gpu.stragglers)) {
  require_ranks(stragglers_, workload, "collective.stragglers");
  plan_.sharp_quota = options.sharp_quota;
}

void JobRunner::prepare(bool has_company) {
  if (has_company) watcher_.expect_company();
  for (std::size_t index = 0; index < calls_.size(); ++index) prepare_call(index);
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) prepare_memberships(rank);
  const std::vector<bool> joins = groups_that_join_stages(workload_);
  for (std::size_t index = 0; index < workload_.collectives.size(); ++index)
    calls_[index].record.joins_stages = joins[workload_.collectives[index].group];
}

void JobRunner::use(Skipper& skipper) {
  skipper_ = &skipper;
  skipper.expect(plan_);
  watcher_.read_from(skipper.ledger());
}

void JobRunner::prepare_call(std::size_t index) {
  const PlannedCall& planned = plan_.calls[index];
  const CollectiveCall& call = planned.call;
  CallRecord& record = calls_[index].record;
  record.bytes = bytes_moved_by(call);
  total_work_ += work_of(call);
  record.ranks = call.members;
  if (planned.algorithm == nullptr) {
    record.algorithm = kPlainRdma;
    record.sort = watcher_.expect(record);
    return;
  }
  record.communicator = planned.communicator;
  if (payload_) require_payload_support(call);
  if (index < workload_.collectives.size()) record.kind = workload_.collectives[index].kind;
  record.algorithm = call.members > 1 ? planned.algorithm->name() : "none";
  record.tuning = planned.tuning;
  record.fallback = planned.fallback;
  record.spans_nodes = planned.spans_nodes;
  if (planned.algorithm->needs_trees(plan_.communicators[planned.communicator]->layout())) {
    record.tree = planned.is_low_latency ? "low_latency" : "streaming";
    record.widens = reduces(call.kind) &&
                    gpus_.fabric().config().sharp.accumulator_type(call.type, call.op) != call.type;
  }
  record.sort = watcher_.expect(record);
}

void JobRunner::prepare_memberships(int rank) {
  const Program& program = workload_.programs[rank];
  std::map<int, std::vector<int>> by_communicator;
  for (int step = 0; step < static_cast<int>(program.size()); ++step) {
    if (program[step].communicates())
      by_communicator[plan_.calls[call_of({rank, step})].communicator].push_back(step);
  }
  by_communicator.erase(-1);
  for (auto& [communicator, steps] : by_communicator) {
    CommunicatorRank& membership = ranks_[rank].memberships[communicator];
    while (plan_.communicators[communicator]->layout().gpu_of(membership.member) !=
           placement_[rank])
      ++membership.member;
    if (program[steps.front()].kind != Kind::Collective) {
      sort_by(steps, [&](int step) { return program[step].index; });
    }
    for (const int step : steps) membership.operations.push(step);
  }
}

std::size_t JobRunner::call_of(OperationId id) const {
  const Operation& operation = programs_.operation(id);
  return operation.index + (operation.kind == Kind::Collective ? 0 : workload_.collectives.size());
}

void JobRunner::on_ready(OperationId id) {
  const int communicator = plan_.calls[call_of(id)].communicator;
  if (communicator < 0) return enter_when_due(id);
  start_next_call(id.rank, communicator);
}

void JobRunner::on_done() {
  if (options_.on_done) options_.on_done();
}

void JobRunner::start_next_call(int rank, int communicator) {
  CommunicatorRank& membership = ranks_[rank].memberships.at(communicator);
  if (membership.busy || membership.operations.empty()) return;
  const OperationId id{rank, membership.operations.front()};
  if (!programs_.is_ready(id)) return;
  membership.busy = true;
  enter_when_due(id);
}

void JobRunner::enter_when_due(OperationId id) {
  const std::size_t index = call_of(id);
  const auto straggler = stragglers_.find(id.rank);
  Time lateness = straggler == stragglers_.end() ? 0 : straggler->second;
  if (options_.gpu.skew > 0) {
    RandomStream random(seed_, fmt::format("skew {} {}", index, id.rank), Chance::Skew);
    lateness += static_cast<Time>(random.next() % (options_.gpu.skew + 1));
  }
  if (lateness > 0 && plan_.calls[index].call.members > 1) return programs_.delay(id, lateness);
  on_delay_over(id);
}

void JobRunner::on_delay_over(OperationId id) {
  if (plan_.calls[call_of(id)].algorithm == nullptr) return enter_rdma(id);
  enter_call(id);
}

void JobRunner::note_entry(OperationId id) {
  const Time now = clock_.now();
  CallState& call = calls_[call_of(id)];
  OperationRecord& own = programs_.record(id);
  own.reached = own.start = now;
  own.last_rank = id.rank;
  ++call.started;
  if (call.has_begun) return programs_.splitter(id.rank).begin(TimeSplitter::Transferring, now);
  call.last_entry = own;
  call.record.last_rank = id.rank;
  if (call.started > 1) call.record.waited += (call.started - 1) * (now - call.record.start);
  call.record.start = now;
  call.record.first_ready = std::min(call.record.first_ready, now);
  call.waiting.push_back(id.rank);
  programs_.splitter(id.rank).begin(TimeSplitter::Waiting, now);
}

void JobRunner::note_start(std::size_t index) {
  const Time now = clock_.now();
  calls_[index].record.start = now;
  calls_[index].has_begun = true;
  for (const int rank : std::exchange(calls_[index].waiting, {})) {
    programs_.splitter(rank).end(TimeSplitter::Waiting, now);
    programs_.splitter(rank).begin(TimeSplitter::Transferring, now);
  }
}

void JobRunner::leave(OperationId id) {
  CallState& call = calls_[call_of(id)];
  // Early in a chain, a member can be done before the last has started.
  const auto early = std::find(call.waiting.begin(), call.waiting.end(), id.rank);
  const bool was_waiting = early != call.waiting.end();
  if (was_waiting) call.waiting.erase(early);
  programs_.splitter(id.rank).end(was_waiting ? TimeSplitter::Waiting : TimeSplitter::Transferring,
                                  clock_.now());
  // A receive that came when its data was there was held back by nothing but its own rank.
  if (OperationRecord& own = programs_.record(id); own.reached < clock_.now()) {
    own.cause = call.last_entry.cause;
    own.last_rank = call.last_entry.last_rank;
    own.start = call.last_entry.start;
  }
  programs_.finish(id);
}

void JobRunner::note_end(std::size_t index) {
  calls_[index].record.end = clock_.now();
  work_done_ += work_of(plan_.calls[index].call);
}

void JobRunner::enter_call(OperationId id) {
  const std::size_t index = call_of(id);
  const PlannedCall& planned = plan_.calls[index];
  const int member = ranks_[id.rank].memberships.at(planned.communicator).member;
  note_entry(id);
  if (calls_[index].started == planned.call.members) note_start(index);
  add_channels(id.rank, planned.tuning.channels);
  running_.insert(index);
  Communicator& communicator = *plan_.communicators[planned.communicator];
  const auto on_exit = [this, id] {
    finish_call(id);
    programs_.start_ready();
  };
  const bool is_last = calls_[index].started == planned.call.members;
  if (skipper_ != nullptr) {
    skipper_->enter(planned, communicator, member, on_exit);
  } else {
    communicator.start(
        member, planned,
        payload_ ? make_input(planned.call, member, seed_, options_.tensors) : CallInput(),
        on_exit);
  }
  if (is_last && (skipper_ == nullptr || skipper_->simulates(planned)))
    watcher_.begin(calls_[index].record, planned, communicator);
}

void JobRunner::add_channels(int rank, int channels) {
  const GpuConfig& gpu = gpus_.config();
  if (gpu.compute_slowdown == 0) return;
  const double taken =
      gpu.compute_slowdown * (ranks_[rank].channels += channels) / gpu.model().multiprocessors;
  programs_.set_speed(rank, std::max(1 - taken, kMinSpeed));
}

void JobRunner::finish_call(OperationId id) {
  const std::size_t index = call_of(id);
  const PlannedCall& planned = plan_.calls[index];
  CommunicatorRank& membership = ranks_[id.rank].memberships.at(planned.communicator);
  membership.busy = false;
  add_channels(id.rank, -planned.tuning.channels);
  GpuUse use;
  use.in_calls = calls_[index].has_begun ? clock_.now() - calls_[index].record.start : 0;
  gpus_.count(placement_[id.rank], use);
  membership.operations.pop();
  if (!membership.operations.empty() &&
      programs_.is_ready({id.rank, membership.operations.front()}))
    programs_.record({id.rank, membership.operations.front()}).cause = id;
  leave(id);

  if (CallState& call = calls_[index]; ++call.finished == planned.call.members) {
    Communicator& communicator = *plan_.communicators[planned.communicator];
    if (skipper_ == nullptr) {
      const CallData data = communicator.finish(planned.call);
      communicator.count(data.uses);
      if (payload_) call.record.score = score_call(planned.call, data, !call.record.tree.empty());
    }
    running_.erase(index);
    note_end(index);
    watcher_.end(call.record, communicator);
  }
  start_next_call(id.rank, planned.communicator);
}

void JobRunner::enter_rdma(OperationId id) {
  const Operation& operation = programs_.operation(id);
  const Message& message = workload_.messages[operation.index];
  RdmaState& state = rdma_states_[operation.index];
  (operation.kind == Kind::Send ? state.send : state.receive) = id;
  note_entry(id);
  if (state.has_arrived) return leave(id);
  if (calls_[call_of(id)].has_begun || !state.send ||
      (message.mode == Message::Mode::Rendezvous && !state.receive))
    return;
  note_start(call_of(id));
  rdma_.send(operation.index, placement_[message.from], placement_[message.to], message.bytes);
}

void JobRunner::on_rdma_completion(int message, bool has_arrived) {
  RdmaState& state = rdma_states_.at(message);
  state.has_arrived = state.has_arrived || has_arrived;
  if (const std::optional<OperationId> id = has_arrived ? state.receive : state.send) leave(*id);
  const std::size_t index = workload_.collectives.size() + message;
  if (++calls_[index].finished == 2) note_end(index);
  programs_.start_ready();
}

std::string JobRunner::describe_call(std::size_t index) const {
  if (index >= workload_.collectives.size()) {
    const Message& message = workload_.messages[index - workload_.collectives.size()];
    return fmt::format("a message from rank {} to rank {}", message.from, message.to);
  }
  const Collective& collective = workload_.collectives[index];
  return fmt::format("collective {} ({} of {} in group '{}')", index, name_of(collective.kind),
                     readable_bytes(collective.bytes), workload_.groups[collective.group].name);
}

double JobRunner::progress() const {
  double done = work_done_;
  for (const std::size_t index : running_) {
    const PlannedCall& planned = plan_.calls[index];
    done +=
        work_of(planned.call) *
        (skipper_ != nullptr ? skipper_->progress(planned)
                             : plan_.communicators[planned.communicator]->progress(planned.call));
  }
  return total_work_ > 0 ? done / total_work_ : 1;
}

std::vector<std::string> JobRunner::unfinished() const {
  std::vector<std::string> lines;
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) {
    const std::size_t before = lines.size();
    for (const auto& [communicator, membership] : ranks_[rank].memberships) {
      if (!membership.busy) continue;
      const std::size_t index = call_of({rank, membership.operations.front()});
      const CallRecord& record = calls_[index].record;
      lines.push_back(fmt::format(
          "rank {} waits in {}, which {} of {} ranks have reached; it runs as {} {} x{}, in chunks "
          "of {}",
          rank, describe_call(index), calls_[index].started, plan_.calls[index].call.members,
          record.algorithm, name_of(record.tuning.protocol), record.tuning.channels,
          format_quantity(record.tuning.chunk, Unit::Size)));
    }
    if (programs_.left(rank) > 0 && lines.size() == before)
      lines.push_back(fmt::format("rank {} has {} operations left", rank, programs_.left(rank)));
  }
  return lines;
}

std::vector<std::string> JobRunner::owners_of(const PacketLabel& packet) const {
  // Flow control names no queue pair, and serves whatever runs.
  const bool is_anyones = packet.wire_bytes <= kFlowControlBytes;
  std::vector<std::string> calls;
  for (const std::size_t index : running_) {
    if (is_anyones || plan_.communicators[plan_.calls[index].communicator]->owns(packet.destination,
                                                                                 packet.queue_pair))
      calls.push_back(describe_call(index));
  }
  return calls;
}

FinishedWork JobRunner::finished_work() {
  FinishedWork work;
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    CallState& call = calls_[index];
    if (call.finished == plan_.calls[index].call.members)
      work.calls.emplace_back(index, std::move(call.record));
  }
  work.step_ends = step_ends();
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) {
    const std::vector<OperationRecord>& records = programs_.history()[rank];
    for (std::size_t index = 0; index < records.size() && programs_.left(rank) > 0; ++index) {
      const Operation& operation = workload_.programs[rank][index];
      // What takes no time may have finished at the very start.
      if (records[index].end > 0 || (!operation.communicates() && operation.duration == 0))
        continue;
      work.step_ends.resize(
          std::min(work.step_ends.size(), index * options_.steps / records.size()));
      break;
    }
  }
  return work;
}

std::vector<Time> JobRunner::step_ends() const {
  std::vector<Time> ends(options_.steps);
  for (const std::vector<OperationRecord>& records : programs_.history()) {
    for (std::size_t index = 0; index < records.size(); ++index) {
      Time& end = ends[index * options_.steps / records.size()];
      end = std::max(end, records[index].end);
    }
  }
  return ends;
}

ReplayResult JobRunner::result() {
  ReplayResult result;
  result.end = programs_.end();
  gpus_.report(result.gpus);
  result.nvlink_bytes = result.gpus.total(metric::kNvlinkBytesSent);
  result.watches = watcher_.take();
  for (const auto& communicator : plan_.communicators) {
    if (const GroupLayout& layout = communicator->layout(); layout.nodes() > 1)
      result.planned_rate =
          std::max<BitRate>(result.planned_rate, std::llround(8e9 * layout.rail_gbytes()));
  }
  result.score.payload = rdma_.payload();
  result.collectives.reserve(workload_.collectives.size());
  result.messages.reserve(workload_.messages.size());
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    CallRecord& record = calls_[index].record;
    PayloadScore& payload = record.score.payload;
    if (payload.wrong > 0) payload.first_wrong = describe_call(index) + ": " + payload.first_wrong;
    add_score(record.score, result.score);
    (index < workload_.collectives.size() ? result.collectives : result.messages)
        .push_back(std::move(record));
  }
  result.step_ends = step_ends();
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) {
    result.ranks.push_back(programs_.splitter(rank).until(result.end));
    result.ranks.back().idle -= options_.start;
  }
  if (options_.keeps_history) result.history = programs_.history();
  result.critical_path = find_critical_path(workload_, programs_.history(), options_.start);
  return result;
}

}  // namespace inflight
