#pragma once

#include <algorithm>
#include <vector>

#include "models/gpu/gpu_config.h"

namespace inflight {

class Fabric;
class Statistics;

inline Time time_at(BitRate rate, Bytes bytes) {
  return static_cast<Time>(8.0 * kSecond * static_cast<double>(bytes) / static_cast<double>(rate));
}

/// Every GPU behind a fabric, numbered node by node, and their NVLink ports. The NVSwitches do not
/// block, so only those ports are contended.
class Gpus {
 public:
  Gpus(Fabric& fabric, const GpuConfig& config);

  Fabric& fabric() const { return fabric_; }
  /// With its rates resolved.
  const GpuConfig& config() const { return config_; }

  int count() const { return static_cast<int>(ports_.size()); }
  int node_of(int gpu) const { return gpu / per_node_; }
  /// Which of its node's HCAs is nearest to it.
  int rail_of(int gpu) const { return places_[gpu].rail; }
  int hca_of(int gpu) const { return places_[gpu].hca; }

  /// These queue a transfer on one direction of a GPU's NVLink port, and return when it will end.
  Time send(Time now, int gpu, Bytes bytes) {
    ports_[gpu].bytes_sent += bytes;
    return book(ports_[gpu].out, now, bytes);
  }
  Time receive(Time now, int gpu, Bytes bytes) { return book(ports_[gpu].in, now, bytes); }

  /// Books a GPU's proxy thread to read that much of host memory, and returns when it is done.
  Time scan(Time now, int gpu, Bytes bytes) {
    Time& free = ports_[gpu].proxy_free;
    return free = std::max(free, now) + time_at(config_.proxy_scan_rate, bytes);
  }

  /// `time` is what one channel spent, divided by the call's number of channels.
  void note_copying(int gpu, Time time) { ports_[gpu].copying += time; }

  /// Adds a child, such as "gpu3", for each GPU that has done anything.
  void report(Statistics& node) const;

 private:
  struct Place {
    int hca;
    int rail;
  };

  struct Direction {
    Time free = 0;
    Time busy = 0;
  };

  struct Port {
    Direction out;
    Direction in;
    Time copying = 0;
    Time proxy_free = 0;
    Bytes bytes_sent = 0;
  };

  Time book(Direction& direction, Time now, Bytes bytes) const {
    if (bytes == 0) return now;
    const auto length = static_cast<Time>(byte_time_ * static_cast<double>(bytes));
    direction.busy += length;
    return direction.free = std::max(direction.free, now) + length;
  }

  Fabric& fabric_;
  GpuConfig config_;
  int per_node_;
  std::vector<Place> places_;  ///< By GPU.
  double byte_time_;
  std::vector<Port> ports_;
};

}  // namespace inflight
