// These algorithms are pipelines whose loops are all alike, as are their channels and their nodes.
// So a call takes one loop's way through the pipeline, and then its slowest stage once for each
// further loop. Both come from the first loop's steps, in one channel of one node.

#include "models/nccl/offload_estimate.h"

#include <map>
#include <tuple>

#include "models/base/containers.h"
#include "models/nccl/step_cost.h"

namespace inflight {
namespace {

using Path = Peer::Path;

bool has_path(const Peers& peers, Path path) {
  return any_of(peers, [path](const Peer& peer) { return peer.path == path; });
}

StepShape shape_of(const Step& step, int warps) {
  StepShape shape;
  shape.warps = warps;
  shape.bytes = step.bytes;
  shape.has_input = step.input.has_value();
  shape.has_output = step.output.has_value();
  shape.has_switch_load = has_path(step.sources, Path::SwitchReduce);
  shape.sources = shape.has_switch_load ? 0 : static_cast<int>(step.sources.size());
  if (has_path(step.targets, Path::Tree) || has_path(step.targets, Path::SwitchReduce)) {
    shape.local_targets = 1;
  } else {
    shape.remote_targets =
        has_path(step.targets, Path::SwitchMulticast) ? 1 : static_cast<int>(step.targets.size());
  }
  return shape;
}

class Pipeline {
 public:
  Pipeline(const CollectiveAlgorithm& algorithm, const CollectiveCall& call,
           const GroupLayout& layout)
      : layout_(layout),
        config_(layout.config()),
        tuning_(algorithm.tune(call, layout, Protocol::Simple)),
        fence_(layout.size() > layout.nodes() ? config_.nvlink_fence_time : config_.fence_time) {
    std::vector<std::pair<int, Worker>> workers;
    for (const int member : layout.node(0).members) {
      for (Worker& worker : algorithm.workers(call, layout, tuning_, member)) {
        if (worker.channel != 0) continue;
        loops_ = std::min(loops_, worker.steps);
        workers.emplace_back(member, std::move(worker));
      }
    }
    int heads = 0;
    for (const auto& [member, worker] : workers) {
      Stage& stage = stages_.emplace_back(Stage{member, worker.warps});
      stage.steps.resize(worker.steps / loops_);
      for (std::size_t index = 0; index < stage.steps.size(); ++index) {
        worker.describe(static_cast<std::int64_t>(index), stage.steps[index]);
        heads += has_path(stage.steps[index].targets, Path::Tree) ? 1 : 0;
      }
    }
    channels_on_rail_ = divide_up(std::int64_t{tuning_.channels} * heads, layout.rails());
  }

  Time time() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (Stage& stage : stages_) {
        for (; stage.next < stage.steps.size() && take_step(stage); ++stage.next) has_moved = true;
      }
    }
    Time first_loop = 0;
    Time slowest = std::max(fence_, on_rail_);
    for (const Stage& stage : stages_) {
      first_loop = std::max(first_loop, stage.end);
      slowest = std::max(slowest, stage.busy);
    }
    for (const auto& [member, load] : loads_)
      slowest = std::max({slowest, load.block, load.sending, load.receiving});
    return first_loop + (loops_ - 1) * slowest;
  }

 private:
  /// A worker's steps in the first loop.
  struct Stage {
    int member;
    int warps;
    std::vector<Step> steps = {};
    std::size_t next = 0;
    Time end = 0;
    Time busy = 0;
  };

  /// What one loop asks of a member's block, and in all channels of its NVLink port.
  struct Load {
    Time block = 0;
    Time sending = 0;
    Time receiving = 0;
  };

  /// Returns false if a slice that the step needs has not been sent yet.
  bool take_step(Stage& stage) {
    const Step& step = stage.steps[stage.next];
    Time begin = stage.end;
    for (const Peer& source : step.sources) {
      const auto arrival = arrivals_.find({source.member, stage.member, source.path});
      if (arrival == arrivals_.end()) return false;
      begin = std::max(begin, arrival->second);
    }
    const StepCost cost = cost_of(shape_of(step, stage.warps), config_);
    const Time barrier = step.synchronises ? config_.step_time.back() : 0;
    const Time on_nvlink = use_nvlink(stage.member, step);
    stage.busy += barrier + cost.round + std::max(cost.later_rounds, cost.block);
    stage.end = begin + barrier + cost.round + std::max({cost.later_rounds, cost.block, on_nvlink});
    loads_[stage.member].block += cost.block;
    for (const Peer& target : step.targets) {
      Time latency =
          target.path == Path::SwitchReduce ? config_.switch_latency : config_.nvlink_latency;
      if (target.path == Path::Tree) {
        latency = on_rail_ = time_at(static_cast<BitRate>(8e9 * layout_.rail_gbytes()),
                                     channels_on_rail_ * step.request.length);
      }
      arrivals_[{stage.member, target.member, target.path}] =
          stage.end + (step.synchronises ? fence_ : 0) + latency;
    }
    return true;
  }

  /// Adds a step to the ports' loads. Returns its time on them, beside the same step of the other
  /// channels and heads.
  Time use_nvlink(int member, const Step& step) {
    const auto time_of = [&](double efficiency) {
      return time_at(static_cast<BitRate>(efficiency * static_cast<double>(config_.nvlink_rate)),
                     step.bytes);
    };
    const Time plain = time_of(config_.nvlink_efficiency);
    const Time switched = time_of(config_.switch_efficiency);
    const int channels = tuning_.channels;
    if (has_path(step.sources, Path::SwitchReduce)) {
      for (const Peer& source : step.sources) loads_[source.member].sending += channels * switched;
      loads_[member].receiving += channels * switched;
      return switched * channels * layout_.rails();
    }
    if (has_path(step.targets, Path::SwitchMulticast)) {
      for (const Peer& target : step.targets)
        loads_[target.member].receiving += channels * switched;
      loads_[member].sending += channels * switched;
      return switched * channels * layout_.rails();
    }
    Time own = 0;
    for (const Peer& target : step.targets) {
      if (target.path == Path::Tree || target.path == Path::SwitchReduce) continue;
      loads_[member].sending += channels * plain;
      loads_[target.member].receiving += channels * plain;
      own += channels_on_rail_ * plain;
    }
    return own;
  }

  const GroupLayout& layout_;
  const GpuConfig& config_;
  Tuning tuning_;
  Time fence_;
  std::int64_t loops_ = kNever;
  std::int64_t channels_on_rail_ = 0;
  Time on_rail_ = 0;  ///< How long a rail's link takes for one loop.
  std::vector<Stage> stages_;
  std::map<int, Load> loads_;                            ///< By member.
  std::map<std::tuple<int, int, Path>, Time> arrivals_;  ///< By sender, receiver and path.
};

}  // namespace

Time offload_estimate(const CollectiveAlgorithm& algorithm, const CollectiveCall& call,
                      const GroupLayout& layout) {
  return Pipeline(algorithm, call, layout).time();
}

}  // namespace inflight
