#pragma once

#include <deque>
#include <list>

#include "models/base/settings.h"
#include "models/fabric/device_factory.h"
#include "testbenches/cosim/devices/device_site.h"
#include "testbenches/cosim/selections.h"

namespace inflight {

/// The part of a Cosimulation that puts RTL in the place of whole switches and reducers.
class RtlDevices {
 public:
  /// Both must outlive it.
  RtlDevices(Selections& selections, const RtlCatalogue& catalogue, bool clocks_idle_cycles)
      : selections_(selections), catalogue_(catalogue), clocks_idle_cycles_(clocks_idle_cycles) {}

  /// Call it before the fabric is planned.
  void add_to(DeviceFactory& factory);
  void describe_packets_by(RtlSite::Describer describe) { describe_ = std::move(describe); }
  /// Keeps that site's waves from when it has clocked `from` cycles.
  void collect_waves(const std::string& site, std::int64_t from, const std::string& path) {
    waves_ = {site, from, path};
  }

  std::list<DeviceGroup>& groups() { return groups_; }
  const std::list<DeviceGroup>& groups() const { return groups_; }
  /// The settings that the RTL leaves without effect.
  std::vector<IdleSetting> idle_settings(const Settings& settings) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  using Shortfall = std::function<Parameters(const CatalogueEntry&)>;

  struct Waves {
    std::string site;
    std::int64_t from = 0;
    std::string path;
  };

  std::unique_ptr<SwitchDevice> make_switch(const DeviceSite& site);
  std::unique_ptr<Reducer> make_reducer(const Reducer::Place& place);
  RtlDeviceSite& add_site(const std::string& module, const std::string& instance, RtlMode mode,
                          Frequency clock, const Shortfall& shortfall);
  void warn_of_lacks(const DeviceSite& site);

  Selections& selections_;
  const RtlCatalogue& catalogue_;
  bool clocks_idle_cycles_;
  RtlSite::Describer describe_ = [](const PacketLabel&) { return std::string(); };
  Waves waves_;
  std::list<DeviceGroup> groups_;
  std::deque<RtlDeviceSite> sites_;
  int rtl_switches_ = 0;
  bool has_only_rtl_switches_ = false;
  bool has_reducer_ = false;
  bool has_spare_alus_ = true;  ///< Every reducer has.
  std::vector<std::string> followed_{"switch.ports", "switch.clock", "switch.split"};
  std::vector<std::string> warnings_;
};

}  // namespace inflight
