#include "models/fabric/subnet_manager.h"

#include <algorithm>
#include <map>
#include <utility>

#include "models/base/errors.h"

namespace inflight {

SubnetManager::SubnetManager(FabricPlan& plan, Scheduler& scheduler, TableOf table_of)
    : plan_(plan), scheduler_(scheduler), table_of_(std::move(table_of)) {
  load_unicast();
}

Lid SubnetManager::add_multicast_group(std::vector<int> hcas) {
  constexpr std::size_t kMaxGroups = 0xffff - kFirstMulticastLid;
  if (groups_.size() == kMaxGroups) throw InputError("a subnet has no more multicast LIDs");
  groups_.push_back(std::move(hcas));
  if (!std::exchange(plan_.topology.may_multicast, true) && plan_.config.failed_uplinks > 0) {
    plan_.routes = route_topology(plan_.topology);
    load_unicast();
  }
  load_multicast();
  return static_cast<Lid>(kFirstMulticastLid + groups_.size() - 1);
}

void SubnetManager::on_cable_change(const CableEnd& cable, bool up) {
  changes_.push({scheduler_.now() + plan_.config.reroute_delay, cable, up});
  scheduler_.schedule(sweep_, changes_.front().at);
}

void SubnetManager::sweep() {
  while (!changes_.empty() && changes_.front().at <= scheduler_.now()) {
    const Change change = changes_.pop();
    plan_.topology.set_cable_up(change.cable.device, change.cable.port, change.up);
  }
  if (!changes_.empty()) scheduler_.schedule(sweep_, changes_.front().at);
  if (!plan_.config.has_switches()) return;
  plan_.routes = route_topology(plan_.topology);
  load_unicast();
  load_multicast();
}

void SubnetManager::load_unicast() {
  const Topology& topology = plan_.topology;
  const bool chooses = plan_.routing.make_selector != nullptr;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    ForwardingTable& table = table_of_(device) = ForwardingTable();
    std::map<const ForwardingTable::Ports*, int> group_of;
    for (int hca = 0; hca < topology.hcas; ++hca) {
      const Lid lid = topology.devices[hca].lid;
      table.set_port(lid, plan_.routes.port(device, hca));
      if (!chooses) continue;
      const ForwardingTable::Ports& choices = plan_.routes.choices(device, hca);
      if (choices.size() < 2) continue;
      const auto [group, is_new] = group_of.try_emplace(&choices);
      if (is_new) group->second = table.add_group(choices);
      table.set_group(lid, group->second);
    }
  }
  if (plan_.routing.looks_at_loads() && plan_.config.switches.notification_interval > 0)
    load_neighbours_routes();
}

void SubnetManager::load_neighbours_routes() {
  const Topology& topology = plan_.topology;
  std::vector<std::shared_ptr<const ForwardingTable>> copies(topology.hcas);
  for (int device = topology.hcas; device < topology.size(); ++device)
    copies.push_back(std::make_shared<ForwardingTable>(table_of_(device)));
  for (int device = topology.hcas; device < topology.size(); ++device) {
    for (const CableEnd& end : topology.ports_of(device))
      table_of_(device).set_routes_beyond(end.port, copies[topology.port(end).device]);
  }
}

void SubnetManager::load_multicast() {
  const Topology& topology = plan_.topology;
  std::vector<MulticastTree> trees;
  for (const std::vector<int>& members : groups_) {
    const auto lid = static_cast<Lid>(kFirstMulticastLid + trees.size());
    const MulticastTree& tree = trees.emplace_back(plan_multicast(topology, members));
    for (int device = topology.hcas; device < topology.size(); ++device) {
      table_of_(device).set_multicast(lid, tree[device]);
    }
  }
  const std::string warning = plan_.check_credit_loops(trees);
  std::vector<std::string>& warnings = plan_.warnings;
  if (!warning.empty() && std::count(warnings.begin(), warnings.end(), warning) == 0)
    warnings.push_back(warning);
}

}  // namespace inflight
