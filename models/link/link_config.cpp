#include "models/link/link_config.h"

#include "models/base/settings.h"
#include "models/link/lane_tables.h"

namespace inflight {

LinkConfig::LinkConfig() { apply_defaults(*this); }

void LinkConfig::declare(Settings& settings) {
  const IdleRules on_ethernet = needs("link.layer", {"infiniband"}, Feature::LinkLayer);
  const IdleRules on_infiniband = needs("link.layer", {"ethernet"}, Feature::LinkLayer);
  settings.add_idle_rules("link", needs(Feature::Hardware));
  settings.add_idle_rules("link.pfc", on_infiniband);
  settings.add(layer, {"infiniband", "ethernet"},
               {"link.layer", "infiniband", "", "", Origin::Scenario,
                "infiniband: credits, and switches with input buffers. ethernet: RoCEv2 with PFC, "
                "and switches with a shared buffer."});
  settings.add(
      rate, Unit::Rate,
      {"link.rate", "400Gb/s", "1Gb/s", "6400Gb/s", Origin::Published,
       "Data rate of each direction, net of line coding and FEC. SDR to XDR stand for 4x links."});
  settings.add(length, Unit::Distance,
               {"link.length", "5m", "0m", "100km", Origin::Scenario, "Cable length."});
  settings.add(delay_per_metre, Unit::Duration,
               {"link.delay_per_metre", "5050ps", "3ns", "10ns", Origin::Published,
                "Propagation delay of a metre of cable; the default is fibre's."});
  settings.add(fec_latency, Unit::Duration,
               {"link.fec_latency", "80ns", "0ns", "10us", Origin::Assumed,
                "Delay of SerDes and forward error correction, both ends together."});
  settings.add_power_of_two(
      mtu, Unit::Size,
      {"link.mtu", "4KiB", "256B", "4KiB", Origin::Published, "Largest payload of a packet."});
  settings.add(
      clock, Unit::Clock,
      {"link.clock", "1GHz", "100MHz", "10GHz", Origin::Assumed,
       "Clock of each port's credit logic, and of the RTL of its arbiter and an HCA's checks."});
  settings.add_power_of_two(credit_block, Unit::Size,
                            {"link.credit_block", "64B", "16B", "4KiB", Origin::Published,
                             "Buffer space that one credit stands for.", on_ethernet});
  settings.add(credit_bits, Unit::Count,
               {"link.credit_bits", "auto", "4", "28", Origin::Published,
                "Width of the FCTBS and FCCL counters; half their range can be in flight. auto: "
                "InfiniBand's 12, or more, with a warning, where a buffer needs them.",
                on_ethernet});
  settings.add(credit_interval, Unit::Duration,
               {"link.credit_interval", "0ns", "0ns", "1ms", Origin::Assumed,
                "Least time between two flow-control packets for one lane. Credit freed meanwhile "
                "goes with the next. Mellanox's QDR-era simulator uses 256ns.",
                on_ethernet});
  settings.add(bit_error_rate, {"link.bit_error_rate", "0", "0", "1e-3", Origin::Scenario,
                                "Chance that a bit is wrong after FEC."});
  settings.add(lanes, Unit::Count,
               {"link.lanes", "4", "1", "15", Origin::Published,
                "Data virtual lanes. SHARP's contributions take the last."});
  settings.add_text(sl_to_vl, "up to 16 lanes, as 0,1,1",
                    [](const std::string& text) { parse_lane_map(text); },
                    {"link.sl_to_vl", "auto", "", "", Origin::Published,
                     "The lane of each service level; a short list repeats. auto: level n on lane "
                     "n, counting round."});
  const auto check_table = [](const std::string& text) { parse_arbitration_table(text); };
  settings.add_text(high_table, "LANE:WEIGHT,... or none", check_table,
                    {"link.arbitration.high", "auto", "", "", Origin::Published,
                     "High-priority table, with weights of 0 to 255 in 64-byte units. auto: "
                     "OpenSM's 0:4, or none if the low table is set."});
  settings.add_text(
      low_table, "LANE:WEIGHT,... or none", check_table,
      {"link.arbitration.low", "auto", "", "", Origin::Published,
       "Low-priority table. auto: weight 4 for every lane that the high table lacks."});
  settings.add(high_limit, Unit::Count,
               {"link.arbitration.high_limit", "0", "0", "255", Origin::Published,
                "Units of 4 KiB that the high table may send before the low one gets a packet. 0 "
                "is one packet, and 255 no limit."});
  settings.add(carry_weight, {"link.arbitration.carry", "true", "", "", Origin::Assumed,
                              "Whether a packet that overdraws its weight owes the rest next turn. "
                              "If not, weights round up to whole packets."});
  const auto check_set = [](const std::string& text) { parse_lane_set(text); };
  settings.add_text(strict_lanes, "lanes, as 6,7, or none", check_set,
                    {"link.arbitration.strict", "none", "", "", Origin::Scenario,
                     "Lanes that go before the tables are asked, the highest first."});
  settings.add(vlan, {"link.vlan", "false", "", "", Origin::Scenario,
                      "Whether Ethernet frames have a VLAN tag, of 4 bytes.", on_infiniband});
  settings.add(vxlan, {"link.vxlan", "false", "", "", Origin::Scenario,
                       "Whether HCAs wrap them in VXLAN, of 50 bytes.", on_infiniband});
  settings.add_text(pfc.priorities, "lanes, as 3,4, or none", check_set,
                    {"link.pfc.priorities", "0", "", "", Origin::Scenario,
                     "The lossless priorities, which are lanes. The others are lossy."});
  settings.add(pfc.quanta, Unit::Count,
               {"link.pfc.quanta", "65535", "1024", "65535", Origin::Published,
                "Length of a pause, in units of 512 bit times. It is renewed at half that.",
                needs(Feature::Pfc)});
  settings.add(pfc.reaction, Unit::Duration,
               {"link.pfc.reaction", "auto", "0ns", "1ms", Origin::Published,
                "From a pause frame arriving until no more frames start. auto: the most that the "
                "standard allows, 905 quanta from 400Gb/s.",
                needs(Feature::Pfc)});
}

Time LinkConfig::pause_reaction() const {
  if (pfc.reaction != kAuto) return pfc.reaction;
  // IEEE 802.3, Annex 31B: Gb/s, and quanta up to that rate.
  constexpr std::array<std::pair<BitRate, Bytes>, 6> kAllowances{
      {{10, 67}, {25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}}};
  Bytes quanta = 905;
  for (auto each = kAllowances.rbegin(); each != kAllowances.rend(); ++each) {
    if (rate <= each->first * 1'000'000'000) quanta = each->second;
  }
  return Serializer(static_cast<double>(rate)).time_for(quanta * kQuantumBytes);
}

int LinkConfig::credit_bits_for(Bytes buffer) const {
  if (credit_bits != kAuto) return static_cast<int>(credit_bits);
  int bits = kInfinibandCreditBits;
  while (buffer / credit_block > (std::int64_t{1} << (bits - 1))) ++bits;
  return bits;
}

}  // namespace inflight
