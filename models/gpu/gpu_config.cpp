#include "models/gpu/gpu_config.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/rank_delays.h"
#include "models/base/settings.h"
#include "models/base/text.h"

namespace inflight {
namespace {

template <class T>
void unless_set(T& field, T value) {
  if (field == kAuto) field = value;
}

IdleRules with_one_gpu(const NodeConfig& node) {
  return idle_if([&node](auto&) { return node.gpus == 1 && node.nvlink_domain <= 1; },
                 "a node has one GPU", Feature::Nvlink);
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
  const IdleRules in_kernels = needs(Feature::Collectives) | needs(Feature::Hardware);
  const IdleRules with_nvls =
      idle_if([this](auto&) { return model().generation < GpuModel::kHopper; },
              "the NVSwitch of {node.gpu} does not reduce", Feature::Nvlink);
  settings.add(gpu, transformed(gpu_models(), [](const GpuModel& each) { return each.name; }),
               {"node.gpu", "h100", "", "", Origin::Scenario,
                "The kind of GPU. Unless it is set, a trace's own.", needs(Feature::Collectives)});
  settings.add(gpus, Unit::Count,
               {"node.gpus", "auto", "1", "8", Origin::Scenario,
                "GPUs a node. auto: one for each HCA, up to 8, or else as in the trace, or 4 for "
                "GB200."});
  settings.add(nvlink_domain, Unit::Count,
               {"node.nvlink.domain", "auto", "1", "72", Origin::Scenario,
                "GPUs that one NVLink domain joins, in whole nodes. auto: a node's, or 72 for "
                "GB200."});
  settings.add(nvlink_rate, Unit::Rate,
               {"node.nvlink.rate", "auto", "1Gb/s", "160000Gb/s", Origin::Published,
                "Each way between a GPU and the NVSwitches. auto: 150, 300, 450 or 900GB/s, from "
                "V100 to B200."});
  settings.mark_quoted_in_bytes();
  settings.add(nvlink_efficiency, {"node.nvlink.efficiency", "auto", "0.01", "1", Origin::Fitted,
                                   "Share of that left for data. auto: by the GPU."});
  settings.add(switch_efficiency,
               {"node.nvlink.switch_efficiency", "auto", "0.01", "1", Origin::Fitted,
                "The same for loads that NVSwitch reduces and stores that it copies. auto: by the "
                "GPU.",
                with_nvls});
  settings.add(nvlink_latency, Unit::Duration,
               {"node.nvlink.latency", "auto", "0ns", "1ms", Origin::Fitted,
                "From one GPU's store to its arrival in another. auto: by the GPU."});
  settings.add(switch_latency, Unit::Duration,
               {"node.nvlink.switch_latency", "auto", "0ns", "1ms", Origin::Fitted,
                "The round trip of a load that NVSwitch reduces. auto: by the GPU.", with_nvls});
  settings.add(
      nvlink_fence_time, Unit::Duration,
      {"node.nvlink.fence_time", "auto", "0ns", "1ms", Origin::Fitted,
       "A system-wide fence on a GPU that works with others over NVLink. auto: by the GPU."});
  settings.add(
      fence_interval, Unit::Duration,
      {"node.nvlink.fence_interval", "auto", "0ns", "1ms", Origin::Fitted,
       "The least time between the starts of two such fences of one GPU. auto: by the GPU."});
  settings.add(
      fence_time, Unit::Duration,
      {"node.fence_time", "700ns", "0ns", "1ms", Origin::Fitted,
       "A system-wide fence on a GPU that uses no NVLink. Measured on an H100.", in_kernels});
  settings.add(channel_rate, Unit::Rate,
               {"node.channel_rate", "auto", "1Gb/s", "160000Gb/s", Origin::Fitted,
                "What one channel's thread block loads and stores, together, as it copies within "
                "its GPU. auto: by the GPU.",
                in_kernels});
  settings.mark_quoted_in_bytes();
  settings.add(store_cost, {"node.store_cost", "auto", "0.01", "100", Origin::Fitted,
                            "How many times as long the block takes to store a byte as to load "
                            "one. auto: by the GPU.",
                            in_kernels});
  settings.add(remote_store_cost, {"node.nvlink.store_cost", "auto", "0.01", "100", Origin::Fitted,
                                   "The same for a store into another GPU. auto: by the GPU."});
  settings.add(warp_load_rate, Unit::Rate,
               {"node.warp_load_rate", "auto", "1Mb/s", "160000Gb/s", Origin::Fitted,
                "What one warp of that block fetches, with the Simple protocol, of its input and "
                "then of its first source. auto: by the GPU, in proportion to node.channel_rate.",
                in_kernels});
  settings.mark_quoted_in_bytes();
  settings.add(warp_add_rate, Unit::Rate,
               {"node.warp_add_rate", "auto", "1Mb/s", "160000Gb/s", Origin::Fitted,
                "What it fetches and adds of each further source. auto: likewise.", in_kernels});
  settings.mark_quoted_in_bytes();
}

void GpuConfig::declare_library(Settings& settings) {
  settings.add_idle_rules("collective", needs(Feature::Collectives) | needs(Feature::Hardware));
  settings.add(nccl, {"2.8", "2.18", "2.26", "2.28", "2.29", "2.30"},
               {"collective.nccl", "2.30", "", "", Origin::Scenario,
                "The NCCL release whose rules choose the algorithm, the protocol and the channels. "
                "For 2.19 to 2.27 take 2.26."});
  settings.add(cpu, {"auto", "intel", "amd", "arm"},
               {"collective.cpu", "auto", "", "", Origin::Scenario,
                "The hosts' processor, which those rules ask for. auto: amd with A100, arm with "
                "GB200, and otherwise intel, as in NVIDIA's servers."});
  settings.add(protocol, {"auto", "simple", "ll", "ll128"},
               {"collective.protocol", "auto", "", "", Origin::Scenario,
                "As NCCL_PROTO, for ring and tree. CollNet, NVLS and PAT use simple, and sends "
                "choose by their size.",
                needs(Feature::ProtocolChoice)});
  settings.add(channels, Unit::Count,
               {"collective.channels", "auto", "1", "64", Origin::Published,
                "Most channels of a call. auto: as many as NCCL would build."});
  settings.add(
      chunk, Unit::Size,
      {"collective.chunk", "auto", "256B", "64MiB", Origin::Published,
       "Most that a channel passes on at a time. auto: NCCL's, by algorithm, protocol and size."});
  settings.add(planned_rate, Unit::Rate,
               {"collective.planned_rate", "auto", "1Gb/s", "6400Gb/s", Origin::Published,
                "The rate of an HCA by which NCCL chooses algorithms, protocols and channels, as "
                "in NCCL_TOPO_FILE. auto: that of its link, or of its PCIe if that is less.",
                needs(Feature::Hardware)});
  settings.add(collnet, {"collective.collnet", "false", "", "", Origin::Published,
                         "As NCCL_COLLNET_ENABLE: whether --algo auto may use SHARP.",
                         needs(Feature::AlgorithmChoice)});
  settings.add(pxn, {"collective.pxn", "true", "", "", Origin::Published,
                     "Whether data crosses NVLink to leave by the HCA on its receiver's rail.",
                     with_one_gpu(*this)});
  settings.add(
      channels_per_net_peer, Unit::Count,
      {"collective.channels_per_net_peer", "auto", "1", "64", Origin::Published,
       "As NCCL_NCHANNELS_PER_NET_PEER: most channels of one send in a group that spans "
       "nodes, rounded up to a power of two. auto: by the link's rate and the group's size.",
       needs(Feature::NetworkExchange)});
  settings.add(qps_per_connection, Unit::Count,
               {"collective.qps_per_connection", "1", "1", "128", Origin::Published,
                "As NCCL_IB_QPS_PER_CONNECTION. ECMP gives each queue pair a path of its own. They "
                "take slices in turn, or up to NCCL 2.18 each carries a part of every slice.",
                needs(Feature::NetworkConnections)});
  settings.add(service_level, Unit::Count,
               {"collective.sl", "0", "0", "15", Origin::Scenario,
                "Service level of collectives and messages."});
  settings.add(launch_latency, Unit::Duration,
               {"collective.launch_latency", "auto", "0ns", "1s", Origin::Fitted,
                "From a call until its kernel starts. auto: by the GPU."});
  settings.add(multi_block_setup, Unit::Duration,
               {"collective.multi_block_setup", "auto", "0ns", "1s", Origin::Fitted,
                "What a kernel of several channels takes on top of that. auto: by the GPU."});
  settings.add(ll128_setup, Unit::Duration,
               {"collective.ll128_setup", "auto", "0ns", "1s", Origin::Fitted,
                "The time that LL128 then needs before its first step. auto: by the GPU."});
  settings.add(simple_setup, Unit::Duration,
               {"collective.simple_setup", "auto", "0ns", "1s", Origin::Fitted,
                "The same for Simple. auto: by the GPU."});
  settings.add(proxy_latency, Unit::Duration,
               {"collective.proxy_latency", "1275ns", "0ns", "1ms", Origin::Fitted,
                "For a flag to pass between a GPU and the proxy, the CPU thread that drives its "
                "HCA, either way. Measured on an H100."});
  settings.add(proxy_time, Unit::Duration,
               {"collective.proxy_time", "auto", "0ns", "1ms", Origin::Fitted,
                "One pass of the proxy over its connections, in which it takes a slice of each. "
                "auto: by the GPU, for the servers of its time."});
  settings.add(proxy_scan_rate, Unit::Rate,
               {"collective.proxy_scan_rate", "auto", "1Gb/s", "160000Gb/s", Origin::Fitted,
                "How fast the proxy reads an LL slice to check its flags, before it sends it. "
                "auto: likewise."});
  settings.mark_quoted_in_bytes();
  for (const Protocol each : {Protocol::LL, Protocol::LL128, Protocol::Simple}) {
    settings.add(step_time[static_cast<std::size_t>(each)], Unit::Duration,
                 {fmt::format("collective.step_time.{}", name_of(each)), "auto", "0ns", "1ms",
                  Origin::Fitted,
                  "A thread block's barriers and polling for each slice. auto: by the GPU."});
  }
  for (const Protocol each : {Protocol::LL, Protocol::LL128}) {
    settings.add(
        round_time[static_cast<std::size_t>(each)], Unit::Duration,
        {fmt::format("collective.round_time.{}", name_of(each)), "auto", "0ns", "1ms",
         Origin::Fitted,
         "What a warp takes to load one round of lines and check their flags. auto: by the GPU."});
    settings.add(line_cost[static_cast<std::size_t>(each)],
                 {fmt::format("collective.line_cost.{}", name_of(each)), "auto", "0.01", "100",
                  Origin::Fitted,
                  "How many times as long a block takes to load or store flagged lines as plain "
                  "data. auto: by the GPU."});
  }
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

const GpuModel& NodeConfig::model() const {
  return *std::find_if(gpu_models().begin(), gpu_models().end(),
                       [&](const GpuModel& each) { return each.name == gpu; });
}

void NodeConfig::resolve_node() {
  const GpuModel& own = model();
  unless_set<std::int64_t>(gpus, 1);
  unless_set(nvlink_domain, std::max(own.rack_gpus / gpus * gpus, gpus));
  if (nvlink_domain % gpus != 0) {
    throw InputError(fmt::format(
        "node.nvlink.domain is {}, which is not a whole number of nodes of {}; make it a multiple "
        "of node.gpus",
        nvlink_domain, counted(gpus, "GPU")));
  }
  unless_set(nvlink_rate, own.nvlink_rate);
  unless_set(nvlink_efficiency, own.costs.nvlink_efficiency);
  unless_set(switch_efficiency,
             own.costs.switch_efficiency * nvlink_efficiency / own.costs.nvlink_efficiency);
  switch_efficiency = std::clamp(switch_efficiency, 0.01, 1.0);
  unless_set(nvlink_latency, own.costs.nvlink_latency);
  unless_set(nvlink_fence_time, own.costs.nvlink_fence_time);
  unless_set(fence_interval, own.costs.fence_interval);
  unless_set(switch_latency, own.costs.switch_latency);
  unless_set(channel_rate, own.costs.channel_rate);
  unless_set(store_cost, own.costs.store_cost);
  unless_set(remote_store_cost, own.costs.remote_store_cost);
  const auto in_proportion = [&](BitRate usual) {
    return static_cast<BitRate>(static_cast<double>(usual) * static_cast<double>(channel_rate) /
                                static_cast<double>(own.costs.channel_rate));
  };
  unless_set(warp_load_rate, in_proportion(own.costs.warp_load_rate));
  unless_set(warp_add_rate, in_proportion(own.costs.warp_add_rate));
}

void GpuConfig::resolve() {
  resolve_node();
  const GpuCosts& costs = model().costs;
  if (cpu == "auto") cpu = model().cpu;
  unless_set(launch_latency, costs.launch_latency);
  unless_set(multi_block_setup, costs.multi_block_setup);
  unless_set(ll128_setup, costs.ll128_setup);
  unless_set(simple_setup, costs.simple_setup);
  unless_set(proxy_time, costs.proxy_time);
  unless_set(proxy_scan_rate, costs.proxy_scan_rate);
  for (std::size_t index = 0; index < step_time.size(); ++index)
    unless_set(step_time[index], costs.step_time[index]);
  for (std::size_t index = 0; index < round_time.size(); ++index) {
    unless_set(round_time[index], costs.round_time[index]);
    unless_set(line_cost[index], costs.line_cost[index]);
  }
}

}  // namespace inflight
