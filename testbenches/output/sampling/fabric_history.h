#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "models/kernel/scheduler.h"

namespace inflight {

/// A fabric's loads and occupancies over time, in a bounded number of intervals that double in
/// length as the run goes on. It needs Runtime::occupancies, and changes no result.
class FabricHistory {
 public:
  struct Series {
    std::string instance;
    std::string counter;
    bool is_a_peak;  ///< Otherwise a mean.
    std::vector<float> values = {};
  };

  /// `topology` must outlive it.
  FabricHistory(const Topology& topology, Sampler sampler, Scheduler& scheduler);
  ~FabricHistory() { scheduler_.cancel(sample_); }

  /// Once, after the run.
  void finish();
  Time interval() const { return interval_; }
  /// Those of the tiers, and of the few switches that held or reduced most.
  std::vector<const Series*> notable() const;
  /// What history.json holds. Each link's shares are of `communicating`.
  boost::json::object json(Time communicating) const;

 private:
  struct Port {
    CableEnd end;
    std::string name;
    Tier tier;
    Time busy = 0;
    Time stalled = 0;
  };

  /// Of one port in one interval, in 65535ths.
  struct Shares {
    std::uint16_t load;
    std::uint16_t stall;
  };

  void sample();
  void sample_devices();
  void halve_links();
  void add_to_tiers(const std::vector<Shares>& interval);
  void add_switch(std::size_t index, const Statistics& node);

  const Topology& topology_;
  Sampler sampler_;
  Scheduler& scheduler_;
  Time interval_;
  std::vector<Port> ports_;
  /// By interval and port. Keeping only a tier's busiest would make early intervals, which were
  /// shorter when they were sampled, look busier than late ones.
  std::vector<std::vector<Shares>> link_shares_;
  std::vector<Time> alu_busy_;
  /// Filled in for one device after another, so that sampling allocates nothing.
  Statistics hca_node_;
  Statistics switch_node_;
  std::vector<Series> tiers_;     ///< Three for each.
  std::vector<Series> switches_;  ///< Likewise.
  MemberEvent<FabricHistory, &FabricHistory::sample> sample_{*this, Event::Kind::Background};
};

}  // namespace inflight
