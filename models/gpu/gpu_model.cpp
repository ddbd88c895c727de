#include "models/gpu/gpu_model.h"

namespace inflight {
namespace {

constexpr BitRate kMBps = 8'000'000;
constexpr BitRate kGBps = 1000 * kMBps;
constexpr Time kNs = kNanosecond;

// tests/validation/fit.py fits these to the calibration sites. docs/validation.md has the method.

GpuCosts volta() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.788;
  costs.nvlink_latency = 320 * kNs;
  costs.nvlink_fence_time = 2500 * kNs;
  costs.fence_interval = 100 * kNs;
  costs.channel_rate = 60000 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 5.37;
  costs.warp_load_rate = 8000 * kMBps;
  costs.warp_add_rate = 6000 * kMBps;
  costs.launch_latency = 4000 * kNs;
  costs.ll128_setup = 6000 * kNs;
  costs.simple_setup = 5200 * kNs;
  costs.step_time = {202 * kNs, 526 * kNs, 959 * kNs};
  costs.round_time = {500 * kNs, 588 * kNs};
  costs.line_cost = {3, 3};
  costs.proxy_time = 1200 * kNs;
  costs.proxy_scan_rate = 8000 * kMBps;
  return costs;
}

GpuCosts ampere() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.76;
  costs.nvlink_latency = 330 * kNs;
  costs.nvlink_fence_time = 2000 * kNs;
  costs.fence_interval = 100 * kNs;
  costs.channel_rate = 57400 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 4.87;
  costs.warp_load_rate = 8000 * kMBps;
  costs.warp_add_rate = 6000 * kMBps;
  costs.launch_latency = 7300 * kNs;
  costs.ll128_setup = 11300 * kNs;
  costs.simple_setup = 13700 * kNs;
  costs.step_time = {100 * kNs, 838 * kNs, 1590 * kNs};
  costs.round_time = {700 * kNs, 836 * kNs};
  costs.line_cost = {1.6, 1.89};
  costs.proxy_time = 961 * kNs;
  costs.proxy_scan_rate = 27200 * kMBps;
  return costs;
}

GpuCosts hopper() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.82;
  costs.switch_efficiency = 0.68;
  costs.nvlink_latency = 320 * kNs;
  costs.switch_latency = 1980 * kNs;
  costs.nvlink_fence_time = 2800 * kNs;
  costs.fence_interval = 130 * kNs;
  costs.channel_rate = 97400 * kMBps;
  costs.store_cost = 3.33;
  costs.remote_store_cost = 4.8;
  costs.warp_load_rate = 6000 * kMBps;
  costs.warp_add_rate = 8000 * kMBps;
  costs.launch_latency = 4140 * kNs;
  costs.ll128_setup = 8050 * kNs;
  costs.simple_setup = 5200 * kNs;
  costs.step_time = {202 * kNs, 526 * kNs, 600 * kNs};
  costs.round_time = {480 * kNs, 588 * kNs};
  costs.line_cost = {1.5, 1};
  costs.proxy_time = 961 * kNs;
  costs.proxy_scan_rate = 27200 * kMBps;
  return costs;
}

GpuCosts blackwell() {
  GpuCosts costs{};
  costs.nvlink_efficiency = 0.83;
  costs.switch_efficiency = 0.6;
  costs.nvlink_latency = 800 * kNs;
  costs.switch_latency = 2500 * kNs;
  costs.nvlink_fence_time = 2900 * kNs;
  costs.fence_interval = 170 * kNs;
  costs.channel_rate = 81000 * kMBps;
  costs.store_cost = 1;
  costs.remote_store_cost = 1.15;
  costs.warp_load_rate = 6500 * kMBps;
  costs.warp_add_rate = 1950 * kMBps;
  costs.launch_latency = 7130 * kNs;
  costs.ll128_setup = 4760 * kNs;
  costs.simple_setup = 1360 * kNs;
  costs.step_time = {232 * kNs, 526 * kNs, 576 * kNs};
  costs.round_time = {450 * kNs, 588 * kNs};
  costs.line_cost = {1.86, 1};
  costs.proxy_time = 961 * kNs;
  costs.proxy_scan_rate = 27200 * kMBps;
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
