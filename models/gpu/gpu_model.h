#pragma once

#include <array>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// The costs of one generation of GPUs. Each is the "auto" of the setting with its name.
struct GpuCosts {
  double nvlink_efficiency;
  double switch_efficiency;
  Time nvlink_latency;
  Time switch_latency;
  Time nvlink_fence_time;
  Time fence_interval;
  BitRate channel_rate;
  double store_cost;
  double remote_store_cost;
  BitRate warp_load_rate;
  BitRate warp_add_rate;
  Time launch_latency;
  Time multi_block_setup;
  Time ll128_setup;
  Time simple_setup;
  std::array<Time, 3> step_time;    ///< By protocol.
  std::array<Time, 2> round_time;   ///< Of LL and LL128.
  std::array<double, 2> line_cost;  ///< Of LL and LL128.
  Time proxy_time;
  BitRate proxy_scan_rate;
};

/// One kind of GPU.
struct GpuModel {
  enum Generation { kVolta, kAmpere, kHopper, kBlackwell };

  std::string name;
  Generation generation;
  int multiprocessors;
  BitRate nvlink_rate;
  int node_channels;  ///< The channels that NCCL uses within one node.
  int rack_gpus;      ///< The GPUs that its rack joins by NVLink; 0 if NVLink ends at the node.
  std::string cpu;    ///< Of NVIDIA's own server with it.
  GpuCosts costs;
};

const std::vector<GpuModel>& gpu_models();

}  // namespace inflight
