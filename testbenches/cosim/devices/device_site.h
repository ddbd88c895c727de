#pragma once

#include "testbenches/cosim/devices/clocked_pins.h"
#include "testbenches/cosim/rtl_site.h"

namespace inflight {

/// What the instances of one build of a switch or a reducer, in one mode, share.
struct DeviceGroup {
  CatalogueEntry entry;
  std::unique_ptr<RtlGroup> instances;
  Tally tally;
};

/// One such instance in a fabric, and what it is known by.
class RtlDeviceSite {
 public:
  RtlDeviceSite(DeviceGroup& group, std::string instance, Time period,
                const RtlSite::Describer& describe, bool clocks_idle_cycles);

  const CatalogueEntry& entry() const { return group_.entry; }
  const std::string& instance() const { return instance_; }
  /// As --rtl would choose it.
  std::string name() const { return RtlSite::name_of(group_.tally.block, instance_); }
  Tally& tally() const { return group_.tally; }
  ClockedPins& pins() { return pins_; }
  bool clocks_idle_cycles() const { return clocks_idle_cycles_; }

  /// For each frame or result that it has given.
  void note_compared();
  /// Throws SiteMismatch.
  [[noreturn]] void fail(std::int64_t cycle, const RtlFault& fault);

 private:
  DeviceGroup& group_;
  std::string instance_;
  ClockedPins pins_;
  const RtlSite::Describer& describe_;
  bool clocks_idle_cycles_;
  bool is_reached_ = false;
};

}  // namespace inflight
