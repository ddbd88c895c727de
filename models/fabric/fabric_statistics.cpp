#include "models/fabric/fabric_statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "models/link/ethernet.h"
#include "models/stats/latency_histogram.h"
#include "models/stats/level_meter.h"

namespace inflight {
namespace {

using namespace metric;

CounterSet device_counters(const std::string& name, const Statistics& device) {
  CounterSet set{name, {}};
  for (const auto& [counter, value] : device[kCountersNode].values())
    set.values.emplace_back(counter.name, value);
  return set;
}

CounterSet aggregation_counters(const std::string& name, const Statistics& node) {
  return {name,
          {{"contributions", node[kContributions]},
           {"slots_filled", node[kSlotsFilled]},
           {"peak_slots", node[kPeakSlots]},
           {"peak_bytes", node[kPeakBytes]},
           {"active_ns", node[kActive] / kNanosecond},
           {"alu_busy_ns", node[kAluBusy] / kNanosecond},
           {"memory_busy_ns", node[kMemoryBusy] / kNanosecond}}};
}

void add_load_reports(const Statistics& port, CounterSet& set) {
  if (port[kLoadReportsSent] > 0) set.values.emplace_back("load_reports", port[kLoadReportsSent]);
}

void add_infiniband_port(const std::string& name, const LinkConfig& link, const Statistics& port,
                         Counters& counters) {
  // The unit of PortXmitData and PortRcvData is four bytes, and VCRCs are not counted.
  const auto words = [&](const Metric& bytes, const Metric& packets) {
    return (port[bytes] - port[packets] * kVcrcBytes) / 4;
  };
  counters.push_back({name,
                      {{"PortXmitData", words(kBytesSent, kPacketsSent)},
                       {"PortXmitPkts", port[kPacketsSent]},
                       {"PortRcvData", words(kBytesReceived, kPacketsReceived)},
                       {"PortRcvPkts", port[kPacketsReceived]},
                       {"PortXmitWait", port[kEndedStalls] / Clock(link.clock).period()},
                       {"PortXmitDiscards", port[kDiscards]},
                       {"PortRcvErrors", port[kReceiveErrors]},
                       {"PortRcvRemotePhysicalErrors", port[kRemoteErrors]},
                       {"PortRcvSwitchRelayErrors", port[kRelayErrors]},
                       {"LinkDownedCounter", port[kTimesDown]},
                       {"flow_control_packets", port[kCreditPacketsSent]}}});
  add_load_reports(port, counters.back());
  for (int number = 0; number < link.lanes; ++number) {
    const Statistics& lane = port[lane_node(number)];
    if (lane[kPeakBytes] == 0 && lane[kLaneBytesSent] == 0) continue;
    std::vector<std::int64_t> bins;
    for (const Statistics::Value time : lane.array(kOccupancy))
      bins.push_back(static_cast<Time>(time / kNanosecond));
    bins.resize(LevelMeter::kBins);
    counters.push_back({name + "." + lane_node(number),
                        {{"bytes_sent", lane[kLaneBytesSent]},
                         {"peak_bytes", lane[kPeakBytes]},
                         {"no_credit_ns", lane[kNoCredit] / kNanosecond},
                         {"lost_arbitration_ns", lane[kLostArbitration] / kNanosecond},
                         {"crossbar_wait_ns", lane[kCrossbarWait] / kNanosecond},
                         {"output_full_ns", lane[kOutputFull] / kNanosecond},
                         {"reduction_wait_ns", lane[kReductionWait] / kNanosecond}},
                        {{"occupancy_ns", std::move(bins)}}});
  }
}

void add_ethernet_port(const std::string& name, const LinkConfig& link, const Statistics& port,
                       Counters& counters) {
  const std::int64_t pauses_sent = port[kPauseFramesSent];
  const std::int64_t pauses_received = port.total(kLanePausesReceived);
  // Preambles and gaps are not counted.
  const auto frame_bytes = [](Bytes on_wire, std::int64_t packets, std::int64_t pauses) {
    return on_wire + pauses * kPauseFrameBytes - (packets + pauses) * kGapBytes;
  };
  CounterSet& set = counters.emplace_back(CounterSet{
      name,
      {{"tx_packets_phy", port[kPacketsSent] + pauses_sent},
       {"tx_bytes_phy", frame_bytes(port[kBytesSent], port[kPacketsSent], pauses_sent)},
       {"rx_packets_phy", port[kPacketsReceived] + pauses_received},
       {"rx_bytes_phy", frame_bytes(port[kBytesReceived], port[kPacketsReceived], pauses_received)},
       {"rx_crc_errors_phy", port[kReceiveErrors] + port[kRemoteErrors]},
       {"tx_discards_phy", port[kDiscards]},
       {"tx_pause_ctrl_phy", pauses_sent},
       {"rx_pause_ctrl_phy", pauses_received},
       {"tx_pause_storm_error_events", port[kPauseStorms]},
       {"link_down_events_phy", port[kTimesDown]}}});
  add_load_reports(port, set);
  for (int priority = 0; priority < link.lanes; ++priority) {
    const Statistics& lane = port[lane_node(priority)];
    const std::int64_t packets = lane[kLanePacketsSent];
    if (packets + lane[kLaneDiscards] + lane[kLanePausesSent] + lane[kLanePausesReceived] == 0)
      continue;
    const auto add = [&](const char* direction, const char* counter, std::int64_t value) {
      set.values.emplace_back(fmt::format("{}_prio{}_{}", direction, priority, counter), value);
    };
    add("tx", "packets", packets);
    add("tx", "bytes", frame_bytes(lane[kLaneBytesSent], packets, 0));
    add("rx", "discards", lane[kLaneDiscards]);
    add("tx", "pause", lane[kLanePausesSent]);
    add("rx", "pause", lane[kLanePausesReceived]);
    add("rx", "pause_duration", lane[kPaused] / kMicrosecond);
  }
}

/// The counters of devices, which are listed kind by kind.
struct CounterLists {
  void add(const FabricPlan& plan, int device, const Statistics& node) {
    const Topology& topology = plan.topology;
    const bool is_ethernet = plan.config.link.is_ethernet();
    devices.push_back(device_counters(topology.devices[device].name, node));
    if (topology.is_switch(device) && !is_ethernet) {
      aggregation.push_back(
          aggregation_counters(aggregation_name(topology, device), node[kAggregationNode]));
    }
    for (const CableEnd& end : topology.ports_of(device)) {
      (is_ethernet ? add_ethernet_port : add_infiniband_port)(
          topology.port_path(end), plan.config.link, node[topology.port_name(end)], ports);
    }
  }

  Counters joined() && {
    for (Counters* more : {&aggregation, &ports})
      std::move(more->begin(), more->end(), std::back_inserter(devices));
    return std::move(devices);
  }

  Counters devices;
  Counters aggregation;
  Counters ports;
};

}  // namespace

const Statistics& device_statistics(const Topology& topology, const Statistics& tree, int device) {
  return tree[kDevicesNode][topology.devices[device].name];
}

const Statistics& port_statistics(const Topology& topology, const Statistics& tree,
                                  const CableEnd& end) {
  return device_statistics(topology, tree, end.device)[topology.port_name(end)];
}

std::string aggregation_name(const Topology& topology, int device) {
  return fmt::format("{}.{}", topology.devices[device].name, kAggregationNode);
}

Bytes bytes_on(Tier tier, const Topology& topology, const Statistics& tree) {
  Bytes bytes = 0;
  for (const CableEnd& end : topology.all_ports()) {
    if (topology.port(end).tier == tier) bytes += port_statistics(topology, tree, end)[kBytesSent];
  }
  return bytes;
}

std::vector<QueueDepth> queue_depths(const Topology& topology, const Statistics& tree) {
  std::vector<QueueDepth> depths;
  for (const CableEnd& end : topology.all_ports()) {
    const Statistics& port = port_statistics(topology, tree, end);
    for (int priority = 0; priority < kPriorities && !port.children().empty(); ++priority) {
      const LatencyHistogram depth(port[lane_node(priority)][kQueueDepthNode]);
      if (depth.percentile(1) == 0) continue;
      depths.push_back({topology.port_path(end), priority, depth.mean(), depth.percentile(0.95),
                        depth.percentile(1)});
    }
  }
  std::stable_sort(depths.begin(), depths.end(), [](const QueueDepth& a, const QueueDepth& b) {
    return std::tie(a.p95, a.peak) > std::tie(b.p95, b.peak);
  });
  return depths;
}

void gather_latencies(const Topology& topology, Statistics& tree) {
  Statistics& all = tree.child(kPacketLatencyNode);
  for (const Topology::Device& device : topology.devices) {
    if (tree[kDevicesNode][device.name][kPacketLatencyNode].values().empty()) continue;
    all += tree.child(kDevicesNode).child(device.name).take_child(kPacketLatencyNode);
  }
}

void fit_queue_depths(const Topology& topology, Time time, Statistics& tree) {
  for (const CableEnd& end : topology.all_ports()) {
    const Statistics& port = port_statistics(topology, tree, end);
    for (int priority = 0; priority < kPriorities && !port.children().empty(); ++priority) {
      LatencyHistogram depth(port[lane_node(priority)][kQueueDepthNode]);
      if (depth.count() == 0) continue;
      depth.fit_zeros(time);
      Statistics& device = tree.child(kDevicesNode).child(topology.devices[end.device].name);
      Statistics& lane = device.child(topology.port_name(end)).child(lane_node(priority));
      depth.report(lane.child(kQueueDepthNode) = {});
    }
  }
}

Counters list_counters(const FabricPlan& plan, const Statistics& tree) {
  CounterLists lists;
  for (int device = 0; device < plan.topology.size(); ++device)
    lists.add(plan, device, device_statistics(plan.topology, tree, device));
  return std::move(lists).joined();
}

Counters list_counters(const FabricPlan& plan, int device, const Statistics& node) {
  CounterLists lists;
  lists.add(plan, device, node);
  return std::move(lists).joined();
}

std::optional<std::int64_t> counter_value(const Counters& counters, const std::string& instance,
                                          const std::string& name) {
  for (const CounterSet& set : counters) {
    if (set.instance != instance) continue;
    for (const auto& [key, value] : set.values) {
      if (key == name) return value;
    }
  }
  return {};
}

}  // namespace inflight
