#include "models/gpu/call_run.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"
#include "models/gpu/step_data.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

using Path = Peer::Path;

/// Before Hopper, the proxy reads a byte back through the HCA, to be sure that data is in the GPU.
Time flush_latency(const Gpus& gpus, Protocol protocol) {
  if (gpus.config().model().generation >= GpuModel::kHopper || protocol != Protocol::Simple)
    return 0;
  const HcaConfig& hca = gpus.fabric().config().hca;
  return hca.post_time + 4 * hca.pcie.latency + hca.gpu_memory_latency + hca.poll_time;
}

bool does_nothing(const Step& step) {
  return !step.input && step.sources.empty() && step.targets.empty();
}

}  // namespace

CallRun::CallRun(Communicator& communicator, const ScheduledCall& scheduled)
    : communicator_(communicator),
      scheduled_(scheduled),
      call_(scheduled.call),
      layout_(communicator.layout()),
      config_(layout_.config()),
      scheduler_(communicator.gpus().fabric().runtime().calendar),
      has_payload_(communicator.gpus().fabric().runtime().payload),
      flush_latency_(flush_latency(communicator.gpus(), scheduled.tuning.protocol)),
      kernels_(call_.members) {
  data_.inputs.resize(has_payload_ ? call_.members : 0);
  data_.outputs.resize(data_.inputs.size());
}

void CallRun::after(Time delay, std::function<void()> action) {
  timers_.push_back({scheduler_.now() + delay, turns_++, std::move(action)});
  std::push_heap(timers_.begin(), timers_.end());
  scheduler_.schedule(timer_, timers_.front().at);
}

void CallRun::on_timer() {
  // The last member's finishing ends the run.
  const std::shared_ptr<CallRun> alive = shared_from_this();
  while (!timers_.empty() && timers_.front().at <= scheduler_.now()) {
    std::pop_heap(timers_.begin(), timers_.end());
    const std::function<void()> action = std::move(timers_.back().action);
    timers_.pop_back();
    action();
  }
  if (!timers_.empty()) scheduler_.schedule(timer_, timers_.front().at);
}

void CallRun::count_unacknowledged(int member, int step) {
  Kernel& kernel = kernels_[member];
  if ((kernel.unfinished += step) == 0) std::exchange(kernel.on_finish, nullptr)();
}

Time CallRun::time_to_scan(int member, Bytes bytes) {
  return communicator_.gpus().scan(now(), layout_.gpu_of(member), bytes) - now();
}

void CallRun::start(int member, std::vector<std::byte> input, std::function<void()> on_finish) {
  if (has_payload_) {
    data_.inputs[member] = std::move(input);
    data_.outputs[member].resize(call_.output_bytes(member));
  }
  ++members_started_;
  Kernel& kernel = kernels_[member];
  kernel.on_finish = std::move(on_finish);
  kernel.blocks.resize(scheduled_.tuning.channels);
  for (Worker& worker : scheduled_.algorithm->workers(call_, layout_, scheduled_.tuning, member)) {
    Block* const block = &kernel.blocks.at(worker.channel);
    steps_ += worker.steps;
    open_pipes(kernel.tasks.emplace_back(Task{member, std::move(worker), block}));
  }
  if (kernel.tree) kernel.tree->start();
  kernel.unfinished = static_cast<std::int64_t>(kernel.tasks.size()) + 1;
  const Time setup = scheduled_.tuning.protocol == Protocol::LL128 ? config_.ll128_setup : 0;
  after(call_.members == 1 ? 0 : config_.launch_latency + setup, [this, member] {
    for (Task& task : kernels_[member].tasks) go_to_next_step(task);
    count_unacknowledged(member, -1);
  });
}

double CallRun::progress() const {
  return static_cast<double>(steps_done_ * members_started_) /
         static_cast<double>(std::max<std::int64_t>(steps_, 1) * call_.members);
}

Pipe& CallRun::pipe(const Task& task, const Peer& peer, bool sends) {
  const int from = sends ? task.member : peer.member;
  const int to = sends ? peer.member : task.member;
  const Communicator::ConnectionKey key{task.worker.channel, from, to, peer.path};
  Pipe*& found = pipes_[key];
  if (found != nullptr) return *found;

  PipeHost& host = *this;
  const Tuning& tuning = scheduled_.tuning;
  if (peer.path == Path::Tree) {
    std::optional<TreePort>& port = kernels_[from].tree;
    if (!port) {
      port.emplace(host,
                   TreePort::Config{call_, layout_, communicator_.gpus(), from, tuning.depth,
                                    flush_latency_},
                   communicator_.tree_of(from, scheduled_.is_low_latency));
    }
    return *(found = &port->add_channel());
  }
  if (layout_.node_of(from) == layout_.node_of(to)) {
    own_pipes_.push_back(std::make_unique<Pipe>(host, tuning.depth, config_.nvlink_latency));
  } else {
    const NetworkPipe::Config config{call_.id,
                                     from,
                                     tuning.protocol,
                                     tuning.depth,
                                     config_.proxy_latency,
                                     layout_.gateway(from, to) == from ? 0 : config_.nvlink_latency,
                                     flush_latency_};
    own_pipes_.push_back(
        std::make_unique<NetworkPipe>(host, config, communicator_.connection(key)));
  }
  return *(found = own_pipes_.back().get());
}

void CallRun::describe(Task& task, std::int64_t index) {
  Step& step = task.step;
  step.sources.clear();
  step.targets.clear();
  step = {0, {}, {}, std::move(step.sources), std::move(step.targets), false, true, {}};
  task.worker.describe(index, step);
}

/// Goes through the worker's steps once beforehand, as NCCL's host side does for its proxy.
void CallRun::open_pipes(Task& task) {
  std::map<std::tuple<bool, int, Path>, Pipe::Load> loads;
  for (std::int64_t index = 0; index < task.worker.steps; ++index) {
    describe(task, index);
    for (const bool sends : {false, true}) {
      for (const Peer& peer : sends ? task.step.targets : task.step.sources) {
        Pipe::Load& load = loads[{sends, peer.member, peer.path}];
        ++load.slices;
        load.largest = std::max({load.largest, task.step.bytes, task.step.request.length});
      }
    }
  }
  for (const auto& [end, load] : loads) {
    const auto& [sends, member, path] = end;
    Pipe& opened = pipe(task, {member, path}, sends);
    (opened.*(sends ? &Pipe::open_sender : &Pipe::open_receiver))(load,
                                                                  [this, &task] { wake(task); });
  }
}

/// Most steps have the peers of the one before.
void CallRun::find_pipes(const Task& task, const Peers& peers, bool sends, Ends& ends) {
  if (peers.size() == ends.peers.size() &&
      std::equal(peers.begin(), peers.end(), ends.peers.begin(), [](const Peer& a, const Peer& b) {
        return a.member == b.member && a.path == b.path;
      }))
    return;
  ends.peers = peers;
  ends.pipes.clear();
  for (const Peer& peer : peers) ends.pipes.push_back(&pipe(task, peer, sends));
}

void CallRun::go_to_next_step(Task& task) {
  for (; task.next < task.worker.steps; ++task.next, ++steps_done_) {
    describe(task, task.next);
    if (does_nothing(task.step)) continue;
    find_pipes(task, task.step.sources, false, task.sources);
    find_pipes(task, task.step.targets, true, task.targets);
    task.is_waiting = true;
    task.waiting_since = now();
    return wake(task);
  }
  count_unacknowledged(task.member, -1);
}

void CallRun::wake(Task& task) {
  if (!task.is_waiting ||
      !std::all_of(task.sources.pipes.begin(), task.sources.pipes.end(),
                   std::mem_fn(&Pipe::has_slice)) ||
      !std::all_of(task.targets.pipes.begin(), task.targets.pipes.end(),
                   std::mem_fn(&Pipe::has_room))) {
    return;
  }
  task.is_waiting = false;
  task.block->ready.push(&task);
  run_next(*task.block);
}

void CallRun::run_next(Block& block) {
  if (block.is_busy || block.ready.empty()) return;
  block.is_busy = true;
  Task& task = *block.ready.pop();
  const Step& step = task.step;
  const Time barrier = step.synchronises
                           ? config_.step_time[static_cast<std::size_t>(scheduled_.tuning.protocol)]
                           : 0;
  const Time in_block = call_.members == 1 ? 0 : time_of(task) + barrier;
  const Time in_worker = call_.members == 1 ? 0 : time_to_add(task) - head_start(task) + barrier;
  if (in_worker > in_block) after(in_block, [this, &block] { release(block); });
  after(std::max(in_block, in_worker), [this, &task, holds_block = in_worker <= in_block] {
    finish_step(task);
    if (holds_block) release(*task.block);
    go_to_next_step(task);
  });
}

void CallRun::release(Block& block) {
  block.is_busy = false;
  block.idle_since = now();
  run_next(block);
}

/// How long the step has already been at work on slices that were still arriving.
Time CallRun::head_start(const Task& task) const {
  if (task.sources.pipes.empty()) return 0;
  Time since = std::max(task.waiting_since, task.block->idle_since);
  for (const Pipe* source : task.sources.pipes) since = std::max(since, source->readable_since());
  return std::max<Time>(now() - since, 0);
}

/// NCCL's threads fetch and add one operand after another. What NVSwitch has added is one operand.
Time CallRun::time_to_add(const Task& task) const {
  const Step& step = task.step;
  const auto in_switch =
      std::count_if(step.sources.begin(), step.sources.end(),
                    [](const Peer& peer) { return peer.path == Path::SwitchReduce; });
  const std::int64_t operands = (step.input ? 1 : 0) +
                                static_cast<std::int64_t>(step.sources.size()) -
                                std::max<std::int64_t>(in_switch - 1, 0);
  return time_at(config_.warp_add_rate * task.worker.warps,
                 std::max<std::int64_t>(operands - 1, 0) * step.bytes);
}

Time CallRun::time_of(const Task& task) {
  Gpus& gpus = communicator_.gpus();
  const Step& step = task.step;
  const Protocol protocol = scheduled_.tuning.protocol;
  const Time now = scheduler_.now();
  const int own = layout_.gpu_of(task.member);
  const Bytes flagged = with_flags(protocol, step.bytes);
  Bytes moved = (step.input ? step.bytes : 0) + (step.output ? step.bytes : 0);
  Time links_done = now;
  const auto send = [&](int gpu) {
    links_done = std::max(links_done, gpus.send(now, gpu, flagged));
  };
  const auto receive = [&](int gpu) {
    links_done = std::max(links_done, gpus.receive(now, gpu, flagged));
  };

  bool has_pulled = false;
  for (const Peer& source : step.sources) {
    if (source.path == Path::SwitchReduce) {
      send(layout_.gpu_of(source.member));
      if (std::exchange(has_pulled, true)) continue;
      receive(own);
    }
    moved += flagged;
  }
  bool has_multicast = false;
  for (const Peer& target : step.targets) {
    if (target.path == Path::SwitchMulticast) {
      receive(layout_.gpu_of(target.member));
      if (std::exchange(has_multicast, true)) continue;
      send(own);
    } else if (target.path != Path::SwitchReduce) {
      const bool is_local = layout_.node_of(target.member) == layout_.node_of(task.member);
      if (const int next = is_local ? target.member : layout_.gateway(task.member, target.member);
          next != task.member) {
        send(own);
        receive(layout_.gpu_of(next));
      }
    }
    moved += flagged;
  }
  const Time copying = time_at(config_.channel_rate, moved);
  gpus.note_copying(own, copying / scheduled_.tuning.channels);
  return std::max(copying - head_start(task), links_done - now);
}

void CallRun::finish_step(Task& task) {
  std::vector<Slice> operands;
  for (Pipe* source : task.sources.pipes) {
    Slice operand = source->take();
    if (operand.bytes != task.step.bytes) {
      throw InternalError(fmt::format("{}: member {} expected {} bytes in channel {}, and got {}",
                                      scheduled_.algorithm->name(), task.member, task.step.bytes,
                                      task.worker.channel, operand.bytes));
    }
    if (has_payload_) operands.push_back(std::move(operand));
  }
  const Slice result = has_payload_
                           ? compute_step(call_, task.step, task.member, std::move(operands), data_)
                           : Slice{task.step.bytes};
  for (Pipe* target : task.targets.pipes) target->send(result, task.step);
  ++task.next;
  ++steps_done_;
}

}  // namespace inflight
