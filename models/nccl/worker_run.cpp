#include "models/nccl/worker_run.h"

#include <fmt/core.h>

#include <boost/container/flat_map.hpp>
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

bool fits(std::optional<Bytes> offset, Bytes bytes, const std::vector<std::byte>& buffer) {
  return !offset || (*offset >= 0 && *offset + bytes <= static_cast<Bytes>(buffer.size()));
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

/// Goes through the steps once beforehand, as NCCL's host side does for its proxy.
void WorkerRun::open_pipes() {
  boost::container::flat_map<std::tuple<bool, int, Path>, Pipe::Load> loads;
  for (std::int64_t index = 0; index < worker_.steps; ++index) {
    const Step& step = describe(index);
    if (has_no_lines(step)) continue;
    if (run_.has_payload_ && step.rail.layout == nullptr && !worker_.compute)
      run_.require(fits(step.input, step.bytes, run_.data_.inputs[member_]) &&
                       fits(step.output, step.bytes, run_.data_.outputs[member_]),
                   "a step reaches outside its member's input or output");
    for (const bool sends : {false, true}) {
      for (const Peer& peer : sends ? step.targets : step.sources) {
        Pipe::Load& load = loads[{sends, peer.member, peer.path}];
        ++load.slices;
        load.window = worker_.window;
        load.largest = std::max({load.largest, step.bytes, step.request.length});
      }
    }
  }
  has_pipes_ = !loads.empty();
  for (const auto& [end, load] : loads) {
    const auto& [sends, member, path] = end;
    run_.require(member >= 0 && member < run_.call_.members,
                 "a step has a peer that is no member of the call");
    Pipe& pipe = run_.pipe(*this, {member, path}, sends);
    (pipe.*(sends ? &Pipe::open_sender : &Pipe::open_receiver))(load, *this);
  }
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
    ends.push_back({peer, &run_.pipe(*this, peer, sends), layout.gpu_of(holder)});
  }
  return true;
}

void WorkerRun::count_operands() {
  const GroupLayout& layout = run_.layout_;
  shape_.sources = shape_.remote_sources = shape_.local_targets = shape_.remote_targets = 0;
  shape_.has_switch_load = sends_to_network_ = receives_from_network_ = false;
  const auto is_on_network = [&](const Peer& peer) {
    return peer.path == Path::Tree || layout.node_of(peer.member) != layout.node_of(member_);
  };
  for (const End& source : sources_) {
    receives_from_network_ = receives_from_network_ || is_on_network(source.peer);
    if (source.peer.path == Path::SwitchReduce) {
      shape_.has_switch_load = true;
    } else {
      ++(source.gpu == gpu_ ? shape_.sources : shape_.remote_sources);
    }
  }
  bool has_multicast = false;
  for (const auto& [peer, pipe, gpu] : targets_) {
    if (peer.path == Path::SwitchMulticast) {
      has_multicast = true;
    } else {
      ++(gpu == gpu_ ? shape_.local_targets : shape_.remote_targets);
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
  go_to_next_step();
}

bool WorkerRun::close_if_drained() {
  if (slots_out_ > 0) return false;
  for (const End& source : sources_) run_.close_pipe(*this, source.peer, false);
  for (const End& target : targets_) run_.close_pipe(*this, target.peer, true);
  return true;
}

void WorkerRun::go_to_next_step() {
  for (; next_ < worker_.steps; ++next_, ++run_.steps_done_) {
    const Step& step = describe(next_);
    if (does_nothing(step)) continue;
    if (has_no_lines(step)) {
      pass_empty_step(step);
      continue;
    }
    shape_.bytes = step.bytes;
    shape_.has_input = step.input.has_value();
    shape_.has_output = step.output.has_value();
    shape_.copies_for_each_peer = step.rail.is_each_peers;
    synchronises_ = step.synchronises;
    request_ = step.request;
    const bool has_new_sources = find_pipes(step.sources, false, sources_);
    if (find_pipes(step.targets, true, targets_) || has_new_sources) count_operands();
    // A group of one launches no kernel.
    if (run_.call_.members > 1)
      cost_ = step.moves_data ? cost_of(shape_, run_.config_) : StepCost{};
    state_ = State::AwaitsPipes;
    return begin_if_ready();
  }
  state_ = State::Idle;
  run_.set_timer(std::max(not_before_, fence_end_),
                 {this, [this] { run_.on_worker_done(member_, worker_.channel, fill_); }});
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
  state_ = State::Works;
  run_.set_timer(std::max(not_before_, run_.now()), {this, [this] { move_data(); }});
}

void WorkerRun::move_data() {
  run_.gpus_.note_copying(gpu_, cost_.block / run_.scheduled_.tuning.channels);
  const Time block_left = cost_.block - (run_.now() - not_before_);
  not_before_ += std::max(cost_.later_rounds, cost_.block);
  // A spare warp does the last slice's fence meanwhile, and must join the closing barrier.
  if (synchronises_) not_before_ = std::max(not_before_, fence_end_);
  jobs_left_ = 1;
  if (memory_port_ != nullptr && block_left > 0) {
    ++jobs_left_;
    memory_port_->add(block_left, *this);
  }
  if (shape_.bytes > 0 &&
      (shape_.has_switch_load || shape_.remote_sources + shape_.remote_targets > 0))
    use_nvlink();
  if (streams()) {
    for (const End& target : targets_) target.pipe->stream();
  }
  on_served();
}

void WorkerRun::use_nvlink() {
  const Bytes bytes = with_flags(protocol_, shape_.bytes);
  const auto send = [&](int gpu, Switching switching) {
    ++jobs_left_;
    run_.gpus_.send(gpu, bytes, switching, *this);
  };
  const auto receive = [&](int gpu, Switching switching) {
    ++jobs_left_;
    run_.gpus_.receive(gpu, bytes, switching, *this);
  };
  for (const End& source : sources_) {
    if (source.peer.path == Path::SwitchReduce) {
      send(source.gpu, Switching::Collective);
    } else if (source.gpu != gpu_) {
      send(source.gpu, Switching::Plain);
      receive(gpu_, Switching::Plain);
    }
  }
  if (shape_.has_switch_load) receive(gpu_, Switching::Collective);
  bool has_multicast = false;
  for (const End& target : targets_) {
    if (target.peer.path == Path::SwitchMulticast) {
      receive(target.gpu, Switching::Collective);
      if (!std::exchange(has_multicast, true)) send(gpu_, Switching::Collective);
    } else if (target.gpu != gpu_) {
      send(gpu_, Switching::Plain);
      receive(target.gpu, Switching::Plain);
    }
  }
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
    if (operand.bytes != shape_.bytes) {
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
  }
  ++next_;
  ++run_.steps_done_;
  go_to_next_step();
}

}  // namespace inflight
