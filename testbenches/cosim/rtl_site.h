#pragma once

#include <functional>

#include "models/kernel/scheduler.h"
#include "models/stats/metrics.h"
#include "testbenches/cosim/lockstep.h"
#include "testbenches/cosim/rtl_catalogue.h"

namespace inflight {

/// What the instances of one build in one mode share.
struct DutGroup {
  DutGroup(const CatalogueEntry& its_entry, RtlMode mode);

  CatalogueEntry entry;
  Contract contract;
  std::unique_ptr<RtlGroup> instances;
  Tally tally;
};

/// A mismatch in a fabric, with what a second run needs to know to collect its evidence.
struct SiteMismatch : MismatchError {
  SiteMismatch(const std::string& message, std::string its_site, std::int64_t clocked)
      : MismatchError(message), site(std::move(its_site)), cycles_clocked(clocked) {}

  std::string site;
  std::int64_t cycles_clocked;
};

/// One instance of RTL in a fabric. It is clocked from the calendar, never ahead of it, and is made
/// only when it first has work. Throws SiteMismatch.
class RtlSite {
 public:
  /// Says in lines of a report what a packet is, and whose.
  using Describer = std::function<std::string(const PacketLabel&)>;
  using ResultHandler = std::function<void(Time at, const Words&)>;

  RtlSite(DutGroup& group, VectorHeader header, Lockstep::Options options, Scheduler& scheduler,
          const Describer& describe);

  /// "alu@leaf0.sharp.alu3", as --rtl would choose it.
  static std::string name_of(const std::string& module, const std::string& instance) {
    return module + "@" + instance;
  }

  const DutGroup& group() const { return group_; }
  const std::string& instance() const { return header_.instance; }
  /// Without a handler, results are only checked.
  void hand_results_to(ResultHandler handler) { on_result_ = std::move(handler); }
  void offer(Time at, Words request, const PacketLabel& about);
  /// Null until the instance has had work.
  Lockstep* lockstep() { return lockstep_.get(); }
  /// Adds its node to a run's statistics, if it drives.
  void report(Statistics& tree) const;

 private:
  void plan();
  void on_edge();

  DutGroup& group_;
  VectorHeader header_;
  Lockstep::Options options_;
  Scheduler& scheduler_;
  const Describer& describe_;
  ResultHandler on_result_;
  std::unique_ptr<Lockstep> lockstep_;
  MemberEvent<RtlSite, &RtlSite::on_edge> edge_{*this};
};

}  // namespace inflight
