#include "models/nccl/host_run.h"

#include <utility>

#include "models/fabric/fabric.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

class HostSharp final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return std::string(kHostSharp); }
  bool needs_trees(const GroupLayout&) const override { return true; }

  std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const override {
    if (call.kind != CollectiveKind::AllReduce) return "it has only all_reduce and barrier";
    return layout.size() > layout.nodes() ? "it has one rank on each node, so node.gpus must be 1"
                                          : "";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout&, Protocol) const override {
    return {Protocol::Simple, 1, call.bytes, 1};
  }

  /// No kernel runs. This only says what passes through the tree, for the estimates of memory.
  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout&, const Tuning&,
                              int member) const override {
    return {{0, 1, [&call, member](std::int64_t, Step& step) {
               step.bytes = call.bytes;
               step.targets.push_back({member, Peer::Path::Tree});
             }}};
  }
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_host_sharp() {
  return std::make_shared<HostSharp>();
}

HostRun::HostRun(Communicator& communicator, const ScheduledCall& scheduled)
    : communicator_(communicator),
      scheduled_(scheduled),
      call_(scheduled.call),
      fabric_(communicator.gpus().fabric()),
      scheduler_(fabric_.runtime().calendar),
      operation_bytes_(communicator.tree_of(0, scheduled.is_low_latency).largest_message()),
      operations_(std::max<Bytes>(divide_up(call_.bytes, operation_bytes_), 1)) {
  data_.inputs.resize(fabric_.runtime().payload ? call_.members : 0);
  const SharpConfig::Host& costs = fabric_.config().sharp.host;
  data_.uses.resize(call_.members);
  for (GpuUse& use : data_.uses)
    use.in_library = costs.call_time + operations_ * costs.operation_time;
}

void HostRun::start(int member, CallInput input, std::function<void()> on_finish) {
  if (fabric_.runtime().payload) {
    data_.inputs[member] = std::move(input);
    data_.outputs.open(member, call_.bytes);
  }
  processes_.emplace_back(*this, member, std::move(on_finish));
}

double HostRun::progress() const {
  return static_cast<double>(results_) / static_cast<double>(operations_ * call_.members);
}

CallData HostRun::finish() {
  communicator_.runs_.erase(call_.id);
  return std::move(data_);
}

HostRun::Process::Process(HostRun& run, int member, std::function<void()> on_finish)
    : run_(run),
      member_(member),
      client_(*this,
              {run.call_, run.communicator_.layout(), member,
               run.communicator_.gpus().hca_of(run.communicator_.layout().gpu_of(member)),
               run.call_.bytes, false},
              run.communicator_.tree_of(member, run.scheduled_.is_low_latency)),
      unfinished_(run.operations_),
      on_finish_(std::move(on_finish)) {
  const SharpConfig::Host& costs = run.fabric_.config().sharp.host;
  run.scheduler_.schedule(wake_, run.scheduler_.now() + costs.call_time + costs.operation_time);
}

Step HostRun::Process::step_for(std::int64_t operation) const {
  Step step;
  step.bytes =
      std::min(run_.operation_bytes_, run_.call_.bytes - operation * run_.operation_bytes_);
  step.request.length = step.bytes;
  return step;
}

/// Posts the operation that the CPU has just prepared, or returns from the call.
void HostRun::Process::wake() {
  if (posted_ == run_.operations_) {
    // The last member to return ends the run.
    const std::shared_ptr<HostRun> alive = run_.shared_from_this();
    return std::exchange(on_finish_, nullptr)();
  }
  Step step = step_for(posted_);
  step.input = posted_++ * run_.operation_bytes_;
  client_.post({{step.request, run_.fabric_.runtime().payload
                                   ? compute_step(run_.call_, step, member_, {}, run_.data_)
                                   : Slice{step.bytes}}},
               *step.input);
  if (posted_ == run_.operations_) return;
  run_.scheduler_.schedule(wake_,
                           run_.scheduler_.now() + run_.fabric_.config().sharp.host.operation_time);
}

void HostRun::Process::on_results(std::vector<Slice> results) {
  Step step = step_for(received_);
  step.output = received_++ * run_.operation_bytes_;
  step.completes = true;
  if (run_.fabric_.runtime().payload)
    compute_step(run_.call_, step, member_, std::move(results), run_.data_);
  ++run_.results_;
  count_unacknowledged(-1);
}

void HostRun::Process::count_unacknowledged(int step) {
  if ((unfinished_ += step) == 0) run_.scheduler_.schedule(wake_, run_.scheduler_.now());
}

}  // namespace inflight
