#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "models/base/hints.h"
#include "models/link/wire_format.h"

namespace inflight {

/// Where a switch sends each destination LID. Ports are indices.
class ForwardingTable {
 public:
  using Ports = std::vector<std::uint8_t>;
  static constexpr int kNoRoute = 0x100;

  void set_port(Lid destination, int port) {
    entry(destination).port = static_cast<std::uint16_t>(port);
  }

  /// Registers ports that are as good as each other, and returns the group's number.
  int add_group(Ports ports) {
    groups_.push_back(std::move(ports));
    return static_cast<int>(groups_.size()) - 1;
  }

  void set_group(Lid destination, int group) {
    entry(destination).group = static_cast<std::uint16_t>(group);
  }

  void set_multicast(Lid group, Ports ports) { multicast_[group] = std::move(ports); }

  /// A copy of the routes of the switch at the far end of `port`. They say which of the ports in
  /// its load reports lead to a destination.
  void set_routes_beyond(std::size_t port, std::shared_ptr<const ForwardingTable> routes) {
    beyond_.resize(std::max(beyond_.size(), port + 1));
    beyond_[port] = std::move(routes);
  }
  /// Null if they are not known.
  const ForwardingTable* routes_beyond(std::size_t port) const {
    return port < beyond_.size() ? beyond_[port].get() : nullptr;
  }

  int port(Lid destination) const {
    return destination < entries_.size() ? entries_[destination].port : kNoRoute;
  }

  bool has_group(Lid destination) const {
    return destination < entries_.size() && entries_[destination].group != 0;
  }

  /// Empty if there is no choice.
  const Ports& group(Lid destination) const {
    return groups_[destination < entries_.size() ? entries_[destination].group : 0];
  }

  const Ports& multicast(Lid group) const {
    const auto found = multicast_.find(group);
    return found == multicast_.end() ? groups_[0] : found->second;
  }

  void prefetch(Lid destination) const {
    if (destination < entries_.size()) prefetch_lines(&entries_[destination]);
  }

 private:
  struct Entry {
    std::uint16_t port = kNoRoute;
    std::uint16_t group = 0;
  };

  Entry& entry(Lid destination) {
    if (destination >= entries_.size()) entries_.resize(destination + 1);
    return entries_[destination];
  }

  std::vector<Entry> entries_;
  std::vector<Ports> groups_{Ports()};
  std::map<Lid, Ports> multicast_;
  std::vector<std::shared_ptr<const ForwardingTable>> beyond_;
};

}  // namespace inflight
