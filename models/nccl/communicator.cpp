#include "models/nccl/communicator.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/nccl/call_run.h"
#include "models/nccl/host_run.h"
#include "models/nccl/network_connection.h"

namespace inflight {

Communicator::Communicator(Gpus& gpus, std::vector<int> members)
    : gpus_(gpus), layout_(gpus, std::move(members)), backlogs_(layout_.size()) {}

Communicator::~Communicator() = default;

std::vector<std::vector<int>> Communicator::rails() const {
  std::vector<std::vector<int>> rails(layout_.rails());
  for (int node = 0; node < layout_.nodes(); ++node) {
    for (int rail = 0; rail < layout_.rails(); ++rail) {
      rails[rail].push_back(gpus_.hca_of(layout_.gpu_of(layout_.node(node).heads[rail])));
    }
  }
  return rails;
}

void Communicator::join_trees(const TreeGrant& grant) {
  for (const bool is_low_latency : {false, true}) {
    const TreeGrant::Kind& granted = is_low_latency ? grant.low_latency : grant.streaming;
    Trees& trees = is_low_latency ? low_latency_ : streaming_;
    trees.refusal = granted.refusal;
    trees.plans = granted.rails;
    for (const TreePlan& plan : granted.rails)
      trees.rails.push_back(std::make_unique<RailTree>(gpus_.fabric(), plan, is_low_latency));
  }
}

std::string Communicator::tree_refusal(const CollectiveCall& call, bool is_low_latency) const {
  const Trees& trees = is_low_latency ? low_latency_ : streaming_;
  if (!trees.refusal.empty()) return trees.refusal;
  const FabricConfig& config = gpus_.fabric().config();
  const DataType accumulator =
      reduces(call.kind) ? config.sharp.accumulator_type(call.type, call.op) : call.type;
  const Bytes slot = config.link.mtu * size_of(accumulator) / size_of(call.type);
  for (const auto& rail : trees.rails) {
    if (rail->least_memory() >= slot) continue;
    return fmt::format("a slot of {} sums takes {}, more than the tree's share of sharp.buffer",
                       name_of(accumulator), readable_bytes(slot));
  }
  return "";
}

NetworkConnection& Communicator::connection(const ConnectionKey& key) {
  const auto& [channel, from, to, path] = key;
  const int gateway = layout_.gateway(from, to);
  std::unique_ptr<NetworkConnection>& found =
      connections_[{channel, path == Peer::Path::Shared ? gateway : from, to, path}];
  if (!found) {
    found = std::make_unique<NetworkConnection>(gpus_, gpus_.hca_of(layout_.gpu_of(gateway)),
                                                gpus_.hca_of(layout_.gpu_of(to)));
  }
  return *found;
}

RailTree& Communicator::tree_of(int head, bool is_low_latency) {
  const std::vector<int>& heads = layout_.node(layout_.node_of(head)).heads;
  return *(is_low_latency ? low_latency_ : streaming_)
              .rails.at(std::find(heads.begin(), heads.end(), head) - heads.begin());
}

void Communicator::start(int member, const ScheduledCall& scheduled, CallInput input,
                         std::function<void()> on_finish) {
  std::shared_ptr<RunningCall>& run = runs_[scheduled.call.id];
  if (!run && scheduled.algorithm->name() == kHostSharp)
    run = std::make_shared<HostRun>(*this, scheduled);
  if (!run) run = std::make_shared<CallRun>(*this, scheduled);
  run->start(member, std::move(input), std::move(on_finish));
}

CallData Communicator::finish(const CollectiveCall& call) {
  return std::shared_ptr(runs_.at(call.id))->finish();
}

void Communicator::count(const std::vector<GpuUse>& uses) {
  last_uses_ = uses;
  for (int member = 0; member < static_cast<int>(uses.size()); ++member)
    gpus_.count(layout_.gpu_of(member), uses[member]);
}

void Communicator::end_kernel(int member, double fill, std::function<void()> on_finish) {
  backlogs_[member].on_room = std::move(on_finish);
  drain(member, -fill);
}

void Communicator::drain(int member, double fill) {
  constexpr double kFull = 1 + 1e-6;
  Backlog& backlog = backlogs_[member];
  backlog.fill -= fill;
  if (backlog.on_room && backlog.fill < kFull) std::exchange(backlog.on_room, nullptr)();
}

bool Communicator::owns(Lid lid, std::uint32_t queue_pair) const {
  const auto ends_there = [&](const auto& owner) { return owner->ends_at(lid, queue_pair); };
  return any_of(streaming_.rails, ends_there) || any_of(low_latency_.rails, ends_there) ||
         any_of(connections_, [&](const auto& entry) { return ends_there(entry.second); });
}

std::optional<std::vector<Strand*>> Communicator::strands(const CollectiveCall& call,
                                                          Time quiet_since) const {
  return runs_.at(call.id)->strands(quiet_since);
}

double Communicator::progress(const CollectiveCall& call) const {
  return runs_.at(call.id)->progress();
}

}  // namespace inflight
