#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "models/gpu/gpu_config.h"
#include "models/gpu/shared_resource.h"

namespace inflight {

class Fabric;
class Statistics;

inline Time time_at(BitRate rate, Bytes bytes) {
  return static_cast<Time>(8.0 * kSecond * static_cast<double>(bytes) / static_cast<double>(rate));
}

/// What a call has asked of one GPU. The metrics of the same names say what each is.
struct GpuUse {
  Bytes nvlink_bytes_sent = 0;
  Time nvlink_sending = 0;
  Time nvlink_receiving = 0;
  Time copying = 0;
  Time in_calls = 0;
  Time in_proxy = 0;
  Time in_library = 0;
  Time stepping = 0;
  Time working = 0;
  Time passing_slices = 0;
  std::int64_t connection_laps = 0;
  Time awaiting_operation = 0;

  GpuUse& operator+=(const GpuUse& more);
  /// Adds it to the child of `node` for that GPU, such as "gpu3".
  void report(int gpu, Statistics& node) const;
};

/// Every GPU behind a fabric, numbered node by node, with its NVLink port and its proxy thread. The
/// NVSwitches do not block, so only the ports are contended.
class Gpus {
 public:
  Gpus(Fabric& fabric, const GpuConfig& config);
  /// Idle copies of those GPUs for a trial, which has a scheduler of its own and sends no packet.
  Gpus(const Gpus& real, Scheduler& trial);

  Fabric& fabric() const { return fabric_; }
  Scheduler& scheduler() const { return scheduler_; }
  bool is_trial() const { return is_trial_; }
  /// With nothing left at "auto" but the channels and the chunk.
  const GpuConfig& config() const { return config_; }

  int count() const { return static_cast<int>(places_.size()); }
  int node_of(int gpu) const { return gpu / per_node_; }
  /// GPUs of one domain reach each other over NVLink.
  int domain_of(int gpu) const { return gpu / per_domain_; }
  /// Which of its node's HCAs is nearest to it.
  int rail_of(int gpu) const { return places_[gpu].rail; }
  int hca_of(int gpu) const { return places_[gpu].hca; }

  /// Whether NVSwitch only forwards a transfer, or also reduces or copies it.
  enum class Switching : std::uint8_t { Plain, Collective };
  Time time_on_link(Bytes bytes, Switching switching) const {
    return static_cast<Time>(byte_time_[static_cast<std::size_t>(switching)] *
                             static_cast<double>(bytes));
  }
  /// One direction of a GPU's NVLink port.
  SharedResource& nvlink(int gpu, bool sends) { return sends ? port(gpu).out : port(gpu).in; }

  /// Starts a system-wide fence that must reach over NVLink, and returns when it will have ended.
  Time fence(Time now, int gpu) {
    Time& free = port(gpu).fence_free;
    const Time start = std::max(free, now);
    free = start + config_.fence_interval;
    return start + config_.nvlink_fence_time;
  }

  /// Gives a GPU's proxy thread that much to do after its other work, and returns when it is done.
  Time use_proxy(Time now, int gpu, Time work) {
    Time& free = port(gpu).proxy_free;
    return free = std::max(free, now) + work;
  }

  void count(int gpu, const GpuUse& use) { port(gpu).use += use; }

  /// Adds a child for each GPU that has done anything.
  void report(Statistics& node) const;

 private:
  struct Place {
    int hca;
    int rail;
  };

  struct Port {
    explicit Port(Scheduler& scheduler) : out(scheduler), in(scheduler) {}

    SharedResource out;
    SharedResource in;
    Time fence_free = 0;
    Time proxy_free = 0;
    GpuUse use;
  };

  Port& port(int gpu) { return ports_[gpu] ? *ports_[gpu] : make_port(gpu); }
  Port& make_port(int gpu);

  Fabric& fabric_;
  Scheduler& scheduler_;
  bool is_trial_ = false;
  GpuConfig config_;
  int per_node_;
  int per_domain_;
  std::vector<Place> places_;                 ///< By GPU.
  std::array<double, 2> byte_time_;           ///< By Switching.
  std::vector<std::unique_ptr<Port>> ports_;  ///< Made when first used.
};

}  // namespace inflight
