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

void Gpus::report(Statistics& node) const {
  for (int index = 0; index < count(); ++index) {
    const Port& port = ports_[index];
    if (port.bytes_sent + port.in.busy + port.copying == 0) continue;
    Statistics& gpu = node.child("gpu" + std::to_string(index));
    gpu.add(metric::kNvlinkBytesSent, port.bytes_sent);
    gpu.add(metric::kNvlinkSending, port.out.busy);
    gpu.add(metric::kNvlinkReceiving, port.in.busy);
    gpu.add(metric::kCopying, port.copying);
  }
}

}  // namespace inflight
