#pragma once

#include <array>
#include <string>

#include "models/base/units.h"
#include "models/gpu/gpu_model.h"

namespace inflight {

class Settings;

/// NCCL's, in the order of its tables.
enum class Protocol : std::uint8_t { LL, LL128, Simple };
std::string_view name_of(Protocol protocol);

constexpr std::int64_t kMaxGpus = 8;  ///< Of a node.

/// A node's GPUs and NVLink. The fields are explained in declare_node().
struct NodeConfig {
  void declare_node(Settings& settings);

  const GpuModel& model() const;
  /// Gives what is "auto" the model's values. Throws InputError.
  void resolve_node();

  std::string gpu;
  std::int64_t gpus;
  std::int64_t nvlink_domain;
  BitRate nvlink_rate;
  double nvlink_efficiency;
  double switch_efficiency;
  Time nvlink_latency;
  Time nvlink_fence_time;
  Time fence_interval;
  Time switch_latency;
  Time fence_time;
  BitRate channel_rate;
  double store_cost;
  double remote_store_cost;
  BitRate warp_load_rate;
  BitRate warp_add_rate;
};

/// A node and its collective library. The fields are explained in declare_library().
struct GpuConfig : NodeConfig {
  GpuConfig();
  void declare(Settings& settings);
  void declare_library(Settings& settings);
  void resolve();

  /// 30 for NCCL 2.30.
  int nccl_minor() const { return std::stoi(nccl.substr(2)); }

  std::string nccl;
  std::string cpu;
  std::string protocol;
  std::int64_t channels;
  Bytes chunk;
  BitRate planned_rate;
  bool collnet;
  bool pxn;
  std::int64_t channels_per_net_peer;
  std::int64_t qps_per_connection;
  std::int64_t service_level;
  Time launch_latency;
  Time multi_block_setup;
  Time ll128_setup;
  Time simple_setup;
  Time proxy_latency;
  Time proxy_time;
  BitRate proxy_scan_rate;
  std::array<Time, 3> step_time;    ///< By protocol.
  std::array<Time, 2> round_time;   ///< Of LL and LL128.
  std::array<double, 2> line_cost;  ///< Of LL and LL128.
  Time skew;
  std::string stragglers;
  double compute_slowdown;
};

}  // namespace inflight
