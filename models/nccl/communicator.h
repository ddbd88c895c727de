#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "models/nccl/algorithm.h"
#include "models/nccl/call_buffers.h"
#include "models/numeric/reduction_order.h"
#include "models/topology/aggregation_manager.h"

namespace inflight {

class NetworkConnection;
class PaceWatcher;
class RailTree;
class RunningCall;
class Strand;

/// A call, and how it is to run.
struct ScheduledCall {
  CollectiveCall call;
  const CollectiveAlgorithm* algorithm = nullptr;
  Tuning tuning;
  bool is_low_latency = false;  ///< Which trees it takes, if it needs any.
};

/// What a call leaves, by member. The last three are only of a payload run.
struct CallData {
  std::vector<GpuUse> uses;
  double share_left_out = 0;  ///< Of its steps.
  Bytes network_bytes = 0;    ///< What all members have given their HCAs to send.
  std::vector<CallInput> inputs;
  CallOutputs outputs;
  /// For a reduction, how each range of the result was made, by offset.
  std::map<Bytes, ReductionOrder> orders;
};

/// A group of GPUs and the connections between them, made when first needed. Each member runs one
/// call at a time, and all members run the calls in the same order.
class Communicator {
 public:
  Communicator(Gpus& gpus, std::vector<int> members);
  ~Communicator();

  Gpus& gpus() const { return gpus_; }
  const GroupLayout& layout() const { return layout_; }

  /// The HCAs of each of its rails.
  std::vector<std::vector<int>> rails() const;
  void join_trees(const TreeGrant& grant);
  /// Those of that kind that it was granted, by rail.
  const std::vector<TreePlan>& tree_plans(bool is_low_latency) const {
    return (is_low_latency ? low_latency_ : streaming_).plans;
  }
  /// Why the call cannot use the group's trees of that kind, or empty if it can. The trees must
  /// have been requested.
  std::string tree_refusal(const CollectiveCall& call, bool is_low_latency) const;

  /// Starts one member's part of `scheduled`, which must outlive it. `input` is empty except in a
  /// payload run. `on_finish` is called from a later event, once the member's kernel has ended.
  void start(int member, const ScheduledCall& scheduled, CallInput input,
             std::function<void()> on_finish);
  /// Ends a call that every member has finished, and returns its data.
  CallData finish(const CollectiveCall& call);
  /// Adds what a call has used to its GPUs' statistics.
  void count(const std::vector<GpuUse>& uses);
  /// By member, of the call that was counted last.
  const std::vector<GpuUse>& last_uses() const { return last_uses_; }
  /// From 0 to 1, for a call that has started and not finished.
  double progress(const CollectiveCall& call) const;
  /// From now on its calls form strands, which tell `watcher` of their pace.
  void watch(PaceWatcher& watcher) { watcher_ = &watcher; }
  /// The strands of a started call that are under way. Nothing if it has other work under way too,
  /// or has moved since `quiet_since` with a part of it that waits for members.
  std::optional<std::vector<Strand*>> strands(const CollectiveCall& call, Time quiet_since) const;
  /// Whether one of its connections ends at that queue pair.
  bool owns(Lid lid, std::uint32_t queue_pair) const;

 private:
  friend class CallRun;
  friend class HostRun;

  /// A channel, the sender, the receiver and the path.
  using ConnectionKey = std::tuple<int, int, int, Peer::Path>;

  struct Trees {
    std::vector<std::unique_ptr<RailTree>> rails;
    std::vector<TreePlan> plans;
    std::string refusal;
  };

  /// The slots of a connection outlast a call, so a sender cannot run far ahead of its receivers.
  struct Backlog {
    double fill = 0;  ///< The share of a connection's slots that the member's ended kernels hold.
    std::function<void()> on_room;
  };

  /// Calls `on_finish` once the slots that the kernel leaves filled fit beside the earlier ones.
  void end_kernel(int member, double fill, std::function<void()> on_finish);
  void drain(int member, double fill);
  NetworkConnection& connection(const ConnectionKey& key);
  RailTree& tree_of(int head, bool is_low_latency);

  Gpus& gpus_;
  GroupLayout layout_;
  PaceWatcher* watcher_ = nullptr;
  std::map<ConnectionKey, std::unique_ptr<NetworkConnection>> connections_;
  Trees streaming_;
  Trees low_latency_;
  std::vector<GpuUse> last_uses_;
  std::vector<Backlog> backlogs_;  ///< By member.
  std::map<std::uint32_t, std::shared_ptr<RunningCall>> runs_;
};

}  // namespace inflight
