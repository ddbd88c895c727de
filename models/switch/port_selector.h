#pragma once

#include <functional>
#include <memory>

#include "models/base/random.h"
#include "models/base/registry.h"
#include "models/link/packet.h"
#include "models/switch/forwarding_table.h"
#include "models/switch/switch_config.h"

namespace inflight {

/// What a switch knows of its outputs.
class OutputView {
 public:
  virtual bool is_up(int port) const = 0;
  /// Up, and the next switch has not told of having no way on.
  virtual bool leads_on(int port, const Packet& /*packet*/) { return is_up(port); }
  /// How long the packet would wait there: the bytes in this switch that are bound for the port,
  /// and those that the next switch has not returned credit for, at the port's rate. To that comes
  /// what the next switch last told of its best way on, which is kNever if it has none.
  virtual Time load(int port, const Packet& packet) = 0;
  virtual Time now() const = 0;

 protected:
  ~OutputView() = default;
};

/// A routing policy: one switch's choice among ports that are as good as each other.
class PortSelector {
 public:
  virtual ~PortSelector() = default;

  /// Returns one of `choices`, of which there are several; `listed` is the forwarding table's. A
  /// packet without Packet::kAdaptive should not overtake another of its flow.
  virtual int select(const Packet& packet, const ForwardingTable::Ports& choices, int listed,
                     OutputView& outputs) = 0;
};

struct RoutingPolicy {
  /// Empty to follow the forwarding table alone.
  std::function<std::unique_ptr<PortSelector>(const SwitchConfig&, const RandomStream&)>
      make_selector;
  /// Whether it needs HCAs that take packets out of order.
  bool reorders = false;
  /// Whether its choice depends only on the packet, and on which ports are up.
  bool is_oblivious = false;

  bool looks_at_loads() const { return make_selector && !is_oblivious; }
};

/// Ours: "static", "ecmp", "flowlet" and "adaptive".
Registry<RoutingPolicy> standard_routing_policies();

}  // namespace inflight
