#include "models/gpu/gpu_model.h"

namespace inflight {
namespace {

constexpr BitRate kMBps = 8'000'000;
constexpr BitRate kGBps = 1000 * kMBps;
constexpr Time kNs = kNanosecond;

// tests/validation/fit.py fits these to the calibration sites, and prints them in this form.
// clang-format off
constexpr GpuCosts kVolta{0.8, 0.8, 300 * kNs, 2500 * kNs, 0 * kNs, 60000 * kMBps, 3.33, 4, 5000 * kMBps, 5000 * kMBps, 3500 * kNs, 8000 * kNs, 5000 * kNs, 100 * kNs, {200 * kNs, 500 * kNs, 1500 * kNs}, {500 * kNs, 800 * kNs}, {2, 1}};
constexpr GpuCosts kAmpere{0.78, 0.8, 400 * kNs, 3000 * kNs, 0 * kNs, 70000 * kMBps, 3.33, 4, 7000 * kMBps, 7000 * kMBps, 7500 * kNs, 8000 * kNs, 5000 * kNs, 100 * kNs, {200 * kNs, 500 * kNs, 1500 * kNs}, {550 * kNs, 900 * kNs}, {2, 1}};
constexpr GpuCosts kHopper{0.83, 0.8, 350 * kNs, 2500 * kNs, 1500 * kNs, 97400 * kMBps, 3.33, 4, 9000 * kMBps, 9000 * kMBps, 4000 * kNs, 8000 * kNs, 5000 * kNs, 100 * kNs, {200 * kNs, 500 * kNs, 1500 * kNs}, {450 * kNs, 800 * kNs}, {2, 1}};
constexpr GpuCosts kBlackwell{0.83, 0.8, 700 * kNs, 6000 * kNs, 2000 * kNs, 110000 * kMBps, 3.33, 4, 9000 * kMBps, 9000 * kMBps, 7200 * kNs, 8000 * kNs, 5000 * kNs, 100 * kNs, {200 * kNs, 500 * kNs, 1500 * kNs}, {450 * kNs, 800 * kNs}, {2, 1}};
// clang-format on

}  // namespace

const std::vector<GpuModel>& gpu_models() {
  static const std::vector<GpuModel> models{
      {"v100", GpuModel::kVolta, 80, 150 * kGBps, 12, 0, "intel", kVolta},
      {"a100", GpuModel::kAmpere, 108, 300 * kGBps, 24, 0, "amd", kAmpere},
      {"h100", GpuModel::kHopper, 132, 450 * kGBps, 24, 0, "intel", kHopper},
      {"h200", GpuModel::kHopper, 132, 450 * kGBps, 24, 0, "intel", kHopper},
      {"b200", GpuModel::kBlackwell, 148, 900 * kGBps, 32, 0, "intel", kBlackwell},
      {"gb200", GpuModel::kBlackwell, 152, 900 * kGBps, 32, 72, "arm", kBlackwell}};
  return models;
}

}  // namespace inflight
