#include "models/gpu/gpus.h"

#include "models/fabric/fabric.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

GpuConfig resolved(GpuConfig config) {
  config.resolve();
  return config;
}

double byte_time(const GpuConfig& config, double efficiency) {
  return 8.0 * kSecond / (static_cast<double>(config.nvlink_rate) * efficiency);
}

constexpr std::array<std::pair<Metric, std::int64_t GpuUse::*>, 12> kParts{
    {{metric::kNvlinkBytesSent, &GpuUse::nvlink_bytes_sent},
     {metric::kNvlinkSending, &GpuUse::nvlink_sending},
     {metric::kNvlinkReceiving, &GpuUse::nvlink_receiving},
     {metric::kCopying, &GpuUse::copying},
     {metric::kInCalls, &GpuUse::in_calls},
     {metric::kInProxy, &GpuUse::in_proxy},
     {metric::kInLibrary, &GpuUse::in_library},
     {metric::kStepping, &GpuUse::stepping},
     {metric::kWorking, &GpuUse::working},
     {metric::kPassingSlices, &GpuUse::passing_slices},
     {metric::kConnectionLaps, &GpuUse::connection_laps},
     {metric::kAwaitingOperation, &GpuUse::awaiting_operation}}};

}  // namespace

GpuUse& GpuUse::operator+=(const GpuUse& more) {
  for (const auto& [metric, part] : kParts) this->*part += more.*part;
  return *this;
}

void GpuUse::report(int gpu, Statistics& node) const {
  Statistics& own = node.child("gpu" + std::to_string(gpu));
  for (const auto& [metric, part] : kParts) own.add(metric, this->*part);
}

Gpus::Gpus(Fabric& fabric, const GpuConfig& config)
    : fabric_(fabric),
      scheduler_(fabric.runtime().calendar),
      config_(resolved(config)),
      per_node_(static_cast<int>(config_.gpus)),
      per_domain_(static_cast<int>(config_.nvlink_domain)),
      byte_time_{byte_time(config_, config_.nvlink_efficiency),
                 byte_time(config_, config_.switch_efficiency)},
      ports_(fabric.nodes() * per_node_) {
  const Topology& topology = fabric.topology();
  for (int gpu = 0; gpu < static_cast<int>(ports_.size()); ++gpu) {
    const int node = node_of(gpu);
    const auto [hca, rail] =
        topology.nearest_hca(node, gpu % per_node_ * topology.hcas_per_node / per_node_);
    places_.push_back({hca, rail});
  }
}

Gpus::Gpus(const Gpus& real, Scheduler& trial)
    : fabric_(real.fabric_),
      scheduler_(trial),
      is_trial_(true),
      config_(real.config_),
      per_node_(real.per_node_),
      per_domain_(real.per_domain_),
      places_(real.places_),
      byte_time_(real.byte_time_),
      ports_(real.ports_.size()) {}

Gpus::Port& Gpus::make_port(int gpu) { return *(ports_[gpu] = std::make_unique<Port>(scheduler_)); }

void Gpus::report(Statistics& node) const {
  for (int index = 0; index < count(); ++index) {
    if (ports_[index]) ports_[index]->use.report(index, node);
  }
}

}  // namespace inflight
