#include "testbenches/cosim/devices/device_site.h"

#include <fmt/core.h>

namespace inflight {

RtlDeviceSite::RtlDeviceSite(DeviceGroup& group, std::string instance, Time period,
                             const RtlSite::Describer& describe, bool clocks_idle_cycles)
    : group_(group),
      instance_(std::move(instance)),
      pins_(group.entry, group.instances->add(0), period, group.tally.cover),
      describe_(describe),
      clocks_idle_cycles_(clocks_idle_cycles) {
  ++group.tally.instances;
}

void RtlDeviceSite::note_compared() {
  ++tally().compared;
  if (!std::exchange(is_reached_, true)) tally().reached.push_back(instance_);
}

void RtlDeviceSite::fail(std::int64_t cycle, const RtlFault& fault) {
  ++tally().mismatches;
  pins_.finish();
  throw SiteMismatch(
      fmt::format("RTL mismatch in {} of {} at cycle {} ({}): {}{}\n  rtl:        {}",
                  tally().block, instance_, cycle, readable_time(cycle * pins_.period()),
                  fault.what(), fault.packet.wire_bytes == 0 ? "" : describe_(fault.packet),
                  tally().rtl),
      name(), pins_.cycles_clocked());
}

}  // namespace inflight
