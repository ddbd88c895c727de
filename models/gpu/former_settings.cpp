#include "models/gpu/former_settings.h"

#include <fmt/core.h>

#include <map>

#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/gpu/gpu_config.h"

namespace inflight {
namespace {

/// What node.warp_add_rate=auto divided node.channel_rate by.
constexpr BitRate kFormerChannelOverWarpRate = 44;
/// Fewer may well have been chosen.
constexpr std::size_t kFewestOfAStoredFile = 3;

std::map<std::string, std::string> former_defaults(const GpuModel& gpu) {
  const std::map<std::string, std::string> channel_rates{
      {"v100", "480Gb/s"}, {"a100", "504Gb/s"}, {"b200", "600Gb/s"}};
  const auto rate = channel_rates.find(std::string(gpu.name));
  return {{"node.nvlink.efficiency", gpu.generation < GpuModel::kHopper ? "0.8" : "0.83"},
          {"node.nvlink.latency", "450ns"},
          {"node.channel_rate", rate == channel_rates.end() ? "624Gb/s" : rate->second},
          {"collective.launch_latency", "6600ns"},
          {"collective.ll128_setup", "7400ns"},
          {"collective.proxy_latency", "1us"},
          {"collective.proxy_scan_rate", "100Gb/s"},
          {"collective.step_time.ll", "150ns"},
          {"collective.step_time.ll128", "500ns"},
          {"collective.step_time.simple", "1us"}};
}

/// The settings that are held at a former default which is not today's.
std::vector<std::string> stale_keys(const Settings& settings, const GpuConfig& gpu) {
  GpuConfig today;
  Settings defaults;
  today.declare(defaults);
  today.gpu = gpu.gpu;
  today.resolve();
  std::vector<std::string> keys;
  for (const auto& [key, former] : former_defaults(gpu.model())) {
    const Settings::Entry& entry = settings.entry(key);
    if (entry.set_by_user && entry.given == former && defaults.entry(key).text() != former)
      keys.push_back(key);
  }
  return keys;
}

}  // namespace

std::vector<std::string> migrate_former_settings(const Settings& settings, GpuConfig& gpu) {
  std::vector<std::string> warnings;
  if (const std::vector<std::string> keys = stale_keys(settings, gpu);
      keys.size() >= kFewestOfAStoredFile) {
    warnings.push_back(fmt::format(
        "{} are set to the defaults of an earlier release, as in a file that it stored. They no "
        "longer give the times of real GPUs; delete them, to get today's fitted values",
        join(keys)));
  }
  if (settings.set_by_user("node.channel_rate") && settings.set_by_user("node.warp_add_rate") &&
      gpu.channel_rate > 0 && gpu.warp_add_rate == gpu.channel_rate / kFormerChannelOverWarpRate) {
    gpu.warp_add_rate = kAuto;
    warnings.emplace_back(
        "node.warp_add_rate is taken as auto, since its value is what an earlier release stored "
        "for auto. It is now the rate at which a warp adds each source after its first");
  }
  return warnings;
}

}  // namespace inflight
