#include "models/nccl/call_run.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/link/runtime.h"
#include "models/nccl/network_pipe.h"

namespace inflight {
namespace {

/// Before Hopper, the proxy reads a byte back through the HCA, to be sure that data is in the GPU.
Time flush_latency(const Gpus& gpus) {
  if (gpus.config().model().generation >= GpuModel::kHopper) return 0;
  const HcaConfig& hca = gpus.fabric().config().hca;
  return hca.post_time + 4 * hca.pcie.latency + hca.gpu_memory_latency + hca.poll_time;
}

auto key_of(const WorkerRun& worker, const Peer& peer, bool sends) {
  return std::tuple(worker.channel(), sends ? worker.member() : peer.member,
                    sends ? peer.member : worker.member(), peer.path);
}

}  // namespace

CallRun::CallRun(Communicator& communicator, const ScheduledCall& scheduled)
    : communicator_(communicator),
      gpus_(communicator.gpus()),
      scheduled_(scheduled),
      call_(scheduled.call),
      layout_(communicator.layout()),
      config_(layout_.config()),
      scheduler_(gpus_.scheduler()),
      id_(call_.id),
      has_payload_(gpus_.fabric().runtime().payload && !gpus_.is_trial()),
      uses_nvlink_(layout_.size() > layout_.nodes()),
      reads_from_senders_(config_.model().generation == GpuModel::kAmpere),
      kernels_(call_.members),
      watcher_(communicator.watcher_),
      uses_trees_(scheduled.algorithm->needs_trees(layout_)) {
  data_.uses.resize(layout_.size());
  data_.inputs.resize(has_payload_ ? call_.members : 0);
}

void CallRun::after(Time delay, std::function<void()> action) {
  set_timer(now() + delay, {nullptr, std::move(action)});
}

void CallRun::set_timer(Time at, Timer timer) {
  timers_.push(at, std::move(timer));
  scheduler_.schedule(timer_, at);
}

void CallRun::on_timer() {
  constexpr std::size_t kTimersAhead = 4;
  // The communicator drops this run when it has drained, which happens here.
  const std::shared_ptr<CallRun> alive = shared_from_this();
  while (timers_.next_time() <= scheduler_.now()) {
    const Timer timer = timers_.pop();
    // The workers of a large group do not fit the cache: see Event::prefetch.
    if (const Timer* const far = timers_.peek(2 * kTimersAhead);
        far != nullptr && far->worker != nullptr)
      prefetch_lines(far->worker, sizeof(WorkerRun));
    if (const Timer* const near = timers_.peek(kTimersAhead);
        near != nullptr && near->worker != nullptr)
      near->worker->prefetch_pipes();
    timer.action();
  }
  scheduler_.schedule(timer_, timers_.next_time());
}

Time CallRun::time_in_proxy(int member, Time work) {
  data_.uses[member].in_proxy += work;
  return gpus_.use_proxy(now(), layout_.gpu_of(member), work) - now();
}

void CallRun::start(int member, CallInput input, std::function<void()> on_finish) {
  if (has_payload_) {
    data_.inputs[member] = std::move(input);
    data_.outputs.open(member, call_.output_bytes(member));
  }
  ++members_started_;
  Kernel& kernel = kernels_[member];
  kernel.on_finish = std::move(on_finish);
  kernel.blocks.resize(scheduled_.tuning.channels);
  std::vector<Worker> workers =
      scheduled_.algorithm->workers(call_, layout_, scheduled_.tuning, member);
  kernel.unfinished = static_cast<std::int64_t>(workers.size()) + 1;
  stable_sort_by(workers, [](const Worker& worker) { return worker.batch; });
  for (auto worker = workers.rbegin(); worker != workers.rend(); ++worker) {
    require(worker->channel >= 0 && worker->channel < scheduled_.tuning.channels,
            "a worker's channel is not among those that tune() gave");
    require(worker->warps > 0, "a worker has no warps");
    std::unique_ptr<Block>& block = kernel.blocks[worker->channel];
    if (!block) block = std::make_unique<Block>(scheduler_);
    steps_ += worker->steps;
    block->later.push_back(std::move(*worker));
  }
  // The proxy hears of the call before the kernel is launched.
  for (const std::unique_ptr<Block>& block : kernel.blocks) {
    if (block) open_next_batch(member, *block);
  }
  if (members_started_ == call_.members && !call_.is_exchange()) {
    for (auto& [key, strand] : strands_) strand.close();
  }
  last_step_ = now();
  if (kernel.tree) kernel.tree->start();
  const Time launch =
      config_.launch_latency + (kernel.blocks.size() > 1 ? config_.multi_block_setup : 0);
  after(call_.members == 1 ? 0 : launch, [this, member] {
    for (const std::unique_ptr<Block>& block : kernels_[member].blocks) {
      if (!block) continue;
      for (WorkerRun& worker : block->workers) worker.start();
    }
    count_unacknowledged(member, -1);
  });
}

std::list<WorkerRun>::iterator CallRun::open_next_batch(int member, Block& block) {
  const int batch = block.later.back().batch;
  const auto is_earlier = [batch](const Worker& worker) { return worker.batch != batch; };
  block.running = static_cast<int>(
      std::find_if(block.later.rbegin(), block.later.rend(), is_earlier) - block.later.rbegin());
  for (int index = 0; index < block.running; ++index) {
    block.workers.emplace_back(*this, member, std::move(block.later.back()),
                               block.running > 1 ? &block.memory_port : nullptr);
    block.later.pop_back();
    if (!block.workers.back().has_strand()) ++loose_workers_;
  }
  if (block.later.empty()) block.later.shrink_to_fit();
  return std::prev(block.workers.end(), block.running);
}

Strand* CallRun::strand_for(WorkerRun& worker, const Worker& steps, const Peer& peer, bool sends,
                            bool receives_from_fabric) {
  const Rhythm& rhythm = steps.rhythm;
  if (watcher_ == nullptr || rhythm.steps == 0 || steps.steps / rhythm.steps < Strand::kMinRounds)
    return nullptr;
  const auto [channel, from, to, path] = key_of(worker, peer, sends);
  const auto key = call_.is_exchange() ? std::tuple(channel, from, to)
                                       : std::tuple(uses_trees_ ? 0 : channel, 0, 0);
  const std::int64_t rounds = steps.steps / rhythm.steps;
  const auto [entry, is_new] = strands_.try_emplace(key, rhythm, rounds, *watcher_);
  Strand& strand = entry->second;
  require(strand.join(worker, rhythm, rounds, receives_from_fabric),
          "workers that exchange slices have different rounds");
  if (call_.is_exchange() && !is_new) strand.close();
  return &strand;
}

std::optional<std::vector<Strand*>> CallRun::strands(Time quiet_since) {
  std::vector<Strand*> moving;
  // A contribution that waits for other members is in the fabric, and its timers run.
  if (members_started_ < call_.members)
    return last_step_ < quiet_since && !uses_trees_ ? std::optional(moving) : std::nullopt;
  if (loose_workers_ > 0) return {};
  for (auto& [key, strand] : strands_) {
    if (strand.has_ended()) continue;
    if (strand.is_ending() || (!strand.is_whole() && strand.last_moved() >= quiet_since)) return {};
    if (strand.is_whole()) moving.push_back(&strand);
  }
  if (moving.empty()) return {};
  return moving;
}

void CallRun::on_worker_done(const WorkerRun& worker, double fill) {
  const int member = worker.member();
  const int channel = worker.channel();
  if (!worker.has_strand()) --loose_workers_;
  if (watcher_ != nullptr) watcher_->on_change();
  Kernel& kernel = kernels_[member];
  kernel.fill = std::max(kernel.fill, fill);
  if (Block& block = *kernel.blocks[channel]; --block.running == 0 && !block.later.empty()) {
    // A large all-to-all has a million pipes, of which few are in use at a time.
    block.workers.remove_if([](WorkerRun& each) { return each.close_if_drained(); });
    for (auto next = open_next_batch(member, block); next != block.workers.end(); ++next)
      next->start();
  }
  count_unacknowledged(member, -1);
}

void CallRun::count_unacknowledged(int member, int step) {
  if ((kernels_[member].unfinished += step) == 0) end_kernel(member);
}

void CallRun::end_kernel(int member) {
  Kernel& kernel = kernels_[member];
  kernel.has_ended = true;
  if (kernel.slots_out == 0) {
    kernel.fill = 0;
    ++members_drained_;
  }
  communicator_.end_kernel(member, kernel.fill, std::move(kernel.on_finish));
}

void CallRun::on_slot_back(int member) {
  Kernel& kernel = kernels_[member];
  if (--kernel.slots_out > 0 || !kernel.has_ended) return;
  after(0, [this, member] {
    ++members_drained_;
    communicator_.drain(member, kernels_[member].fill);
    leave_if_drained();
  });
}

CallData CallRun::finish() {
  is_finished_ = true;
  data_.share_left_out =
      static_cast<double>(steps_left_out_) / static_cast<double>(std::max<std::int64_t>(steps_, 1));
  // These are counted only as they happen, and are alike in every round.
  for (GpuUse& use : data_.uses) {
    for (std::int64_t* part : {&use.in_proxy, &use.stepping, &use.working, &use.passing_slices,
                               &use.connection_laps, &use.awaiting_operation})
      *part = std::llround(static_cast<double>(*part) / (1 - data_.share_left_out));
  }
  CallData data = std::move(data_);
  data_.uses.resize(layout_.size());
  leave_if_drained();
  return data;
}

void CallRun::leave_if_drained() {
  if (is_finished_ && members_drained_ == static_cast<std::int64_t>(kernels_.size()))
    communicator_.runs_.erase(std::uint32_t{id_});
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

Pipe& CallRun::pipe(const WorkerRun& worker, const Peer& peer, bool sends) {
  const Communicator::ConnectionKey key = key_of(worker, peer, sends);
  OpenPipe& found = pipes_[key];
  if (found.pipe != nullptr) return *found.pipe;

  const auto& [channel, from, to, path] = key;

  PipeHost& host = *this;
  const int depth = scheduled_.tuning.depth;
  if (peer.path == Peer::Path::Tree) {
    std::optional<TreePort>& port = kernels_[from].tree;
    if (!port) {
      port.emplace(
          host,
          TreePort::Config{call_, layout_, gpus_, from, depth, flush_latency(gpus_),
                           scheduled_.is_low_latency},
          gpus_.is_trial() ? nullptr : &communicator_.tree_of(from, scheduled_.is_low_latency));
    }
    return *(found.pipe = &port->add_channel());
  }
  if (layout_.node_of(from) == layout_.node_of(to)) {
    // The receiver of a reduction polls its senders' flags with a load that NVSwitch reduces.
    const Time latency =
        peer.path == Peer::Path::SwitchReduce ? config_.switch_latency : config_.nvlink_latency;
    found.owned = std::make_unique<Pipe>(host, depth, latency);
  } else {
    const NetworkPipe::Config config{layout_.gateway(from, to),
                                     to,
                                     peer.path == Peer::Path::Shared,
                                     worker.protocol(),
                                     depth,
                                     config_,
                                     flush_latency(gpus_),
                                     gpus_.fabric().config().hca.pcie.latency};
    found.owned = std::make_unique<NetworkPipe>(host, config, communicator_.connection(key));
  }
  return *(found.pipe = found.owned.get());
}

void CallRun::close_pipe(const WorkerRun& worker, const Peer& peer, bool sends) {
  const auto found = pipes_.find(key_of(worker, peer, sends));
  if (found->second.owned && ++found->second.closed_ends == 2) pipes_.erase(found);
}

}  // namespace inflight
