#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/fabric/fabric.h"
#include "models/link/runtime.h"
#include "testbenches/run/run_limits.h"
#include "testbenches/run/skipped_work.h"

namespace inflight {

class Scheduler;

/// A calendar and a fabric on it. SystemC elaborates once, so a process has only one.
class Simulation {
 public:
  struct Options {
    std::uint64_t seed = 1;
    bool payload = false;
    bool exact = true;  ///< Otherwise a replay skips what repeats, where the fabric allows that.
    std::function<void(const SkippedWork&)> on_skipped = {};
    // These three are as in Runtime.
    bool statistics = false;
    bool latencies = false;
    bool occupancies = false;
    /// Called before the fabric is built, to put RTL in place.
    std::function<void(Runtime&)> prepare = {};
    /// Called now and then with the share of the work that is done.
    std::function<void(double)> on_progress = {};
    Time quantum = 0;  ///< See Calendar::set_quantum.
    RunLimits limits = {};
    std::function<bool()> is_interrupted = {};  ///< Asked now and then.
  };

  Simulation(FabricPlan plan, const Options& options);
  ~Simulation();

  Fabric& fabric() { return fabric_; }
  const Runtime& runtime() const { return runtime_; }
  Scheduler& scheduler();
  RunLimits& limits() { return options_.limits; }

  bool may_skip() const;
  const std::function<void(const SkippedWork&)>& on_skipped() const { return options_.on_skipped; }
  void add_skipped(const Statistics& counts, const Skipped& work);
  const Skipped& skipped() const { return skipped_; }
  /// Adds what a driver has counted to the node of one HCA.
  void add_count(int hca, const Metric& metric, Time time);
  /// The fabric's, with those counts and the work that was skipped.
  Statistics statistics() const;

  /// What a driver tells the simulation of its work.
  class Driver {
   public:
    /// From 0 to 1.
    virtual double progress() const = 0;
    /// Who waits for what, a line each. Empty once all its work has finished.
    virtual std::vector<std::string> unfinished() const = 0;
    /// Whether it has work that needs only time to pass, such as compute.
    virtual bool awaits_timer() const { return false; }
    /// The work in progress that a packet is part of, if it can tell.
    virtual std::string owner_of(const PacketLabel& /*packet*/) const { return ""; }

   protected:
    ~Driver() = default;
  };

  /// Simulates until nothing more can happen. Throws StallError if the driver has work left then,
  /// or at a limit, and InternalError if a packet, credit, buffer block or slot has gone astray.
  void run(const Driver& driver);

  /// During run(), lines for a mismatch's report: what the packet is, and whose.
  std::string describe(const PacketLabel& packet) const;

 private:
  Runtime& prepared_runtime(const Options& options);

  std::unique_ptr<Calendar> calendar_;
  Runtime runtime_;
  Fabric fabric_;
  Options options_;
  const Driver* driver_ = nullptr;
  Statistics added_counts_;
  Skipped skipped_;
};

}  // namespace inflight
