#pragma once

#include <algorithm>
#include <vector>

#include "models/gpu/gpu_config.h"

namespace inflight {

class Fabric;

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

  /// Each books one direction of a port, after those before it, and returns when it is done.
  Time send(Time now, int gpu, Bytes bytes) {
    bytes_sent_ += bytes;
    return book(ports_[gpu].out, now, bytes);
  }
  Time receive(Time now, int gpu, Bytes bytes) { return book(ports_[gpu].in, now, bytes); }

  /// Books a GPU's proxy thread to read that much of host memory, and returns when it is done.
  Time scan(Time now, int gpu, Bytes bytes) {
    Time& free = ports_[gpu].proxy_free;
    return free = std::max(free, now) + time_at(config_.proxy_scan_rate, bytes);
  }

  /// By all GPUs, over NVLink.
  Bytes bytes_sent() const { return bytes_sent_; }

  /// `time` is one channel's, over the call's channels.
  void note_copying(int gpu, Time time) { ports_[gpu].copying += time; }

  struct Busiest {
    int gpu = 0;
    Time time = 0;
  };
  Busiest busiest_nvlink() const;
  Busiest busiest_channels() const;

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
  };

  Time book(Direction& direction, Time now, Bytes bytes) const {
    if (bytes == 0) return now;
    const auto length = static_cast<Time>(byte_time_ * static_cast<double>(bytes));
    direction.busy += length;
    return direction.free = std::max(direction.free, now) + length;
  }

  template <class TimeOf>
  Busiest busiest(const TimeOf& time_of) const;

  Fabric& fabric_;
  GpuConfig config_;
  int per_node_;
  std::vector<Place> places_;  ///< By GPU.
  double byte_time_;
  std::vector<Port> ports_;
  Bytes bytes_sent_ = 0;
};

}  // namespace inflight
