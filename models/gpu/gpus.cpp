#include "models/gpu/gpus.h"

#include "models/fabric/fabric.h"

namespace inflight {
namespace {

GpuConfig resolved(GpuConfig config) {
  config.resolve();
  return config;
}

}  // namespace

Gpus::Gpus(Fabric& fabric, const GpuConfig& config)
    : fabric_(fabric),
      config_(resolved(config)),
      per_node_(static_cast<int>(config_.gpus)),
      byte_time_(8.0 * kSecond /
                 (static_cast<double>(config_.nvlink_rate) * config_.nvlink_efficiency)),
      ports_(fabric.nodes() * per_node_) {
  const Topology& topology = fabric.topology();
  for (int gpu = 0; gpu < count(); ++gpu) {
    const int node = node_of(gpu);
    const auto [hca, rail] =
        topology.nearest_hca(node, gpu % per_node_ * topology.hcas_per_node / per_node_);
    places_.push_back({hca, rail});
  }
}

template <class TimeOf>
Gpus::Busiest Gpus::busiest(const TimeOf& time_of) const {
  Busiest most;
  for (int gpu = 0; gpu < count(); ++gpu) {
    if (time_of(ports_[gpu]) > most.time) most = {gpu, time_of(ports_[gpu])};
  }
  return most;
}

Gpus::Busiest Gpus::busiest_nvlink() const {
  return busiest([](const Port& port) { return std::max(port.out.busy, port.in.busy); });
}

Gpus::Busiest Gpus::busiest_channels() const {
  return busiest([](const Port& port) { return port.copying; });
}

}  // namespace inflight
