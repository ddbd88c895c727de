#include "models/gpu/gpu_model.h"

namespace inflight {
namespace {

constexpr BitRate kMBps = 8'000'000;
constexpr BitRate kGBps = 1000 * kMBps;
constexpr Time kNs = kNanosecond;

// tests/validation/fit.py fits these to the calibration sites. docs/validation.md has the method.

GpuCosts volta() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.8;
  costs.nvlink_latency = 200 * kNs;
  costs.nvlink_fence_time = 3380 * kNs;
  costs.fence_interval = 110 * kNs;
  costs.channel_rate = 44000 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 3.66;
  costs.warp_load_rate = 5260 * kMBps;
  costs.warp_add_rate = 4000 * kMBps;
  costs.launch_latency = 2800 * kNs;
  costs.multi_block_setup = 1610 * kNs;
  costs.ll128_setup = 15200 * kNs;
  costs.simple_setup = 6630 * kNs;
  costs.step_time = {98 * kNs, 536 * kNs, 1470 * kNs};
  costs.round_time = {902 * kNs, 1960 * kNs};
  costs.line_cost = {4.03, 3.29};
  costs.proxy_time = 470 * kNs;
  costs.proxy_scan_rate = 10700 * kMBps;
  return costs;
}

GpuCosts ampere() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.773;
  costs.nvlink_latency = 321 * kNs;
  costs.nvlink_fence_time = 2470 * kNs;
  costs.fence_interval = 131 * kNs;
  costs.channel_rate = 41900 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 5.99;
  costs.warp_load_rate = 9550 * kMBps;
  costs.warp_add_rate = 5000 * kMBps;
  costs.launch_latency = 6560 * kNs;
  costs.multi_block_setup = 2930 * kNs;
  costs.ll128_setup = 14400 * kNs;
  costs.simple_setup = 5580 * kNs;
  costs.step_time = {45 * kNs, 556 * kNs, 2460 * kNs};
  costs.round_time = {898 * kNs, 613 * kNs};
  costs.line_cost = {1, 1.08};
  costs.proxy_time = 746 * kNs;
  costs.proxy_scan_rate = 20000 * kMBps;
  return costs;
}

GpuCosts hopper() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.788;
  costs.switch_efficiency = 0.664;
  costs.nvlink_latency = 382 * kNs;
  costs.switch_latency = 3830 * kNs;
  costs.nvlink_fence_time = 3220 * kNs;
  costs.fence_interval = 64 * kNs;
  costs.channel_rate = 97400 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 5.94;
  costs.warp_load_rate = 8560 * kMBps;
  costs.warp_add_rate = 3260 * kMBps;
  costs.launch_latency = 3760 * kNs;
  costs.multi_block_setup = 1320 * kNs;
  costs.ll128_setup = 10800 * kNs;
  costs.simple_setup = 6980 * kNs;
  costs.step_time = {175 * kNs, 647 * kNs, 552 * kNs};
  costs.round_time = {465 * kNs, 300 * kNs};
  costs.line_cost = {1.22, 1};
  costs.proxy_time = 1830 * kNs;
  costs.proxy_scan_rate = 20000 * kMBps;
  return costs;
}

GpuCosts blackwell() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.789;
  costs.switch_efficiency = 0.52;
  costs.nvlink_latency = 930 * kNs;
  costs.switch_latency = 6600 * kNs;
  costs.nvlink_fence_time = 1840 * kNs;
  costs.fence_interval = 178 * kNs;
  costs.channel_rate = 84000 * kMBps;
  costs.store_cost = 1.13;
  costs.remote_store_cost = 1.33;
  costs.warp_load_rate = 4660 * kMBps;
  costs.warp_add_rate = 1590 * kMBps;
  costs.launch_latency = 6600 * kNs;
  costs.multi_block_setup = 1180 * kNs;
  costs.ll128_setup = 6320 * kNs;
  costs.simple_setup = 1310 * kNs;
  costs.step_time = {374 * kNs, 864 * kNs, 568 * kNs};
  costs.round_time = {422 * kNs, 1060 * kNs};
  costs.line_cost = {2.04, 1.47};
  costs.proxy_time = 1800 * kNs;
  costs.proxy_scan_rate = 20000 * kMBps;
  return costs;
}

}  // namespace

const std::vector<GpuModel>& gpu_models() {
  static const std::vector<GpuModel> models{
      {"v100", GpuModel::kVolta, 80, 150 * kGBps, 12, 0, "intel", volta()},
      {"a100", GpuModel::kAmpere, 108, 300 * kGBps, 24, 0, "amd", ampere()},
      {"h100", GpuModel::kHopper, 132, 450 * kGBps, 24, 0, "intel", hopper()},
      {"h200", GpuModel::kHopper, 132, 450 * kGBps, 24, 0, "intel", hopper()},
      {"b200", GpuModel::kBlackwell, 148, 900 * kGBps, 32, 0, "intel", blackwell()},
      {"gb200", GpuModel::kBlackwell, 152, 900 * kGBps, 32, 72, "arm", blackwell()}};
  return models;
}

}  // namespace inflight
