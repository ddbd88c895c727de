#include "models/nccl/trial.h"

#include "models/kernel/scheduler.h"

namespace inflight {
namespace {

/// A scheduler that SystemC does not drive.
class TrialScheduler final : public Scheduler {
 public:
  TrialScheduler() : Scheduler(kTickBits) {}

  void run() {
    while (!idle()) dispatch(next_tick_start(), kNever, kNever);
  }

 private:
  static constexpr int kTickBits = 10;

  Time time_outside() const override { return horizon(); }
  void on_change_outside() override {}
};

Time run_one_node(const Communicator& real, const ScheduledCall& scheduled) {
  const GroupLayout& layout = real.layout();
  std::vector<int> members(layout.size());
  for (int member = 0; member < layout.size(); ++member) members[member] = layout.gpu_of(member);
  TrialScheduler scheduler;
  Gpus gpus(real.gpus(), scheduler);
  Communicator communicator(gpus, std::move(members));
  Time end = 0;
  for (const int member : layout.node(0).members)
    communicator.start(member, scheduled, {}, [&] { end = scheduler.now(); });
  scheduler.run();
  return end;
}

/// Every worker has at least one step in each loop, and some worker has only one.
std::int64_t loops_of(const GroupLayout& layout, const ScheduledCall& scheduled) {
  std::int64_t loops = kNever;
  for (const Worker& worker :
       scheduled.algorithm->workers(scheduled.call, layout, scheduled.tuning, 0))
    loops = std::min(loops, worker.steps);
  return loops;
}

}  // namespace

Time time_in_trial(const Communicator& communicator, const ScheduledCall& scheduled) {
  // Once the pipes are full, every further loop adds the same. So two short calls stand for a long.
  constexpr std::int64_t kFewLoops = 16;
  constexpr std::int64_t kMoreLoops = 48;
  const std::int64_t loops = loops_of(communicator.layout(), scheduled);
  if (loops <= kFewLoops + kMoreLoops) return run_one_node(communicator, scheduled);
  const auto time_of = [&](std::int64_t fewer) {
    ScheduledCall shorter = scheduled;
    const Bytes element = scheduled.call.element();
    shorter.call.bytes = scheduled.call.bytes / element * fewer / loops * element;
    return run_one_node(communicator, shorter);
  };
  const Time longer = time_of(kMoreLoops);
  return longer + (longer - time_of(kFewLoops)) / (kMoreLoops - kFewLoops) * (loops - kMoreLoops);
}

}  // namespace inflight
