#pragma once

#include <algorithm>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// Numbers all that a call can use or be counted in: each device and then its ports, the fabric as
/// a whole, and last the GPUs' NVLink ports, which have no node in the fabric's statistics.
class Places {
 public:
  /// As a port, the device itself. As a device, the whole fabric.
  static constexpr int kWhole = -1;

  explicit Places(const Topology& topology) {
    for (const Topology::Device& device : topology.devices)
      first_.push_back(first_.back() + 1 + static_cast<int>(device.ports.size()));
  }

  int of_device(int device) const { return first_[device]; }
  int of_port(const CableEnd& end) const { return first_[end.device] + 1 + end.port; }
  int of_fabric() const { return first_.back(); }
  int of_nvlink(int gpu) const { return counted() + gpu; }
  /// How many have statistics.
  int counted() const { return of_fabric() + 1; }

  CableEnd at(int place) const {
    if (place == of_fabric()) return {kWhole, kWhole};
    const auto device =
        static_cast<int>(std::upper_bound(first_.begin(), first_.end(), place) - first_.begin()) -
        1;
    return {device, place - first_[device] - 1};
  }

 private:
  std::vector<int> first_{0};
};

}  // namespace inflight
