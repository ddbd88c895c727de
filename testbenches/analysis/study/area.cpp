#include "testbenches/analysis/study/area.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/run/scenario.h"

namespace inflight {

AreaEstimate estimate_area(Scenario& scenario) {
  const FabricPlan plan = scenario.fit({});
  AreaEstimate estimate{estimate_area(plan.config, plan.topology, scenario.area), plan.warnings};
  const std::string left_out = "the estimate of area leaves it out";
  std::vector<UnusedFeatures> unused{{{Feature::Timing}, left_out}};
  if (plan.config.link.is_ethernet()) {
    unused.push_back({{Feature::EthernetTiming}, left_out});
    unused.push_back({{Feature::Sharp}, "an Ethernet switch has no ALUs"});
  } else {
    unused.push_back({{Feature::InfinibandTiming}, left_out});
  }
  append(estimate.warnings, scenario.settings.warnings_without(unused));
  const Bytes buffer = plan.config.switches.buffer.size;
  if (const auto& headroom = estimate.chip.headroom; headroom && headroom->bytes >= buffer) {
    estimate.warnings.push_back(fmt::format(
        "with all ports cabled, headroom takes {}, but switch.buffer.size is {}; raise that, or "
        "lower switch.buffer.headroom",
        readable_bytes(headroom->bytes), readable_bytes(buffer)));
  }
  return estimate;
}

}  // namespace inflight
