#pragma once

#include <array>
#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "models/kernel/job_clock.h"
#include "testbenches/run/skipped_work.h"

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
  FabricHistory(const Topology& topology, Sampler sampler, JobClock& clock);

  /// Spreads the work evenly over its time.
  void add(const SkippedWork& work);
  /// Once, after the run.
  void finish();
  Time interval() const { return interval_; }
  /// Those of the tiers, and of the few switches that held or reduced most.
  std::vector<const Series*> notable() const;
  /// What history.json holds. Each link's shares are of `communicating`.
  boost::json::object json(Time communicating) const;

 private:
  /// A time that only grows. What is too much for one interval is left to the next: time is counted
  /// when it is booked, and a call that is simulated late does more than an interval's work in one.
  struct Tally {
    Time counted = 0;  ///< By the fabric.
    Time skipped = 0;
    Time shown = 0;  ///< In the intervals so far.

    Time total() const { return counted + skipped; }
    /// Returns the next interval's share of `capacity`.
    float show(Time counted_now, Time capacity);
  };

  struct Port {
    CableEnd end;
    std::string name;
    Tier tier;
    Tally busy = {};
    Tally stalled = {};
  };

  /// Of a switch's buffer and of its slots.
  struct Peaks {
    std::array<float, 2> latest{};   ///< Of the last interval in which packets filled any.
    std::array<float, 2> skipped{};  ///< For the interval in progress.
  };

  /// Of one port in one interval, in 65535ths.
  struct Shares {
    std::uint16_t load;
    std::uint16_t stall;
  };

  void sample();
  void sample_devices();
  /// Calls `add_to` with each sampled interval that the work lies in, and its part of `time`.
  template <class Add>
  void spread(const SkippedWork& work, double time, Tally& tally, const Add& add_to);
  void repeat_peaks(const SkippedWork& work, int chip, int measured_at);
  void halve_links();
  void add_to_tiers(const std::vector<Shares>& interval);
  void add_switch(std::size_t index, const Statistics& node);

  const Topology& topology_;
  Sampler sampler_;
  JobClock& clock_;
  Time interval_;
  std::vector<Port> ports_;
  /// By interval and port. Keeping only a tier's busiest would make early intervals, which were
  /// shorter when they were sampled, look busier than late ones.
  std::vector<std::vector<Shares>> link_shares_;
  std::vector<std::size_t> first_port_;  ///< By device.
  std::vector<Tally> alu_busy_;
  std::vector<std::int64_t> alus_;
  std::vector<Peaks> peaks_;
  /// Filled in for one device after another, so that sampling allocates nothing.
  Statistics hca_node_;
  Statistics switch_node_;
  std::vector<Series> tiers_;     ///< Three for each.
  std::vector<Series> switches_;  ///< Likewise.
  JobClock::Alarm sample_{clock_, [this] { sample(); }, Event::Kind::Background};
};

}  // namespace inflight
