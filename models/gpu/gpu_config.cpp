#include "models/gpu/gpu_config.h"

#include <fmt/core.h>

#include "models/base/rank_delays.h"
#include "models/base/settings.h"

namespace inflight {
namespace {

constexpr BitRate kGigabytes = 8'000'000'000;
/// Fitted on B200. Both are bound by the latency of loads, so we take them to scale together.
constexpr BitRate kChannelOverWarpRate = 44;

const std::map<std::string, GpuModel>& gpu_models() {
  static const std::map<std::string, GpuModel> models{
      {"v100", {GpuModel::kVolta, 80, 150 * kGigabytes, 60 * kGigabytes, 12}},
      {"a100", {GpuModel::kAmpere, 108, 300 * kGigabytes, 63 * kGigabytes, 24}},
      {"h100", {GpuModel::kHopper, 132, 450 * kGigabytes, 78 * kGigabytes, 24}},
      {"h200", {GpuModel::kHopper, 132, 450 * kGigabytes, 78 * kGigabytes, 24}},
      {"b200", {GpuModel::kBlackwell, 148, 900 * kGigabytes, 75 * kGigabytes, 32}}};
  return models;
}

IdleRules with_one_gpu(const NodeConfig& node) {
  return idle_if([&node](auto&) { return node.gpus == 1; }, "a node has one GPU", Feature::Nvlink);
}

}  // namespace

std::string_view name_of(Protocol protocol) {
  constexpr std::array<std::string_view, 3> kNames{"ll", "ll128", "simple"};
  return kNames[static_cast<std::size_t>(protocol)];
}

GpuConfig::GpuConfig() { apply_defaults(*this); }

void GpuConfig::declare(Settings& settings) {
  declare_node(settings);
  declare_library(settings);
}

void NodeConfig::declare_node(Settings& settings) {
  settings.add_idle_rules(
      "node.nvlink", needs(Feature::Collectives) | needs(Feature::Hardware) | with_one_gpu(*this));
  settings.add(gpu, {"v100", "a100", "h100", "h200", "b200"},
               {"node.gpu", "h100", "", "", Origin::Scenario,
                "The kind of GPU. Unless it is set, a trace's own.", needs(Feature::Collectives)});
  settings.add(gpus, Unit::Count,
               {"node.gpus", "auto", "1", "8", Origin::Scenario,
                "GPUs a node. auto: one for each HCA, up to 8, or else as in the trace."});
  settings.add(nvlink_rate, Unit::Rate,
               {"node.nvlink.rate", "auto", "1Gb/s", "160000Gb/s", Origin::Published,
                "Each way between a GPU and the NVSwitches. auto: 150, 300, 450 or 900GB/s, from "
                "V100 to B200."});
  settings.mark_quoted_in_bytes();
  settings.add(nvlink_efficiency, {"node.nvlink.efficiency", "0.83", "0.01", "1", Origin::Fitted,
                                   "Share of that left for data. Unless it is set, V100 and A100 "
                                   "have the 0.8 that NCCL plans on."});
  settings.add(nvlink_latency, Unit::Duration,
               {"node.nvlink.latency", "450ns", "0ns", "1ms", Origin::Assumed,
                "From one GPU's store to another seeing it."});
  settings.add(channel_rate, Unit::Rate,
               {"node.channel_rate", "auto", "1Gb/s", "160000Gb/s", Origin::Fitted,
                "What one channel's thread block loads and stores, together, as it copies and "
                "reduces. auto: by the GPU.",
                needs(Feature::Collectives) | needs(Feature::Hardware)});
  settings.mark_quoted_in_bytes();
  settings.add(warp_add_rate, Unit::Rate,
               {"node.warp_add_rate", "auto", "1Mb/s", "160000Gb/s", Origin::Fitted,
                "What one warp of that block fetches and adds of each operand after the first. "
                "auto: 1/44 of node.channel_rate.",
                needs(Feature::Collectives) | needs(Feature::Hardware)});
  settings.mark_quoted_in_bytes();
}

void GpuConfig::declare_library(Settings& settings) {
  settings.add_idle_rules("collective", needs(Feature::Collectives) | needs(Feature::Hardware));
  settings.add(nccl, {"2.18", "2.30"},
               {"collective.nccl", "2.30", "", "", Origin::Scenario,
                "The NCCL release whose estimates choose the algorithm and the protocol."});
  settings.add(protocol, {"auto", "simple", "ll", "ll128"},
               {"collective.protocol", "auto", "", "", Origin::Scenario,
                "As NCCL_PROTO. CollNet, NVLS and pairwise exchange always use simple.",
                needs(Feature::ProtocolChoice)});
  settings.add(channels, Unit::Count,
               {"collective.channels", "auto", "1", "64", Origin::Published,
                "Most channels of a call. auto: as many as NCCL would build."});
  settings.add(
      chunk, Unit::Size,
      {"collective.chunk", "auto", "256B", "64MiB", Origin::Published,
       "Most that a channel passes on at a time. auto: NCCL's, by algorithm, protocol and size."});
  settings.add(collnet, {"collective.collnet", "false", "", "", Origin::Published,
                         "As NCCL_COLLNET_ENABLE: whether --algo auto may use SHARP.",
                         needs(Feature::AlgorithmChoice)});
  settings.add(pxn, {"collective.pxn", "true", "", "", Origin::Published,
                     "Whether data crosses NVLink to leave by the HCA on its receiver's rail.",
                     with_one_gpu(*this)});
  settings.add(service_level, Unit::Count,
               {"collective.sl", "0", "0", "15", Origin::Scenario,
                "Service level of collectives and messages."});
  settings.add(
      launch_latency, Unit::Duration,
      {"collective.launch_latency", "6600ns", "0ns", "1s", Origin::Published,
       "From a call until its kernel works. The default is the base latency in NCCL's tuner."});
  settings.add(ll128_setup, Unit::Duration,
               {"collective.ll128_setup", "7400ns", "0ns", "1s", Origin::Published,
                "What an LL128 kernel takes on top of that, again by NCCL's tuner."});
  settings.add(
      proxy_latency, Unit::Duration,
      {"collective.proxy_latency", "1us", "0ns", "1ms", Origin::Fitted,
       "For a flag to pass between a GPU and the CPU thread that drives its HCA, either way."});
  settings.add(proxy_scan_rate, Unit::Rate,
               {"collective.proxy_scan_rate", "100Gb/s", "1Gb/s", "160000Gb/s", Origin::Fitted,
                "How fast that thread reads an LL slice to check its flags, before it sends it."});
  settings.mark_quoted_in_bytes();
  const auto add_step = [&](Protocol of, const char* initial, Origin origin) {
    settings.add(step_time[static_cast<std::size_t>(of)], Unit::Duration,
                 {fmt::format("collective.step_time.{}", name_of(of)), initial, "0ns", "1ms",
                  origin, "A thread block's barriers and fences for each slice."});
  };
  add_step(Protocol::LL, "150ns", Origin::Assumed);
  add_step(Protocol::LL128, "500ns", Origin::Assumed);
  add_step(Protocol::Simple, "1us", Origin::Fitted);
  settings.add(skew, Unit::Duration,
               {"collective.skew", "0ns", "0ns", "10s", Origin::Scenario,
                "Each rank comes to each call a random time up to this late."});
  settings.add_text(stragglers, "RANK:TIME,... or none",
                    [](const std::string& text) { parse_rank_delays(text); },
                    {"collective.stragglers", "none", "", "", Origin::Scenario,
                     "Ranks that come to every call that much later, as in 3:50us."});
  settings.add(compute_slowdown, {"collective.compute_slowdown", "0", "0", "4", Origin::Scenario,
                                  "Multiprocessors that each running channel takes from compute. A "
                                  "capture's kernels already include their own slowdown.",
                                  needs(Feature::Compute)});
}

const GpuModel& NodeConfig::model() const { return gpu_models().at(gpu); }

void NodeConfig::resolve() {
  if (gpus == kAuto) gpus = 1;
  if (nvlink_rate == kAuto) nvlink_rate = model().nvlink_rate;
  if (channel_rate == kAuto) channel_rate = model().channel_rate;
  if (warp_add_rate == kAuto) warp_add_rate = channel_rate / kChannelOverWarpRate;
}

}  // namespace inflight
