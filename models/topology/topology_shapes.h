#pragma once

#include <string>
#include <vector>

#include "models/base/text.h"
#include "models/topology/generator.h"

// Our larger generators, and what they share.

namespace inflight {

/// The model indexes ports in eight bits, which serves 256 x 200GbE. InfiniBand itself has 254.
constexpr std::int64_t kMaxSwitchPorts = 256;
constexpr std::int64_t kLastUnicastLid = 0xbfff;
constexpr std::int64_t kDefaultNodes = 8;

Topology plan_fat_tree(TopologyRequest& request);
Topology plan_rails(TopologyRequest& request);
Topology plan_dragonfly(TopologyRequest& request);

/// `setting`, unless it is "auto".
std::int64_t given_or(std::int64_t setting, std::int64_t otherwise);

/// Whether one switch has ports for that many HCAs and cables to other switches.
bool fits_switch(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables);
/// Why it has not: "needs 70 ports, but switch.ports is 64".
std::string port_shortage(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables);

/// The fewest links that carry what `links` others do, if each is worth `worth` of those.
std::int64_t links_to_carry(std::int64_t links, double worth);

/// Throws InputError if a subnet cannot hold so many devices. `file` is where they are from, if
/// any.
void require_one_subnet(std::int64_t hcas, std::int64_t switches, const std::string& file = "");

}  // namespace inflight
