#pragma once

#include <deque>
#include <list>

#include "testbenches/cosim/devices/rtl_devices.h"
#include "testbenches/cosim/rtl_options.h"
#include "testbenches/cosim/rtl_site.h"
#include "testbenches/cosim/selections.h"

namespace inflight {

struct Runtime;

/// Puts RTL in the place of chosen block instances, and keeps their scores. It must outlive the
/// fabric's activity.
class Cosimulation {
 public:
  /// Throws InputError.
  explicit Cosimulation(const RtlOptions& options);

  bool is_used() const { return !selections_.empty(); }

  RtlDevices& devices() { return devices_; }

  /// For a second run after a mismatch: keeps that site's vectors and last waves, as `stem` with
  /// the endings .vectors and .fst, and no other's. Call it before install().
  void collect_evidence(const std::string& site, std::int64_t cycles_clocked,
                        const std::string& stem);

  /// Call it before the fabric is built.
  void install(Runtime& runtime, RtlSite::Describer describe);
  /// Call it after the fabric is built. Throws InputError.
  void require_all_can_match() const { selections_.require_all_can_match(); }
  /// Completes the files and the tallies.
  void finish();

  /// Adds the tallies of earlier runs, which a forked process has counted.
  void continue_from(std::vector<Tally> tallies) { earlier_ = std::move(tallies); }
  std::vector<Tally> tallies() const;
  void report(Statistics& tree) const {
    for (const RtlSite& site : sites_) site.report(tree);
  }
  /// Warns of RTL that was not exercised, or whose timing strays from the model's.
  std::vector<std::string> warnings(bool has_payload) const;

 private:
  struct Evidence {
    std::string site;
    std::int64_t cycles_clocked;
    std::string stem;
  };

  template <class Block>
  void install_module(Runtime& runtime, const std::string& module);
  DutGroup& group_for(const std::string& module, RtlMode mode, const Shape& demand,
                      const std::string& instance);
  Lockstep::Options options_for(const DutGroup& group, const std::string& instance) const;

  RtlOptions options_;
  Selections selections_;
  RtlCatalogue catalogue_;
  RtlDevices devices_{selections_, catalogue_, options_.clocks_idle_cycles};
  std::optional<Evidence> evidence_;
  RtlSite::Describer describe_;
  std::list<DutGroup> groups_;
  std::deque<RtlSite> sites_;
  std::vector<Tally> earlier_;
};

}  // namespace inflight
