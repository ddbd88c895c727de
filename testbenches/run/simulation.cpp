#include "testbenches/run/simulation.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/fabric/fabric_statistics.h"
#include "models/kernel/calendar.h"
#include "models/kernel/report.h"
#include "testbenches/run/memory_estimates.h"
#include "testbenches/run/supervisor.h"
#include "testbenches/run/usable_memory.h"

namespace inflight {
namespace {

std::string name_of_lid(const Topology& topology, Lid lid) {
  for (const auto& device : topology.devices) {
    if (device.lid == lid) return fmt::format("{} (LID {})", device.name, lid);
  }
  return fmt::format("LID {}", lid);
}

FabricPlan if_it_fits(FabricPlan plan, const Simulation::Options& options) {
  require_memory_for_fabric(plan, options.statistics, options.occupancies);
  return plan;
}

std::string latest_loss(const DropLog& drops) {
  if (drops.counts().empty()) return "";
  const auto latest = max_by(drops.counts(), [](const auto& each) { return each.second.last; });
  return fmt::format("\n  The latest packets to be lost were at {}: {}", latest->first.place,
                     explain(latest->first.reason));
}

}  // namespace

Simulation::Simulation(FabricPlan plan, const Options& options)
    : calendar_(std::make_unique<Calendar>("calendar")),
      runtime_(*calendar_),
      fabric_(if_it_fits(std::move(plan), options), prepared_runtime(options)),
      options_(options) {
  calendar_->set_quantum(options.quantum);
}

Simulation::~Simulation() = default;

Runtime& Simulation::prepared_runtime(const Options& options) {
  report_type::silence_warnings();  // A result has them all, with their totals.
  runtime_.seed = options.seed;
  runtime_.payload = options.payload;
  runtime_.statistics = options.statistics;
  runtime_.latencies = options.latencies;
  runtime_.occupancies = options.occupancies;
  if (options.prepare) options.prepare(runtime_);
  return runtime_;
}

Scheduler& Simulation::scheduler() { return *calendar_; }

bool Simulation::may_skip() const {
  const FabricPlan& plan = fabric_.plan();
  const bool has_random_errors =
      plan.config.link.bit_error_rate > 0 ||
      any_of(plan.faults, [](const Fault& fault) { return fault.bit_error_rate > 0; });
  // A device of the user's own may have state and counts that no statistics show.
  return !options_.exact && !runtime_.payload && !has_random_errors && plan.devices.empty();
}

void Simulation::add_skipped(const Statistics& counts, const Skipped& work) {
  added_counts_ += counts;
  skipped_ += work;
}

void Simulation::add_count(int hca, const Metric& metric, Time time) {
  added_counts_.child(kDevicesNode).child(fabric_.topology().devices[hca].name).add(metric, time);
}

Statistics Simulation::statistics() const {
  Statistics tree = fabric_.statistics() + added_counts_;
  if (runtime_.latencies && skipped_.work > 0)
    fit_queue_depths(fabric_.topology(), calendar_->job_time(), tree);
  return tree;
}

std::string Simulation::describe(const PacketLabel& packet) const {
  const bool is_flow_control = packet.wire_bytes == kFlowControlBytes;
  const std::string text =
      packet.wire_bytes == 0 ? "none"
      : is_flow_control
          ? fmt::format("flow control for lane {}", packet.lane)
          : fmt::format(
                "opcode {:#04x}, PSN {}, {} bytes on lane {}, from {} to queue pair {} of {}",
                packet.opcode, packet.psn, packet.wire_bytes, packet.lane,
                name_of_lid(fabric_.topology(), packet.source), packet.queue_pair,
                name_of_lid(fabric_.topology(), packet.destination));
  const std::string owner = driver_->owner_of(packet);
  return "\n  packet:     " + text + (owner.empty() ? "" : "\n  part of:    " + owner);
}

void Simulation::run(const Driver& driver) {
  Supervisor supervisor(options_, driver, fabric_);
  MemoryWatch memory;
  calendar_->set_heartbeat([&] {
    memory.check();
    supervisor.on_heartbeat();
  });
  driver_ = &driver;
  try {
    calendar_->run();
  } catch (const UnfinishedRun&) {
    throw;
  } catch (const StallError& failure) {
    supervisor.on_failure(StallError(failure.what() + latest_loss(runtime_.drops)));
  }
  calendar_->set_heartbeat(nullptr);
  supervisor.on_idle();
}

}  // namespace inflight
