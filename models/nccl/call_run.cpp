#include "models/nccl/call_run.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "models/nccl/slice.h"

namespace inflight {
namespace {

using Path = Peer::Path;

constexpr int kMaxCachedMembers = 32;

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

bool fits(std::optional<Bytes> offset, Bytes bytes, const std::vector<std::byte>& buffer) {
  return !offset || (*offset >= 0 && *offset + bytes <= static_cast<Bytes>(buffer.size()));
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
  set_timer(delay, {nullptr, nullptr, std::move(action)});
}

void CallRun::after_on(const Pipe& pipe, const PipeUser* user, Time delay,
                       std::function<void()> action) {
  set_timer(delay, {&pipe, static_cast<const Task*>(user), std::move(action)});
}

void CallRun::set_timer(Time delay, Timer timer) {
  timers_.push(scheduler_.now() + delay, std::move(timer));
  scheduler_.schedule(timer_, timers_.next_time());
}

void CallRun::on_timer() {
  // The communicator drops this run when its last member finishes, which may happen here.
  const std::shared_ptr<CallRun> alive = shared_from_this();
  while (timers_.next_time() <= scheduler_.now()) {
    const Timer timer = timers_.pop();
    if (call_.members > kMaxCachedMembers) prefetch();
    timer.action();
  }
  scheduler_.schedule(timer_, timers_.next_time());
}

/// In three depths, like Event::prefetch.
void CallRun::prefetch() const {
  constexpr std::size_t kTimersPerDepth = 4;
  if (const Timer* const timer = timers_.peek(3 * kTimersPerDepth)) {
    if (timer->pipe != nullptr) prefetch_lines(timer->pipe, sizeof(Pipe));
    if (timer->task != nullptr) prefetch_lines(timer->task, sizeof(Task));
  }
  if (const Timer* const timer = timers_.peek(2 * kTimersPerDepth);
      timer != nullptr && timer->task != nullptr) {
    const Task& task = *timer->task;
    const bool finishes = timer->pipe == nullptr;
    if (finishes) prefetch_captures(task.worker.describe, 3 * kCacheLine);
    if (finishes || task.is_waiting) {
      prefetch_lines(task.block);
      for (const Ends* ends : {&task.sources, &task.targets}) {
        for (const End& end : *ends) prefetch_lines(end.pipe, (finishes ? 2 : 1) * kCacheLine);
      }
    }
  }
  if (const Timer* const timer = timers_.peek(kTimersPerDepth);
      timer != nullptr && timer->task != nullptr && timer->pipe == nullptr) {
    for (const End& source : timer->task->sources) source.pipe->prefetch_take();
    for (const End& target : timer->task->targets) target.pipe->prefetch_send();
    if (const Task* const rival = timer->task->block->first_ready)
      prefetch_lines(rival, sizeof(Task));
  }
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
    require(worker.channel >= 0 && worker.channel < scheduled_.tuning.channels,
            "a worker's channel is not among those that tune() gave");
    Block& block = kernel.blocks[worker.channel];
    steps_ += worker.steps;
    open_pipes(kernel.tasks.emplace_back(member, std::move(worker), block));
  }
  if (kernel.tree) kernel.tree->start();
  kernel.unfinished = static_cast<std::int64_t>(kernel.tasks.size()) + 1;
  const Time setup = scheduled_.tuning.protocol == Protocol::LL128 ? config_.ll128_setup : 0;
  after(call_.members == 1 ? 0 : config_.launch_latency + setup, [this, member] {
    for (Task& task : kernels_[member].tasks) go_to_next_step(task);
    count_unacknowledged(member, -1);
  });
}

void CallRun::require(bool holds, const char* otherwise) const {
  if (!holds)
    throw InternalError(
        fmt::format("in the algorithm {}, {}", scheduled_.algorithm->name(), otherwise));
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
                                     flush_latency_,
                                     communicator_.gpus().fabric().config().hca.pcie.latency};
    own_pipes_.push_back(
        std::make_unique<NetworkPipe>(host, config, communicator_.connection(key)));
  }
  return *(found = own_pipes_.back().get());
}

const Step& CallRun::describe(const Task& task, std::int64_t index) {
  step_.sources.clear();
  step_.targets.clear();
  step_ = {0, {}, {}, std::move(step_.sources), std::move(step_.targets), false, true, {}};
  task.worker.describe(index, step_);
  return step_;
}

/// Goes through the worker's steps once beforehand, as NCCL's host side does for its proxy.
void CallRun::open_pipes(Task& task) {
  std::map<std::tuple<bool, int, Path>, Pipe::Load> loads;
  for (std::int64_t index = 0; index < task.worker.steps; ++index) {
    const Step& step = describe(task, index);
    if (has_payload_)
      require(fits(step.input, step.bytes, data_.inputs[task.member]) &&
                  fits(step.output, step.bytes, data_.outputs[task.member]),
              "a step reaches outside its member's input or output");
    for (const bool sends : {false, true}) {
      for (const Peer& peer : sends ? step.targets : step.sources) {
        Pipe::Load& load = loads[{sends, peer.member, peer.path}];
        ++load.slices;
        load.largest = std::max({load.largest, step.bytes, step.request.length});
      }
    }
  }
  for (const auto& [end, load] : loads) {
    const auto& [sends, member, path] = end;
    require(member >= 0 && member < call_.members,
            "a step has a peer that is no member of the call");
    Pipe& opened = pipe(task, {member, path}, sends);
    opened.note_user(sends, task);
    (opened.*(sends ? &Pipe::open_sender : &Pipe::open_receiver))(load,
                                                                  [this, &task] { wake(task); });
  }
}

/// Most steps have the same peers as the step before, and then keep its pipes.
void CallRun::find_pipes(const Task& task, const Peers& peers, bool sends, Ends& ends) {
  if (std::equal(peers.begin(), peers.end(), ends.begin(), ends.end(),
                 [](const Peer& peer, const End& end) {
                   return peer.member == end.peer.member && peer.path == end.peer.path;
                 }))
    return;
  ends.clear();
  for (const Peer& peer : peers) ends.push_back({peer, &pipe(task, peer, sends)});
}

void CallRun::go_to_next_step(Task& task) {
  for (; task.next < task.worker.steps; ++task.next, ++steps_done_) {
    const Step& step = describe(task, task.next);
    if (does_nothing(step)) continue;
    task.has_input = step.input.has_value();
    task.has_output = step.output.has_value();
    task.synchronises = step.synchronises;
    task.bytes = step.bytes;
    task.request = step.request;
    find_pipes(task, step.sources, false, task.sources);
    find_pipes(task, step.targets, true, task.targets);
    task.is_waiting = true;
    task.waiting_since = now();
    return wake(task);
  }
  count_unacknowledged(task.member, -1);
}

void CallRun::wake(Task& task) {
  if (!task.is_waiting) return;
  for (const End& source : task.sources) {
    if (!source.pipe->has_slice()) return;
  }
  for (const End& target : task.targets) {
    if (!target.pipe->has_room()) return;
  }
  task.is_waiting = false;
  Block& block = *task.block;
  (block.first_ready == nullptr ? block.first_ready : block.last_ready->next_ready) = &task;
  block.last_ready = &task;
  run_next(block);
}

void CallRun::run_next(Block& block) {
  if (block.is_busy || block.first_ready == nullptr) return;
  block.is_busy = true;
  Task& task = *block.first_ready;
  block.first_ready = std::exchange(task.next_ready, nullptr);
  const Time barrier = task.synchronises
                           ? config_.step_time[static_cast<std::size_t>(scheduled_.tuning.protocol)]
                           : 0;
  const Time in_block = call_.members == 1 ? 0 : time_of(task) + barrier;
  const Time in_worker = call_.members == 1 ? 0 : time_to_add(task) - head_start(task) + barrier;
  if (in_worker <= in_block) {
    return set_timer(in_block, {nullptr, &task, [this, &task] {
                                  finish_step(task);
                                  release(*task.block);
                                  go_to_next_step(task);
                                }});
  }
  set_timer(in_block, {nullptr, &task, [this, &block] { release(block); }});
  set_timer(in_worker, {nullptr, &task, [this, &task] {
                          finish_step(task);
                          go_to_next_step(task);
                        }});
}

void CallRun::release(Block& block) {
  block.is_busy = false;
  block.idle_since = now();
  run_next(block);
}

/// How long the step has already been at work on slices that were still arriving.
Time CallRun::head_start(const Task& task) const {
  if (task.sources.empty()) return 0;
  Time since = std::max(task.waiting_since, task.block->idle_since);
  for (const End& source : task.sources) since = std::max(since, source.pipe->readable_since());
  return std::max<Time>(now() - since, 0);
}

/// NCCL's threads fetch and add one operand after another. What NVSwitch has added is one operand.
Time CallRun::time_to_add(const Task& task) const {
  const auto in_switch =
      std::count_if(task.sources.begin(), task.sources.end(),
                    [](const End& end) { return end.peer.path == Path::SwitchReduce; });
  const std::int64_t operands = (task.has_input ? 1 : 0) +
                                static_cast<std::int64_t>(task.sources.size()) -
                                std::max<std::int64_t>(in_switch - 1, 0);
  return time_at(config_.warp_add_rate * task.worker.warps,
                 std::max<std::int64_t>(operands - 1, 0) * task.bytes);
}

Time CallRun::time_of(const Task& task) {
  Gpus& gpus = communicator_.gpus();
  const Protocol protocol = scheduled_.tuning.protocol;
  const Time now = scheduler_.now();
  const int own = layout_.gpu_of(task.member);
  const Bytes flagged = with_flags(protocol, task.bytes);
  Bytes moved = (task.has_input ? task.bytes : 0) + (task.has_output ? task.bytes : 0);
  Time links_done = now;
  const auto send = [&](int gpu) {
    links_done = std::max(links_done, gpus.send(now, gpu, flagged));
  };
  const auto receive = [&](int gpu) {
    links_done = std::max(links_done, gpus.receive(now, gpu, flagged));
  };

  bool has_pulled = false;
  for (const auto& [source, its_pipe] : task.sources) {
    if (source.path == Path::SwitchReduce) {
      send(layout_.gpu_of(source.member));
      if (std::exchange(has_pulled, true)) continue;
      receive(own);
    }
    moved += flagged;
  }
  bool has_multicast = false;
  for (const auto& [target, its_pipe] : task.targets) {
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
  for (const End& source : task.sources) {
    Slice operand = source.pipe->take();
    if (operand.bytes != task.bytes) {
      throw InternalError(fmt::format("{}: member {} expected {} bytes in channel {}, and got {}",
                                      scheduled_.algorithm->name(), task.member, task.bytes,
                                      task.worker.channel, operand.bytes));
    }
    if (has_payload_) operands.push_back(std::move(operand));
  }
  const Slice result = has_payload_ ? compute_step(call_, describe(task, task.next), task.member,
                                                   std::move(operands), data_)
                                    : Slice{task.bytes};
  // A pipe reads only the request of a step.
  step_.request = task.request;
  for (const End& target : task.targets) target.pipe->send(result, step_);
  ++task.next;
  ++steps_done_;
}

}  // namespace inflight
