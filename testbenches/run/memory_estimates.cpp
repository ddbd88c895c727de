#include "testbenches/run/memory_estimates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "models/base/text.h"
#include "models/nccl/pipe.h"
#include "testbenches/run/call_payload.h"
#include "testbenches/run/usable_memory.h"
#include "traces/workload/workload_shape.h"

namespace inflight {
namespace {

constexpr double kBytesPerCall = 4.2 * kKiB;
constexpr double kBytesPerWorker = 0.6 * kKiB;
constexpr double kBytesPerWaitingWorker = 0.18 * kKiB;
constexpr double kBytesPerLocalPipe = 0.6 * kKiB;
constexpr double kBytesPerTreeChannel = 2.5 * kKiB;
/// The share of its slots that a pipe has in use: within a node, and at each end between nodes.
constexpr double kLocalPipeFill = 0.25;
constexpr double kNetworkPipeFill = 0.2;

/// A channel, the sender, the receiver and the path.
using PipeKey = std::tuple<int, int, int, Peer::Path>;

/// The members of one node stand for all of a group's. A message has only its sender.
std::vector<int> sample_of(const CollectiveCall& call, const GroupLayout& layout) {
  return call.is_message ? std::vector<int>{call.root} : layout.node(layout.nodes() / 2).members;
}

/// The pipes into which the `workers` of `member` send.
std::map<PipeKey, Pipe::Load> pipes_of(const ScheduledCall& scheduled,
                                       const std::vector<Worker>& workers, int member) {
  // By then a worker has met all its peers and filled its pipes. PAT comes to some peers late.
  const std::int64_t enough_steps =
      256 + (scheduled.algorithm->name() == "pat" ? 4 * scheduled.call.members : 0);
  std::map<PipeKey, Pipe::Load> pipes;
  for (const Worker& worker : workers) {
    const std::int64_t steps = std::min(worker.steps, enough_steps);
    for (std::int64_t index = 0; index < steps; ++index) {
      Step step;
      worker.describe(index, step);
      for (const Peer& peer : step.targets) {
        Pipe::Load& load = pipes[{worker.channel, member, peer.member, peer.path}];
        load.slices = std::min<std::int64_t>(load.slices + 1, scheduled.tuning.depth);
        load.largest = std::max({load.largest, step.bytes, step.request.length});
      }
    }
  }
  return pipes;
}

/// Only the first batch of each block has been set up to run.
double bytes_of_workers(const std::vector<Worker>& workers) {
  std::map<int, int> first_batches;  // By channel.
  for (const Worker& worker : workers) {
    int& first = first_batches.try_emplace(worker.channel, worker.batch).first->second;
    first = std::min(first, worker.batch);
  }
  double bytes = 0;
  for (const Worker& worker : workers)
    bytes +=
        worker.batch == first_batches[worker.channel] ? kBytesPerWorker : kBytesPerWaitingWorker;
  return bytes;
}

class CallMemory {
 public:
  explicit CallMemory(bool carries_payload) : carries_payload_(carries_payload) {}

  void add(const ScheduledCall& scheduled, const GroupLayout& layout) {
    const CollectiveCall& call = scheduled.call;
    if (!carries_payload_ && layout.nodes() == 1) return;
    // Calls of about one size take the same connections.
    const Bytes size = carries_payload_ ? call.bytes : std::ilogb(call.bytes + 1);
    if (!seen_.emplace(&layout, scheduled.algorithm, call.kind, size, call.root).second) return;
    const std::vector<int> sample = sample_of(call, layout);
    const double scale = call.is_message ? 1 : call.members / static_cast<double>(sample.size());
    double state = 0;
    double buffers = 0;
    std::map<PipeKey, std::int64_t> slices_of_connection;
    for (const int member : sample) {
      const std::vector<Worker> workers =
          scheduled.algorithm->workers(call, layout, scheduled.tuning, member);
      state += scale * bytes_of_workers(workers);
      for (const auto& [key, load] : pipes_of(scheduled, workers, member)) {
        const auto& [channel, from, to, path] = key;
        const auto held =
            static_cast<double>(load.slices * with_flags(scheduled.tuning.protocol, load.largest));
        if (layout.node_of(from) != layout.node_of(to)) {
          const int sender = path == Peer::Path::Shared ? layout.gateway(from, to) : from;
          slices_of_connection[{channel, sender, to, path}] += load.slices;
          buffers += scale * held * 2 * kNetworkPipeFill;
        } else {
          state += scale * (path == Peer::Path::Tree ? kBytesPerTreeChannel : kBytesPerLocalPipe);
          buffers += scale * held * (path == Peer::Path::Tree ? 2 : kLocalPipeFill);
        }
      }
    }
    for (const auto& [key, slices] : slices_of_connection)
      note_connection(layout, key, slices, scale);
    if (call.kind == CollectiveKind::AllToAll)
      widest_exchange_ = std::max(widest_exchange_, call.members);
    if (carries_payload_) buffers += bytes_of_outputs(call);
    for (int member = 0; member < call.members; ++member) {
      Running& largest = running_[layout.gpu_of(member)];
      largest.state = std::max(largest.state, state / call.members);
      largest.payload = std::max(largest.payload, buffers / call.members);
    }
  }

  void require(double other_bytes) const {
    double bytes = other_bytes + connection_bytes_;
    double payload = 0;
    for (const auto& [gpu, largest] : running_) {
      bytes += largest.state;
      payload += largest.payload;
    }
    require_memory(
        bytes,
        widest_exchange_ == 0
            ? fmt::format("the calls and their {:.0f} connections", connections_)
            : fmt::format("an alltoall of {} ranks connects every pair of them, and the {:.0f} "
                          "connections",
                          widest_exchange_, connections_),
        "use fewer ranks, or lower collective.channels or collective.qps_per_connection");
    if (!carries_payload_) return;
    require_memory(
        bytes + payload, "--payload on " + counted(running_.size(), "GPU"),
        "use a smaller size or fewer nodes, or leave --payload out, which changes no time");
  }

 private:
  /// What one member holds only while a call runs.
  struct Running {
    double state = 0;
    double payload = 0;
  };

  /// Connections outlast their calls, and their queues grow with the slices that they have held.
  void note_connection(const GroupLayout& layout, const PipeKey& key, std::int64_t slices,
                       double scale) {
    constexpr std::int64_t kMaxSlices = 16;
    const double bytes =
        kKiB * (2 + 1.85 * static_cast<double>(layout.config().qps_per_connection) +
                0.33 * static_cast<double>(std::min(slices, kMaxSlices)));
    double& known = bytes_of_[{&layout, key}];
    if (known == 0) connections_ += scale;
    connection_bytes_ += scale * std::max(bytes - known, 0.0);
    known = std::max(known, bytes);
  }

  bool carries_payload_;
  std::set<std::tuple<const GroupLayout*, const CollectiveAlgorithm*, CollectiveKind, Bytes, int>>
      seen_;
  std::map<std::pair<const GroupLayout*, PipeKey>, double> bytes_of_;
  std::map<int, Running> running_;  ///< By GPU, for its largest call.
  double connections_ = 0;
  double connection_bytes_ = 0;
  int widest_exchange_ = 0;
};

}  // namespace

void require_memory_for_fabric(const FabricPlan& plan, bool keeps_counters, bool keeps_history) {
  constexpr double kBytesPerHca = 5 * kKiB;
  constexpr double kBytesPerTableEntry = 2;
  const FabricConfig& config = plan.config;
  const double bytes_per_port =
      kKiB *
      ((config.link.is_ethernet() ? 6.3 : 6.7) + 0.25 * static_cast<double>(config.link.lanes) +
       (config.check_links ? 13.5 : 0) + (keeps_counters ? 3.5 : 0) + (keeps_history ? 6 : 0));
  const Topology& topology = plan.topology;
  const int switches = topology.size() - topology.hcas;
  double bytes = topology.hcas * (kBytesPerHca + switches * kBytesPerTableEntry);
  for (const Topology::Device& device : topology.devices)
    bytes += bytes_per_port * static_cast<double>(device.ports.size());
  require_memory(bytes,
                 fmt::format("a fabric of {} and {}", counted(topology.hcas, "HCA"),
                             counted(switches, "switch", "switches")),
                 config.shape.topology == "file" ? "give it more" : "lower fabric.nodes");
}

void require_memory_for_step(double operations) {
  constexpr double kBytesPerWrittenOperation = 80;
  require_memory(operations * kBytesPerWrittenOperation,
                 fmt::format("a step of {:.1f} million operations", operations / 1e6),
                 "lower model.layers, model.micro_batches or parallel.data");
}

void require_memory_for_workload(const Workload& workload) {
  constexpr double kBytesPerOperation = 100;
  const auto operations = static_cast<double>(operations_of(workload));
  const auto calls = static_cast<double>(workload.collectives.size() + workload.messages.size());
  require_memory(operations * kBytesPerOperation + calls * kBytesPerCall,
                 fmt::format("a replay of {:.0f} operations and {:.0f} calls", operations, calls),
                 "use fewer ranks, or replay a part with --steps or --calls");
}

void require_memory_for_calls(const std::vector<CollectivePlan*>& jobs, bool carries_payload) {
  CallMemory memory(carries_payload);
  double calls = 0;
  for (const CollectivePlan* plan : jobs) {
    calls += static_cast<double>(plan->calls.size());
    for (const PlannedCall& planned : plan->calls) {
      if (planned.algorithm == nullptr) continue;
      memory.add(planned, plan->communicators[planned.communicator]->layout());
    }
  }
  memory.require(calls * kBytesPerCall);
}

}  // namespace inflight
