#include "testbenches/run/skipping/footprint.h"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "models/fabric/fabric.h"

namespace inflight {
namespace {

/// Larger groups are not compared pair by pair, so each is taken to be unlike any other.
constexpr int kMaxAlikeMembers = 256;

class FootprintMaker {
 public:
  FootprintMaker(const Communicator& communicator, const Places& places, bool shares_switches)
      : communicator_(communicator),
        layout_(communicator.layout()),
        fabric_(communicator.gpus().fabric()),
        topology_(fabric_.topology()),
        places_(places),
        shares_switches_(shares_switches) {}

  Footprint make(const PlannedCall& planned) {
    describe_layout();
    if (layout_.size() > layout_.nodes()) {
      for (int member = 0; member < layout_.size(); ++member)
        footprint_.contended.push_back(places_.of_nvlink(layout_.gpu_of(member)));
    }
    if (layout_.nodes() > 1) {
      footprint_.hca = hca_of(0);
      if (planned.algorithm->needs_trees(layout_)) {
        for (const TreePlan& tree : communicator_.tree_plans(planned.is_low_latency))
          add_tree(tree);
      } else if (planned.call.is_message) {
        const int from = hca_of(layout_.gateway(0, 1));
        add_routes({from}, {hca_of(1)}, true);
        add_routes({hca_of(1)}, {from}, false);
      } else {
        std::vector<int> hcas;
        for (int member = 0; member < layout_.size(); ++member) {
          if (hcas.empty() || hcas.back() != hca_of(member)) hcas.push_back(hca_of(member));
        }
        add_routes(hcas, hcas, true);
      }
    }
    footprint_.shape = shape_;
    return std::move(footprint_);
  }

 private:
  struct Seen {
    std::size_t number;
    bool is_contended = false;
  };

  int hca_of(int member) const { return communicator_.gpus().hca_of(layout_.gpu_of(member)); }
  template <class Value>
  void describe(const Value& value) {
    boost::hash_combine(shape_, value);
  }
  void describe_as_unique() { describe(&communicator_); }

  void describe_layout() {
    describe(layout_.rail_gbytes());
    if (layout_.size() > kMaxAlikeMembers) return describe_as_unique();
    for (int node = 0; node < layout_.nodes(); ++node) {
      describe(layout_.node(node).members);
      describe(layout_.node(node).heads);
    }
    for (int from = 0; from < layout_.size(); ++from) {
      for (int to = 0; to < layout_.size(); ++to) {
        if (layout_.node_of(from) != layout_.node_of(to))
          describe(std::pair(layout_.gateway(from, to), layout_.holder(from, to)));
      }
    }
  }

  void add(int place, bool is_contended) {
    const auto [entry, is_new] = seen_.try_emplace(place, Seen{seen_.size()});
    Seen& seen = entry->second;
    describe(std::pair(seen.number, is_contended));
    if (is_new) footprint_.counted.push_back(place);
    if (is_contended && !std::exchange(seen.is_contended, true))
      footprint_.contended.push_back(place);
  }

  /// An HCA's two directions share its PCIe and its engines.
  void add_device(int device) {
    add(places_.of_device(device), !topology_.is_switch(device) || shares_switches_);
  }

  void add_cable(const CableEnd& sender, bool carries_data) {
    const CableEnd receiver = topology_.far_end(sender);
    add_device(sender.device);
    add(places_.of_port(sender), carries_data);
    add(places_.of_port(receiver), false);
    add_device(receiver.device);
    const Topology::Port& port = topology_.port(sender);
    describe(std::tuple(fabric_.rate(sender), port.tier, port.up));
  }

  void add_tree(const TreePlan& tree) {
    for (const int hca : tree.members) add_device(hca);
    boost::unordered_flat_map<int, int> parents;
    for (const TreePlan::Edge& edge : tree.edges) {
      parents[edge.child] = topology_.port({edge.child, edge.port}).device;
      add_cable({edge.child, edge.port}, true);
      add_cable(topology_.far_end({edge.child, edge.port}), true);
    }
    for (const TreePlan::Reservation& reservation : tree.switches) {
      add(places_.of_device(reservation.device), true);
      describe(reservation.slots);
    }
    const auto depth_of = [&](int device) {
      int depth = 0;
      for (; parents.contains(device); ++depth) device = parents.at(device);
      return depth;
    };
    for (const int hca : tree.members) {
      if (depth_of(hca) != depth_of(tree.members.front())) footprint_.is_level = false;
    }
  }

  void add_routes(const std::vector<int>& sources, const std::vector<int>& targets,
                  bool carry_data) {
    std::vector<int> leaves;
    boost::unordered_flat_set<int> reached;
    for (const int hca : sources) {
      add_cable({hca, 0}, carry_data);
      const int leaf = topology_.port({hca, 0}).device;
      if (topology_.is_switch(leaf) && reached.insert(leaf).second) leaves.push_back(leaf);
    }
    const bool chooses = fabric_.plan().routing.make_selector != nullptr;
    reached.clear();
    for (const int hca : targets) {
      const CableEnd last = topology_.far_end({hca, 0});
      add_cable(last, carry_data);
      // The HCAs of a leaf share their choices.
      if (!chooses || !fabric_.plan().routes.has_choices() || reached.insert(last.device).second)
        add_ways(leaves, hca, chooses, carry_data);
    }
  }

  void add_ways(std::vector<int> switches, int hca, bool chooses, bool carry_data) {
    const FabricPlan& plan = fabric_.plan();
    const int last = topology_.port({hca, 0}).device;
    boost::unordered_flat_set<int> reached(switches.begin(), switches.end());
    for (std::size_t next = 0; next < switches.size(); ++next) {
      const int device = switches[next];
      const int listed = plan.routes.port(device, hca);
      if (device == last || listed == Routes::kNone) continue;
      std::vector<std::uint8_t> ports{static_cast<std::uint8_t>(listed)};
      if (chooses && plan.routes.has_choices()) ports = plan.routes.choices(device, hca);
      // A hash gives each connection its own path, and its own collisions.
      if (ports.size() > 1 && !plan.routing.reorders) describe_as_unique();
      for (const int port : ports) {
        add_cable({device, port}, carry_data);
        const int beyond = topology_.port({device, port}).device;
        if (topology_.is_switch(beyond) && reached.insert(beyond).second)
          switches.push_back(beyond);
      }
    }
  }

  const Communicator& communicator_;
  const GroupLayout& layout_;
  const Fabric& fabric_;
  const Topology& topology_;
  const Places& places_;
  bool shares_switches_;
  Footprint footprint_;
  std::size_t shape_ = 0;
  boost::unordered_flat_map<int, Seen> seen_;
};

}  // namespace

Footprint footprint_of(const PlannedCall& planned, const Communicator& communicator,
                       const Places& places, bool shares_switches) {
  return FootprintMaker(communicator, places, shares_switches).make(planned);
}

std::uint64_t overlap_of(const Footprint& own, const Footprint& other) {
  const boost::unordered_flat_set<int> others(other.contended.begin(), other.contended.end());
  std::size_t overlap = 0;
  for (std::size_t index = 0; index < own.contended.size(); ++index) {
    if (others.contains(own.contended[index])) boost::hash_combine(overlap, index);
  }
  return overlap;
}

}  // namespace inflight
