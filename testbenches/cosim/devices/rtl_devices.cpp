#include "testbenches/cosim/devices/rtl_devices.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/fabric/fabric.h"
#include "models/switch/switch.h"
#include "testbenches/cosim/coverage.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/cosim/devices/rtl_reducer.h"
#include "testbenches/cosim/devices/rtl_switch.h"
#include "testbenches/cosim/devices/switch_fit.h"
#include "testbenches/cosim/rtl_twin.h"

namespace inflight {

void RtlDevices::add_to(DeviceFactory& factory) {
  for (const std::string& glob : selections_.switches())
    factory.use_switch(glob, [this](const DeviceSite& site) { return make_switch(site); });
  if (selections_.empty()) return;
  factory.make_reducer = [this](const Reducer::Place& place) { return make_reducer(place); };
}

std::unique_ptr<SwitchDevice> RtlDevices::make_switch(const DeviceSite& site) {
  const std::string& name = site.device.name;
  const FabricConfig& config = site.plan.config;
  if (selections_.mode_for("switch", name) == RtlMode::Model) {
    return std::make_unique<Switch>(name.c_str(), config.switches,
                                    plan_switch(site.plan, site.index), site.runtime);
  }
  RtlDeviceSite& rtl =
      add_site("switch", name, RtlMode::Drive, config.switches.clock,
               [&](const CatalogueEntry& entry) { return switch_shortfall(entry, site); });
  for (const DevicePort& port : device_ports(rtl.entry())) {
    if (rtl.pins()[port.name].exists() && !is_among(port.group, followed_))
      followed_.push_back(port.group);
  }
  has_only_rtl_switches_ = ++rtl_switches_ == site.plan.topology.size() - site.plan.topology.hcas;
  warn_of_lacks(site);
  return std::make_unique<RtlSwitch>(name.c_str(), site, rtl);
}

void RtlDevices::warn_of_lacks(const DeviceSite& site) {
  const FabricConfig& config = site.plan.config;
  const auto warn = [&](const std::string& text) {
    if (!is_among(text, warnings_)) warnings_.push_back(text);
  };
  for (int hca = 0; site.plan.routing.make_selector && hca < site.plan.topology.hcas; ++hca) {
    if (site.plan.routes.choices(site.index, hca).size() < 2) continue;
    warn(fmt::format(
        "fabric.routing is {}, but an RTL switch is given only one port for each destination",
        config.routing));
    break;
  }
  if (config.link.credit_interval > 0)
    warn("an RTL switch sends credit when it likes, whatever link.credit_interval says");
  if (sites_.back().entry().build->top != "ifl_switch") return;
  if (config.switches.fecn.threshold > 0)
    warn("ifl_switch marks no packets, so congestion control does not see its queues");
  const auto arbitration = [](const LinkConfig& link) {
    return std::tie(link.high_table, link.low_table, link.high_limit, link.strict_lanes);
  };
  if (arbitration(config.link) != arbitration(LinkConfig()))
    warn("ifl_switch serves its lanes in turn, whatever link.arbitration says");
}

std::unique_ptr<Reducer> RtlDevices::make_reducer(const Reducer::Place& place) {
  const RtlMode mode = selections_.mode_for("reducer", place.name);
  if (mode == RtlMode::Model) return nullptr;
  RtlDeviceSite& rtl =
      add_site("reducer", place.name, mode, place.config.alu.clock,
               [&](const CatalogueEntry& entry) { return reducer_shortfall(entry, place); });
  has_spare_alus_ =
      has_spare_alus_ && mode == RtlMode::Drive && place.config.alu.count > place.ports;
  has_reducer_ = true;
  return std::make_unique<RtlReducer>(rtl, place);
}

RtlDeviceSite& RtlDevices::add_site(const std::string& module, const std::string& instance,
                                    RtlMode mode, Frequency clock, const Shortfall& shortfall) {
  try {
    require_real_clock(module, clock);
  } catch (const InputError& cause) {
    refuse_block(module, instance, cause);
  }
  const std::vector<CatalogueEntry> builds = catalogue_.builds_of(module);
  const auto entry =
      find_if(builds, [&](const CatalogueEntry& each) { return shortfall(each).empty(); });
  if (entry == builds.end()) refuse_demand(builds.at(0), instance, shortfall(builds.at(0)));
  auto group = find_if(groups_, [&](const DeviceGroup& each) {
    return each.entry.build == entry->build && each.tally.mode == mode;
  });
  if (group == groups_.end()) {
    group = groups_.insert(group, {*entry, open_for_coverage(*entry), {}});
    group->tally.block = module;
    group->tally.rtl = entry->describe();
    group->tally.mode = mode;
  }
  RtlDeviceSite& site =
      sites_.emplace_back(*group, instance, Clock(clock).period(), describe_, clocks_idle_cycles_);
  if (site.name() == waves_.site) site.pins().plan_waves(waves_.path, waves_.from);
  return site;
}

std::vector<IdleSetting> RtlDevices::idle_settings(const Settings& settings) const {
  std::vector<IdleSetting> idle;
  for (const Settings::Entry& entry : settings.entries()) {
    const std::string& key = entry.spec.key;
    if (has_only_rtl_switches_ && starts_with(key, "switch.") && !is_among(key, followed_))
      idle.push_back({key, "every switch is RTL that does not take it", Feature::Switches});
  }
  if (has_reducer_ && has_spare_alus_)
    idle.push_back({"sharp.alu.count", "an RTL reducer uses one ALU for each port at most",
                    Feature::AluOptions});
  return idle;
}

}  // namespace inflight
