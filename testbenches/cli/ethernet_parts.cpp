#include "testbenches/cli/ethernet_parts.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "models/fabric/fabric.h"

namespace inflight {

json::array drops_json(const Drops& counts, const Fabric& fabric) {
  std::map<Lid, std::string> names;
  for (const Topology::Device& device : fabric.topology().devices) names[device.lid] = device.name;
  const auto name = [&](Lid lid) { return lid >= kFirstMulticastLid ? "multicast" : names[lid]; };
  json::array drops;
  for (const auto& [key, count] : counts) {
    drops.push_back({{"reason", name_of(key.reason)},
                     {"place", key.place},
                     {"from", name(key.source)},
                     {"to", name(key.destination)},
                     {"queue_pair", key.queue_pair},
                     {"lane", key.lane},
                     {"packets", count.packets},
                     {"first_ns", to_nanoseconds(count.first)},
                     {"last_ns", to_nanoseconds(count.last)}});
  }
  return drops;
}

std::string drops_text(const Drops& drops) {
  std::map<DropReason, std::map<std::string, std::int64_t>> places;
  for (const auto& [key, count] : drops) places[key.reason][key.place] += count.packets;
  std::string text;
  for (const auto& [reason, counts] : places) {
    std::int64_t total = 0;
    auto worst = counts.begin();
    for (auto each = counts.begin(); each != counts.end(); ++each) {
      total += each->second;
      if (each->second > worst->second) worst = each;
    }
    text += fmt::format("#   {}, {}at {}: {}\n", total, counts.size() > 1 ? "most " : "",
                        worst->first, explain(reason));
  }
  return text;
}

json::array queues_json(const Fabric& fabric) {
  json::array queues;
  for (const QueueDepth& depth : queue_depths(fabric.topology(), fabric.statistics())) {
    queues.push_back({{"port", depth.port},
                      {"priority", depth.priority},
                      {"mean_bytes", depth.mean},
                      {"p95_bytes", depth.p95},
                      {"peak_bytes", depth.peak}});
  }
  return queues;
}

std::string queues_text(const Fabric& fabric, std::int64_t pauses) {
  std::string text;
  if (const std::vector<QueueDepth> depths = queue_depths(fabric.topology(), fabric.statistics());
      !depths.empty()) {
    const QueueDepth& deepest = depths.front();
    text = fmt::format("Deepest queue: {} priority {}, with mean {}, p95 {}, most {}\n",
                       deepest.port, deepest.priority, readable_bytes(deepest.mean),
                       readable_bytes(deepest.p95), readable_bytes(deepest.peak));
  }
  if (pauses > 0) text += "# " + counted(pauses, "PFC frame") + "\n";
  return text;
}

}  // namespace inflight
