#include "models/fabric/fabric_config.h"

#include "models/base/settings.h"
#include "models/fabric/faults.h"

namespace inflight {

FabricConfig::FabricConfig() { apply_defaults(*this); }

void FabricConfig::declare(Settings& settings) {
  settings.add_idle_rules("fabric", needs(Feature::Hardware));
  shape.declare(settings);
  settings.add(file_rates, {"all", "hosts", "none"},
               {"fabric.file_rates", "all", "", "", Origin::Scenario,
                "Which links run at the rates in fabric.file. Setting link.uplink.rate makes it "
                "hosts, and link.rate none.",
                needs("fabric.topology", {"file"}, Feature::Topology)});
  settings.add(routing, {},
               {"fabric.routing", "auto", "", "", Origin::Scenario,
                "static: the forwarding tables. Among equal ports, ecmp hashes each flow to one, "
                "flowlet gives each burst the least loaded, and adaptive each packet. auto: "
                "adaptive for NCCL's traffic between InfiniBand switches, and otherwise static.",
                needs(Feature::Switches)});
  settings.add(allow_credit_loops, {"fabric.allow_credit_loops", "false", "", "", Origin::Scenario,
                                    "Whether to run routes that can deadlock. Otherwise they are "
                                    "refused, and the loop is named."});
  settings.add_text(
      faults, "PORT:down@TIME, and up, rate=RATE, ber=RATE",
      [](const std::string& text) { parse_faults(text); },
      {"fabric.faults", "none", "", "", Origin::Scenario,
       "What happens to a cable and when, as in leaf0.port5:down@50us,node3:ber=1e-7@0ns."});
  settings.add(failed_uplinks, {"fabric.failed_uplinks", "0", "0", "0.9", Origin::Scenario,
                                "The share of each leaf's uplinks that are down from the start, "
                                "and that the routes avoid."});
  settings.add(failure_seed, Unit::Count,
               {"fabric.failure_seed", "1", "0", "1000000000", Origin::Scenario, "Chooses which.",
                idle_if([this](auto&) { return failed_uplinks == 0; }, "fabric.failed_uplinks is 0",
                        Feature::FailedUplinks)});
  settings.add(
      reroute_delay, Unit::Duration,
      {"fabric.reroute_delay", "1ms", "0ns", "1000s", Origin::Assumed,
       "From a cable going down or up until every switch has new routes. A subnet manager "
       "in software takes from milliseconds to seconds.",
       needs(Feature::Switches) | idle_if([this](auto&) { return parse_faults(faults).empty(); },
                                          "fabric.faults is none", Feature::Faults)});
  settings.add(check_links, {"fabric.check_links", "false", "", "", Origin::Scenario,
                             "Puts a protocol checker in every cable. It changes no time."});
  link.declare(settings);
  const IdleRules with_file_rates =
      idle_if([this](auto&) { return shape.topology == "file" && file_rates == "all"; },
              "fabric.file_rates is all", Feature::Topology);
  settings.add_idle_rules("link.rate", with_file_rates);
  settings.add_idle_rules("link.uplink.rate", with_file_rates);
  settings.add_idle_rules("link.uplink", needs(Feature::Uplinks));
  settings.add_idle_rules("link.core", needs(Feature::CoreLinks));
  const auto add_tier = [&](Cables& cables, const std::string& key, const std::string& where,
                            const std::string& follows) {
    settings.add(cables.rate, Unit::Rate,
                 {key + ".rate", "auto", "1Gb/s", "6400Gb/s", Origin::Scenario,
                  "Rate " + where + ". auto: " + follows + ".rate."});
    settings.add(cables.length, Unit::Distance,
                 {key + ".length", "auto", "0m", "100km", Origin::Scenario,
                  "Cable length " + where + ". auto: " + follows + ".length."});
  };
  add_tier(uplink, "link.uplink",
           "between leaves and spines, within a dragonfly's group, or between a file's switches",
           "link");
  add_tier(core, "link.core", "between spines and cores, or between a dragonfly's groups",
           "link.uplink");
  switches.declare(settings);
  sharp.declare(settings);
  hca.declare(settings);
}

LinkConfig FabricConfig::link_at(const Topology::Port& port) const {
  LinkConfig config = link;
  if (port.tier != Tier::Host) {
    const Cables& cables = port.tier == Tier::Uplink ? uplink : core;
    config.rate = cables.rate;
    config.length = cables.length;
  } else if (has_switches()) {
    config.rate /= switches.split;
  }
  const bool follows_file =
      file_rates == "all" || (file_rates == "hosts" && port.tier == Tier::Host);
  if (follows_file && port.rate != 0) config.rate = port.rate;
  return config;
}

Bytes FabricConfig::largest_packet() const {
  if (link.is_ethernet())
    return wire_size(Opcode::WriteOnlyWithImmediate, link.mtu) + link.framing().extra_bytes();
  // Reductions are never multicast, so their header and a GRH do not add up.
  return std::max(largest_wire_size(link.mtu),
                  wire_size(Opcode::WriteOnlyWithImmediate, link.mtu) + sharp.header);
}

}  // namespace inflight
