#include "models/nccl/worker_run.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"
#include "models/nccl/call_run.h"

namespace inflight {
namespace {

using Path = Peer::Path;
using Switching = Gpus::Switching;

bool does_nothing(const Step& step) {
  return !step.input && step.sources.empty() && step.targets.empty();
}

bool fits(std::optional<Bytes> offset, Bytes bytes, Bytes buffer) {
  return !offset || (*offset >= 0 && *offset + bytes <= buffer);
}

}  // namespace

WorkerRun::WorkerRun(CallRun& run, int member, Worker worker, SharedResource* memory_port)
    : run_(run),
      memory_port_(memory_port),
      member_(member),
      gpu_(run.layout_.gpu_of(member)),
      protocol_(worker.protocol.value_or(run.scheduled_.tuning.protocol)),
      shape_{protocol_, worker.warps},
      worker_(std::move(worker)) {
  open_pipes();
}

void WorkerRun::prefetch_pipes() const {
  for (const Ends* ends : {&sources_, &targets_}) {
    for (const End& end : *ends) prefetch_lines(end.pipe, sizeof(Pipe));
  }
}

const Step& WorkerRun::describe(std::int64_t index) {
  Step& step = run_.step_;
  step.sources.clear();
  step.targets.clear();
  step = {0, {}, {}, std::move(step.sources), std::move(step.targets), false, true, {}};
  worker_.describe(index, step);
  return step;
}

template <class Visit>
void WorkerRun::for_each_kind_of_step(std::int64_t begin, std::int64_t end, const Visit& visit) {
  const Rhythm& rhythm = worker_.rhythm;
  rhythm.for_each_phase(begin, end, [&](std::int64_t round, std::int64_t times) {
    for (int index = 0; index < rhythm.steps; ++index)
      visit(describe(round * rhythm.steps + index), times);
  });
}

template <class Use>
void WorkerRun::count_use(std::int64_t times, const Use& use) {
  std::vector<GpuUse>& uses = run_.data_.uses;
  uses[member_].copying += times * (cost_.block / run_.scheduled_.tuning.channels);
  if (shape_.bytes == 0 ||
      (!shape_.has_switch_load && shape_.remote_sources + shape_.remote_targets == 0))
    return;
  const Bytes bytes = with_flags(protocol_, shape_.bytes);
  const auto transfer = [&](int member, bool sends, Switching switching) {
    const Time time = run_.gpus_.time_on_link(bytes, switching);
    (sends ? uses[member].nvlink_sending : uses[member].nvlink_receiving) += times * time;
    if (sends) uses[member].nvlink_bytes_sent += times * bytes;
    use(run_.gpus_.nvlink(run_.layout_.gpu_of(member), sends), time);
  };
  for (const End& source : sources_) {
    if (source.peer.path == Path::SwitchReduce) {
      transfer(source.holder, true, Switching::Collective);
    } else if (source.holder != member_) {
      transfer(source.holder, true, Switching::Plain);
      transfer(member_, false, Switching::Plain);
    }
  }
  if (shape_.has_switch_load) transfer(member_, false, Switching::Collective);
  bool has_multicast = false;
  for (const End& target : targets_) {
    if (target.peer.path == Path::SwitchMulticast) {
      transfer(target.holder, false, Switching::Collective);
      if (!std::exchange(has_multicast, true)) transfer(member_, true, Switching::Collective);
    } else if (target.holder != member_) {
      transfer(member_, true, Switching::Plain);
      transfer(target.holder, false, Switching::Plain);
    }
  }
}

void WorkerRun::add_load(const Step& step, std::int64_t times, Loads& loads) const {
  if (has_no_lines(step)) return;
  for (const bool sends : {false, true}) {
    for (const Peer& peer : sends ? step.targets : step.sources) {
      Pipe::Load& load = loads[{sends, peer.member, peer.path}];
      load.slices += times;
      load.window = worker_.window;
      load.largest = std::max({load.largest, step.bytes, step.request.length});
    }
  }
}

/// Goes through the steps beforehand, as NCCL's host side does for its proxy.
void WorkerRun::open_pipes() {
  Loads loads;
  const Rhythm& rhythm = worker_.rhythm;
  if (rhythm.steps > 0 && !run_.has_payload_) {
    const auto add = [&](const Step& step, std::int64_t times) { add_load(step, times, loads); };
    // A small call may leave the last round empty.
    const std::int64_t rounds = worker_.steps / rhythm.steps;
    for_each_kind_of_step(0, rounds - 1, add);
    for_each_kind_of_step(rounds - 1, rounds, add);
    for (auto& [end, load] : loads) load.largest = std::max(load.largest, rhythm.largest);
  } else {
    for (std::int64_t index = 0; index < worker_.steps; ++index) {
      const Step& step = describe(index);
      if (run_.has_payload_ && step.rail.layout == nullptr && !worker_.compute &&
          !has_no_lines(step))
        run_.require(fits(step.input, step.bytes, run_.call_.input_bytes(member_)) &&
                         fits(step.output, step.bytes, run_.call_.output_bytes(member_)),
                     "a step reaches outside its member's input or output");
      add_load(step, 1, loads);
    }
  }
  has_pipes_ = !loads.empty();
  for (const auto& [end, load] : loads) {
    const auto& [sends, member, path] = end;
    run_.require(member >= 0 && member < run_.call_.members,
                 "a step has a peer that is no member of the call");
    Pipe& pipe = run_.pipe(*this, {member, path}, sends);
    (pipe.*(sends ? &Pipe::open_sender : &Pipe::open_receiver))(load, *this);
    if (!sends && is_on_network({member, path})) ever_receives_from_network_ = true;
  }
  if (!has_pipes_) return;
  const auto& [sends, member, path] = loads.begin()->first;
  strand_ = run_.strand_for(*this, worker_, {member, path}, sends, ever_receives_from_network_);
}

std::int64_t WorkerRun::spare_rounds() {
  std::int64_t spare = kNever;
  if (!ever_receives_from_network_) return spare;
  // The second round takes from every source, even in a ring.
  Loads loads;
  for_each_kind_of_step(1, 2, [&](const Step& step, std::int64_t) { add_load(step, 1, loads); });
  for (const auto& [end, load] : loads) {
    if (const auto& [sends, member, path] = end; !sends)
      spare = std::min(spare, run_.pipe(*this, {member, path}, false).spare_slices() / load.slices);
  }
  return spare;
}

Bytes WorkerRun::network_bytes(std::int64_t begin, std::int64_t end) {
  Bytes bytes = 0;
  for_each_kind_of_step(begin, end, [&](const Step& step, std::int64_t times) {
    for (const Peer& target : step.targets) bytes += times * on_network(target, step.bytes);
  });
  return bytes;
}

void WorkerRun::leave_out(std::int64_t begin, std::int64_t end) {
  run_.data_.network_bytes += network_bytes(begin, end);
  for_each_kind_of_step(begin, end, [&](const Step& step, std::int64_t times) {
    if (does_nothing(step)) return;
    prepare(step);
    count_use(times, [](SharedResource&, Time) {});
    for (const End& source : sources_) source.pipe->leave_out(times);
  });
  // That has overwritten the step in hand.
  prepare(describe(next_));
  run_.steps_done_ += (end - begin) * worker_.rhythm.steps;
  run_.steps_left_out_ += (end - begin) * worker_.rhythm.steps;
}

/// Most steps have the same peers as the step before, and then keep its pipes. Returns whether
/// they have changed.
bool WorkerRun::find_pipes(const Peers& peers, bool sends, Ends& ends) {
  if (std::equal(peers.begin(), peers.end(), ends.begin(), ends.end(),
                 [](const Peer& peer, const End& end) {
                   return peer.member == end.peer.member && peer.path == end.peer.path;
                 }))
    return false;
  const GroupLayout& layout = run_.layout_;
  ends.clear();
  for (const Peer& peer : peers) {
    // A slice lies in its receiver's memory, unless the receiver, NVSwitch or an HCA is to fetch
    // it.
    const bool is_fetched =
        peer.path == Path::SwitchReduce || (!streams() && run_.reads_from_senders_);
    int holder = sends != is_fetched ? peer.member : member_;
    if (layout.node_of(peer.member) != layout.node_of(member_))
      holder = sends && protocol_ != Protocol::LL ? layout.holder(member_, peer.member) : member_;
    ends.push_back({peer, &run_.pipe(*this, peer, sends), holder});
  }
  return true;
}

bool WorkerRun::is_on_network(const Peer& peer) const {
  const GroupLayout& layout = run_.layout_;
  return peer.path == Path::Tree || layout.node_of(peer.member) != layout.node_of(member_);
}

Bytes WorkerRun::on_network(const Peer& target, Bytes bytes) const {
  return is_on_network(target) ? with_flags(protocol_, bytes) : 0;
}

void WorkerRun::count_operands() {
  shape_.sources = shape_.remote_sources = shape_.local_targets = shape_.remote_targets = 0;
  shape_.has_switch_load = sends_to_network_ = receives_from_network_ = false;
  for (const End& source : sources_) {
    receives_from_network_ = receives_from_network_ || is_on_network(source.peer);
    if (source.peer.path == Path::SwitchReduce) {
      shape_.has_switch_load = true;
    } else {
      ++(source.holder == member_ ? shape_.sources : shape_.remote_sources);
    }
  }
  bool has_multicast = false;
  for (const auto& [peer, pipe, holder] : targets_) {
    if (peer.path == Path::SwitchMulticast) {
      has_multicast = true;
    } else {
      ++(holder == member_ ? shape_.local_targets : shape_.remote_targets);
    }
    sends_to_network_ = sends_to_network_ || is_on_network(peer);
  }
  shape_.remote_targets += has_multicast ? 1 : 0;
}

void WorkerRun::start() {
  // NCCL compiles LL and sends into their kernels, and reaches other code through a table.
  const bool has_setup = protocol_ != Protocol::LL && !run_.call_.is_exchange() && has_pipes_;
  const Time setup = streams() ? run_.config_.ll128_setup : run_.config_.simple_setup;
  not_before_ = run_.now() + (has_setup ? setup : 0);
  if (run_.watcher_ != nullptr) run_.watcher_->on_change();
  go_to_next_step();
}

bool WorkerRun::close_if_drained() {
  if (slots_out_ > 0) return false;
  for (const End& source : sources_) run_.close_pipe(*this, source.peer, false);
  for (const End& target : targets_) run_.close_pipe(*this, target.peer, true);
  return true;
}

void WorkerRun::prepare(const Step& step) {
  shape_.bytes = step.bytes;
  shape_.has_input = step.input.has_value();
  shape_.has_output = step.output.has_value();
  shape_.copies_for_each_peer = step.rail.is_each_peers;
  synchronises_ = step.synchronises;
  request_ = step.request;
  const bool has_new_sources = find_pipes(step.sources, false, sources_);
  if (find_pipes(step.targets, true, targets_) || has_new_sources) count_operands();
  // A group of one launches no kernel.
  if (run_.call_.members > 1) cost_ = step.moves_data ? cost_of(shape_, run_.config_) : StepCost{};
}

void WorkerRun::advance() {
  ++next_;
  ++run_.steps_done_;
  const int steps = worker_.rhythm.steps;
  if (strand_ == nullptr || next_ % steps != 0) return;
  next_ = steps * strand_->end_round(next_ / steps - 1, ever_receives_from_network_, run_.now());
}

void WorkerRun::go_to_next_step() {
  for (; next_ < worker_.steps; advance()) {
    const Step& step = describe(next_);
    if (does_nothing(step)) continue;
    if (has_no_lines(step)) {
      pass_empty_step(step);
      continue;
    }
    prepare(step);
    state_ = State::AwaitsPipes;
    return begin_if_ready();
  }
  state_ = State::Idle;
  run_.set_timer(std::max(not_before_, fence_end_),
                 {this, [this] { run_.on_worker_done(*this, fill_); }});
}

/// A small call leaves some of a ring's chunks empty.
bool WorkerRun::has_no_lines(const Step& step) const {
  return streams() && step.bytes == 0 && run_.call_.bytes > 0 && !run_.call_.is_exchange();
}

/// Nobody waits for a slice of no lines, but the proxy is still told of it, and sends it.
void WorkerRun::pass_empty_step(const Step& step) {
  const GroupLayout& layout = run_.layout_;
  not_before_ += barrier_time();
  for (const Peer& target : step.targets) {
    if (layout.node_of(target.member) == layout.node_of(member_)) continue;
    run_.pipe(*this, target, true).pass_empty();
    if (protocol_ == Protocol::LL128)
      not_before_ += run_.uses_nvlink_ ? run_.config_.nvlink_fence_time : run_.config_.fence_time;
  }
}

Time WorkerRun::barrier_time() const {
  return run_.call_.members > 1 ? run_.config_.step_time[static_cast<std::size_t>(protocol_)] : 0;
}

Time WorkerRun::start_fence() {
  if (!run_.uses_nvlink_) return run_.config_.fence_time;
  return run_.gpus_.fence(run_.now(), gpu_) - run_.now();
}

void WorkerRun::on_slice() {
  if (state_ == State::AwaitsPipes) return begin_if_ready();
  if (state_ == State::AwaitsLastLines) finish_if_done();
}

void WorkerRun::on_room() {
  --slots_out_;
  run_.on_slot_back(member_);
  if (state_ == State::AwaitsPipes) begin_if_ready();
}

void WorkerRun::begin_if_ready() {
  // The flags of a connection to the proxy lie in host memory, and Simple reads them for each
  // slice.
  const bool polls_host = !streams() && (sends_to_network_ || receives_from_network_);
  Time room = not_before_ + (polls_host ? run_.config_.proxy_latency : 0);
  for (const End& target : targets_) room = std::max(room, target.pipe->room_at());
  Time slices = 0;
  for (const End& source : sources_) slices = std::max(slices, source.pipe->next_arrival().first);
  if (room == kNever || slices == kNever) return;
  const Time barrier = synchronises_ ? barrier_time() : 0;
  // LL and LL128 poll the lines themselves, after their barrier. Simple polls a flag before it.
  const Time loading =
      streams() ? std::max(room + barrier, slices) : std::max(room, slices) + barrier;
  // This lies in the past if the HCA has only now reported a slice whose lines came earlier.
  not_before_ = loading + cost_.round;
  stepping_ += barrier + cost_.round + cost_.later_rounds;
  working_ += barrier + cost_.round + std::max(cost_.later_rounds, cost_.block);
  GpuUse& use = run_.use_of(member_);
  use.stepping = std::max(use.stepping, stepping_);
  use.working = std::max(use.working, working_);
  state_ = State::Works;
  run_.set_timer(std::max(not_before_, run_.now()), {this, [this] { move_data(); }});
}

void WorkerRun::move_data() {
  const Time block_left = cost_.block - (run_.now() - not_before_);
  not_before_ += std::max(cost_.later_rounds, cost_.block);
  // A spare warp does the last slice's fence meanwhile, and must join the closing barrier.
  if (synchronises_) not_before_ = std::max(not_before_, fence_end_);
  jobs_left_ = 1;
  if (memory_port_ != nullptr && block_left > 0) {
    ++jobs_left_;
    memory_port_->add(block_left, *this);
  }
  count_use(1, [this](SharedResource& port, Time time) {
    ++jobs_left_;
    port.add(time, *this);
  });
  if (streams()) {
    for (const End& target : targets_) target.pipe->stream();
  }
  on_served();
}

void WorkerRun::on_served() {
  if (--jobs_left_ == 0) finish_if_done();
}

void WorkerRun::finish_if_done() {
  Time end = not_before_;
  for (const End& source : sources_) {
    const Time last = source.pipe->next_arrival().last;
    if (last == kNever) {
      state_ = State::AwaitsLastLines;
      return;
    }
    end = std::max(end, last + cost_.round);
  }
  // Even an end that is due gets an event of its own, or a long chain would recurse.
  const bool is_due = end <= run_.now() && state_ == State::Works;
  state_ = State::Works;
  if (is_due) return finish_step();
  run_.set_timer(std::max(end, run_.now()), {this, [this] { finish_step(); }});
}

Slice WorkerRun::compute(std::vector<Slice> operands) {
  if (worker_.compute) return worker_.compute(next_, std::move(operands), run_.data_);
  return compute_step(run_.call_, describe(next_), member_, std::move(operands), run_.data_);
}

void WorkerRun::finish_step() {
  std::vector<Slice> operands;
  for (const End& source : sources_) {
    Slice operand = source.pipe->take();
    // Across a cut, a ring's slice meets the step of another hop, which may be a little shorter.
    if (operand.bytes != shape_.bytes && (strand_ == nullptr || !strand_->was_cut())) {
      throw InternalError(fmt::format("{}: member {} expected {} bytes in channel {}, and got {}",
                                      run_.scheduled_.algorithm->name(), member_, shape_.bytes,
                                      worker_.channel, operand.bytes));
    }
    if (run_.has_payload_) operands.push_back(std::move(operand));
  }
  Slice result{shape_.bytes};
  std::vector<Slice> own_results;
  if (run_.has_payload_ && shape_.copies_for_each_peer) {
    own_results = copy_for_each_peer(run_.call_, describe(next_), member_, operands, run_.data_);
  } else if (run_.has_payload_) {
    result = compute(std::move(operands));
  }
  // Simple fences whatever it has stored. So does LL128 before it tells the proxy.
  const bool fences =
      protocol_ == Protocol::Simple
          ? synchronises_ && (sends_to_network_ || (shape_.bytes > 0 && !targets_.empty()))
          : protocol_ == Protocol::LL128 && sends_to_network_;
  const Time fence = fences ? start_fence() : 0;
  if (fences) fence_end_ = run_.now() + fence;
  not_before_ = run_.now() + (streams() ? fence : 0);
  slots_out_ += static_cast<int>(targets_.size());
  run_.kernels_[member_].slots_out += static_cast<std::int64_t>(targets_.size());
  // A pipe reads only the request of a step.
  run_.step_.request = request_;
  if (!targets_.empty()) fill_ = 0;
  for (std::size_t index = 0; index < targets_.size(); ++index) {
    Pipe& pipe = *targets_[index].pipe;
    pipe.send(own_results.empty() ? result : own_results[index], run_.step_, fence);
    fill_ = std::max(fill_, pipe.fill());
    if (sends_to_network_)
      run_.data_.network_bytes += on_network(targets_[index].peer, shape_.bytes);
  }
  run_.last_step_ = run_.now();
  advance();
  go_to_next_step();
}

}  // namespace inflight
