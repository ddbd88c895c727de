#include <fmt/core.h>

#include <bitset>
#include <utility>

#include "models/topology/routes.h"
#include "models/topology/switch_graph.h"

namespace inflight {
namespace {

using PortSet = std::bitset<Routes::kNone + 1>;

/// The channel dependency graph. A channel is a switch's output port on one of two lanes: the one
/// that a packet starts on, and the one that it may step to. Cables to HCAs always drain.
class Dependencies {
 public:
  explicit Dependencies(const Topology& topology) : topology_(topology) {
    for (int device = 0; device < topology.size(); ++device) {
      first_output_.push_back(static_cast<int>(outputs_.size()));
      if (!topology.is_switch(device)) continue;
      for (const Topology::Port& port : topology.devices[device].ports) {
        outputs_.push_back(
            {device, port.up && topology.is_switch(port.device) ? port.device : -1, port.tier});
      }
    }
    first_output_.push_back(static_cast<int>(outputs_.size()));
    turns_.resize(outputs_.size() * kLanesUsed);
    visited_.assign(static_cast<std::size_t>(topology.size()) * kArrivalKinds, -1);
  }

  void add_unicast(const Routes& routes, bool with_choices) {
    std::vector<int> senders(topology_.size(), 0);
    std::vector<int> leaves;
    for (int hca = 0; hca < topology_.hcas; ++hca) {
      const int leaf = leaf_of(topology_, hca);
      if (leaf >= 0 && senders[topology_.hcas + leaf]++ == 0) {
        leaves.push_back(topology_.hcas + leaf);
      }
    }
    const bool by_leaf = with_choices && routes.has_choices();
    std::vector<bool> done(topology_.size(), false);
    for (int hca = 0; hca < topology_.hcas; ++hca) {
      if (leaf_of(topology_, hca) < 0) continue;
      const int last = topology_.devices[hca].ports[0].device;
      if (by_leaf && done[last]) continue;
      done[last] = true;
      for (const int leaf : leaves) {
        if (leaf != last || senders[leaf] > 1) arrive({leaf, 0, false}, hca);
      }
      if (by_leaf) {
        follow_choices(routes, hca);
      } else {
        follow_entries(routes, hca);
      }
    }
  }

  void add_multicast(const MulticastTree& tree) {
    std::vector<bool> seen(turns_.size(), false);
    std::vector<int> open;
    const auto copy = [&](const Arrival& arrival, int way_in, PortSet* turns) {
      for (const int port : tree[arrival.device]) {
        const int channel = port == way_in ? -1 : channel_from(arrival, port);
        if (channel < 0) continue;
        if (turns != nullptr) turns->set(port);
        if (!seen[channel]) open.push_back(channel);
        seen[channel] = true;
      }
    };
    for (int hca = 0; hca < topology_.hcas; ++hca) {
      const Topology::Port& port = topology_.devices[hca].ports[0];
      if (tree[hca].empty() || leaf_of(topology_, hca) < 0) continue;
      copy({port.device, 0, false}, port.port, nullptr);
    }
    while (!open.empty()) {
      const int channel = open.back();
      open.pop_back();
      copy(arrival_by(channel), port_of(channel).port, &turns_[channel]);
    }
  }

  /// Depth first, without recursion: a path can be as long as there are channels.
  std::vector<std::string> find_cycle() const {
    enum class Mark : char { New, OnPath, Done };
    std::vector<Mark> marks(turns_.size(), Mark::New);
    std::vector<std::pair<int, int>> path;  // A channel, and the next port to try after it.
    for (int start = 0; start < static_cast<int>(turns_.size()); ++start) {
      if (marks[start] != Mark::New || turns_[start].none()) continue;
      marks[start] = Mark::OnPath;
      path.emplace_back(start, 0);
      while (!path.empty()) {
        const int channel = path.back().first;
        const int next = next_dependency(channel, path.back().second);
        if (next < 0) {
          marks[channel] = Mark::Done;
          path.pop_back();
        } else if (marks[next] == Mark::OnPath) {
          return names_from(next, path);
        } else if (marks[next] == Mark::New) {
          marks[next] = Mark::OnPath;
          path.emplace_back(next, 0);
        }
      }
    }
    return {};
  }

 private:
  static constexpr int kLanesUsed = 2;
  static constexpr int kArrivalKinds = 2 * kLanesUsed;

  struct Output {
    int device;
    int peer;  ///< Negative unless the cable is up and leads to a switch.
    Tier tier;
  };

  /// All that decides the lane on which a packet leaves a switch.
  struct Arrival {
    int device;
    int lane;
    bool may_step;
  };

  /// Negative if there is no such channel.
  int channel_from(const Arrival& arrival, int port) const {
    if (port == Routes::kNone) return -1;
    const int index = first_output_[arrival.device] + port;
    if (outputs_[index].peer < 0) return -1;
    const bool steps = arrival.may_step && outputs_[index].tier == Tier::Uplink;
    return index * kLanesUsed + (steps ? 1 : arrival.lane);
  }

  Arrival arrival_by(int channel) const {
    const Output& output = outputs_[channel / kLanesUsed];
    return {output.peer, channel % kLanesUsed, topology_.steps_lanes && output.tier == Tier::Core};
  }

  const Topology::Port& port_of(int channel) const {
    const int device = outputs_[channel / kLanesUsed].device;
    return topology_.devices[device].ports[channel / kLanesUsed - first_output_[device]];
  }

  void arrive(const Arrival& arrival, int hca) {
    const int kind = arrival.lane * 2 + (arrival.may_step ? 1 : 0);
    if (std::exchange(visited_[kind * topology_.size() + arrival.device], hca) != hca) {
      open_.push_back(arrival);
    }
  }

  Arrival take_arrival() {
    const Arrival arrival = open_.back();
    open_.pop_back();
    return arrival;
  }

  void follow_entries(const Routes& routes, int hca) {
    while (!open_.empty()) {
      const Arrival here = take_arrival();
      const int channel = channel_from(here, routes.port(here.device, hca));
      if (channel < 0) continue;
      const Arrival there = arrival_by(channel);
      turns_[channel][routes.port(there.device, hca)] = true;
      arrive(there, hca);
    }
  }

  void follow_choices(const Routes& routes, int hca) {
    choices_.resize(topology_.size());
    for (int device = topology_.hcas; device < topology_.size(); ++device) {
      const std::vector<std::uint8_t>& list = routes.choices(device, hca);
      if (std::exchange(choices_[device].first, &list) == &list) continue;
      choices_[device].second.reset();
      for (const int port : list) choices_[device].second[port] = true;
    }
    while (!open_.empty()) {
      const Arrival here = take_arrival();
      for (const int port : *choices_[here.device].first) {
        const int channel = channel_from(here, port);
        if (channel < 0) continue;
        const Arrival there = arrival_by(channel);
        turns_[channel] |= choices_[there.device].second;
        arrive(there, hca);
      }
    }
  }

  /// The next channel that `channel` waits for, from `port` on, or -1.
  int next_dependency(int channel, int& port) const {
    const Arrival there = arrival_by(channel);
    const int ports = first_output_[there.device + 1] - first_output_[there.device];
    for (int found = -1; port < ports;) {
      if (turns_[channel][port]) found = channel_from(there, port);
      ++port;
      if (found >= 0) return found;
    }
    return -1;
  }

  std::vector<std::string> names_from(int first,
                                      const std::vector<std::pair<int, int>>& path) const {
    std::vector<std::string> names;
    for (const auto& [channel, next_port] : path) {
      if (names.empty() && channel != first) continue;
      names.push_back(fmt::format("{}.port{}",
                                  topology_.devices[outputs_[channel / kLanesUsed].device].name,
                                  port_of(channel).number));
    }
    return names;
  }

  const Topology& topology_;
  std::vector<int> first_output_;  ///< By device.
  std::vector<Output> outputs_;
  std::vector<PortSet> turns_;  ///< By channel: the ports that its packets take at the far switch.
  std::vector<int> visited_;    ///< The latest destination, by kind of arrival and device.
  std::vector<Arrival> open_;
  /// Each device's choices for the destination at hand, as a list and as a set.
  std::vector<std::pair<const std::vector<std::uint8_t>*, PortSet>> choices_;
};

}  // namespace

std::vector<std::string> find_credit_loop(const Topology& topology, const Routes& routes,
                                          bool with_choices,
                                          const std::vector<MulticastTree>& multicast) {
  Dependencies dependencies(topology);
  dependencies.add_unicast(routes, with_choices);
  for (const MulticastTree& tree : multicast) dependencies.add_multicast(tree);
  return dependencies.find_cycle();
}

}  // namespace inflight
