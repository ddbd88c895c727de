// RTL that drives, and is slower than its model.

#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {

void add_rtl(const Evidence& evidence, Resources& resources, Waypoints& waypoints) {
  // Of its time at work. RTL that keeps its model's pace is limited by the model's settings.
  constexpr double kNotablyBehind = 0.05;
  for (const auto& [site, use] : evidence.statistics[kRtlNode].children()) {
    const Time occupied = use[metric::kRtlOccupied];
    const bool refuses = share_of(use[metric::kRtlRefusing], occupied) >= kNotablyBehind;
    const double behind =
        share_of(use[refuses ? metric::kRtlRefusing : metric::kRtlOverdue], occupied);
    if (behind < kNotablyBehind) continue;
    const std::string instance = site.substr(site.find('@') + 1);
    const std::vector<Topology::Device>& devices = evidence.topology().devices;
    const auto device = find_if(devices, [&](const Topology::Device& each) {
      return each.name == instance.substr(0, instance.find('.'));
    });
    const double taken = evidence.of_all(occupied);
    const Finding finding{
        "rtl",
        site,
        0,
        fmt::format("the RTL {} was at work {} of the time, and for {} of that {}", site,
                    percent(taken), percent(behind),
                    refuses ? "it refused a request" : "it was later than its model"),
        {"make that RTL faster; in shadow mode, the run shows what the model's pace would give"}};
    // A longer pipeline only holds requests longer, so it is no limit while it keeps a server busy.
    Resource resource{refuses ? "rtl" : "late rtl",
                      refuses ? Resource::Kind::Server : Resource::Kind::Holder, taken,
                      saying(finding)};
    const int number = resources.add(std::move(resource));
    waypoints.inside.at(device - devices.begin()).push_back(number);
    if (!refuses) waypoints.late_rtl.push_back(number);
  }
}

}  // namespace inflight
