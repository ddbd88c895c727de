#pragma once

#include <array>
#include <map>
#include <string>

#include "models/base/units.h"

namespace inflight {

class Settings;

/// NCCL's, in the order of its tables.
enum class Protocol : std::uint8_t { LL, LL128, Simple };
std::string_view name_of(Protocol protocol);

/// NCCL plans on 20 of each link's 25 GB/s before Hopper, for which we have no measurement to fit.
constexpr double kEarlyNvlinkEfficiency = 0.8;
constexpr std::int64_t kMaxGpus = 8;  ///< Of a node.

/// What is published of one GPU.
struct GpuModel {
  enum Generation { kVolta, kAmpere, kHopper, kBlackwell };

  Generation generation;
  int multiprocessors;
  BitRate nvlink_rate;
  BitRate channel_rate;  ///< Fitted for Hopper and Blackwell, and scaled by clock for the others.
  int node_channels;     ///< The channels that NCCL uses within one node.
};

/// A node's GPUs and NVLink. The fields are explained in declare_node().
struct NodeConfig {
  void declare_node(Settings& settings);

  const GpuModel& model() const;
  /// Gives the rates that are "auto" the model's values.
  void resolve();

  std::string gpu;
  std::int64_t gpus;
  BitRate nvlink_rate;
  double nvlink_efficiency;
  Time nvlink_latency;
  BitRate channel_rate;
  BitRate warp_add_rate;
};

/// A node and its collective library. The fields are explained in declare_library().
struct GpuConfig : NodeConfig {
  GpuConfig();
  void declare(Settings& settings);
  void declare_library(Settings& settings);

  std::string nccl;
  std::string protocol;
  std::int64_t channels;
  Bytes chunk;
  bool collnet;
  bool pxn;
  std::int64_t service_level;
  Time launch_latency;
  Time ll128_setup;
  Time proxy_latency;
  BitRate proxy_scan_rate;
  std::array<Time, 3> step_time;  ///< By protocol.
  Time skew;
  std::string stragglers;
  double compute_slowdown;
};

}  // namespace inflight
