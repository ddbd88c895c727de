#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/fabric/fabric_plan.h"
#include "models/stats/metrics.h"

// Reading a fabric's statistics, with the plan that says what is where. No SystemC.

namespace inflight {

/// Fills in a device's node with a part of its present statistics, as Fabric::sample does.
using Sampler = std::function<void(int device, Sample part, Statistics& node)>;

/// `tree` is what Fabric::statistics() returned.
const Statistics& device_statistics(const Topology& topology, const Statistics& tree, int device);
const Statistics& port_statistics(const Topology& topology, const Statistics& tree,
                                  const CableEnd& end);
/// "leaf0.sharp".
std::string aggregation_name(const Topology& topology, int device);
/// Headers and acknowledgements included, in both directions.
Bytes bytes_on(Tier tier, const Topology& topology, const Statistics& tree);

/// How full one Ethernet queue was while latencies were kept, in whole cells' bytes.
struct QueueDepth {
  std::string port;
  int priority;
  Bytes mean;
  Bytes p95;
  Bytes peak;
};

/// Of the queues that were used, the deepest first.
std::vector<QueueDepth> queue_depths(const Topology& topology, const Statistics& tree);

/// What --counters shows of one instance, such as "leaf0.port3", in the names and units of
/// perfquery and ethtool.
struct CounterSet {
  std::string instance;
  std::vector<std::pair<std::string, std::int64_t>> values;
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> histograms = {};
};

using Counters = std::vector<CounterSet>;

Counters list_counters(const FabricPlan& plan, const Statistics& tree);
/// Those of one device and its ports, from its `node`.
Counters list_counters(const FabricPlan& plan, int device, const Statistics& node);
std::optional<std::int64_t> counter_value(const Counters& counters, const std::string& instance,
                                          const std::string& name);

/// Moves each HCA's packet latencies to the root.
void gather_latencies(const Topology& topology, Statistics& tree);
/// Makes each Ethernet queue's depths cover `time`. A queue was empty while its calls were repeated
/// from samples, and counted nothing during the skips of other calls.
void fit_queue_depths(const Topology& topology, Time time, Statistics& tree);

}  // namespace inflight
