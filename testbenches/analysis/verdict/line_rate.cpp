#include "testbenches/analysis/verdict/line_rate.h"

#include <algorithm>
#include <cmath>

#include "testbenches/analysis/verdict/evidence.h"
#include "testbenches/run/result.h"

namespace inflight {
namespace {

using namespace metric;

std::string rounded_up(double value, Unit unit, std::int64_t step = 1) {
  return format_quantity(std::llround(std::ceil(value / static_cast<double>(step))) * step, unit);
}

/// Scales what the switch with the most contributions did for each of their bytes.
void add_aggregation(const Result& result, SettingValues& needs) {
  const FabricConfig& config = result.plan.config;
  const Statistics* busiest = nullptr;
  for (const auto& [name, device] : result.last_statistics()[kDevicesNode].children()) {
    const Statistics& node = device[kAggregationNode];
    if (node[kBytesContributed] > (busiest == nullptr ? 0 : (*busiest)[kBytesContributed]))
      busiest = &node;
  }
  if (busiest == nullptr || (*busiest)[kAluBusy] == 0) return;
  const double on_one_port =
      busiest->real(kBytesContributed) * 8 * kSecond / static_cast<double>(config.link.rate);
  const auto ports = static_cast<double>(config.switches.ports);
  const SharpConfig& sharp = config.sharp;
  const double alus = busiest->real(kAluBusy) / on_one_port * ports;
  const double banks = busiest->real(kMemoryBusy) / on_one_port * ports;
  const bool is_pooled = sharp.alu.placement == "pooled";
  const double alu_load = alus / (is_pooled ? static_cast<double>(sharp.alu.count)
                                            : ports * static_cast<double>(config.switches.split));
  const double bank_load = banks / static_cast<double>(sharp.memory.banks);
  if (is_pooled) needs.emplace_back("sharp.alu.count", rounded_up(alus, Unit::Count));
  needs.emplace_back("sharp.alu.width",
                     rounded_up(alu_load * static_cast<double>(sharp.alu.width), Unit::Size));
  needs.emplace_back("sharp.alu.clock", rounded_up(std::max(alu_load, bank_load) *
                                                       static_cast<double>(sharp.alu.clock),
                                                   Unit::Clock, 1'000'000));
  needs.emplace_back("sharp.memory.banks", rounded_up(banks, Unit::Count));
  needs.emplace_back("sharp.memory.word",
                     rounded_up(bank_load * static_cast<double>(sharp.memory.word), Unit::Size));
}

void add_ports(const Result& result, SettingValues& needs) {
  const FabricConfig& config = result.plan.config;
  const Topology& topology = result.plan.topology;
  double packets = 0;
  double bytes = 0;
  Bytes round_trip = 0;
  for (const CableEnd& end : topology.all_ports()) {
    if (!topology.is_switch(topology.port(end).device)) continue;
    const Statistics& port = port_statistics(topology, result.last_statistics(), end);
    packets += port.real(kPacketsSent);
    bytes += port.real(kBytesSent);
    if (!config.link.is_ethernet())
      round_trip = std::max(round_trip, credit_round_trip(result.plan, end));
  }
  if (bytes == 0) return;
  const auto chip = static_cast<double>(config.switches.ports * config.link.rate);
  needs.emplace_back("switch.packet_rate",
                     rounded_up(chip / 8 * packets / bytes, Unit::Pace, 1'000'000));
  if (round_trip == 0) return;
  // Only whole packets get credit.
  const Bytes packet =
      divide_up(config.largest_packet(), config.link.credit_block) * config.link.credit_block;
  needs.emplace_back("switch.vl_buffer",
                     rounded_up(static_cast<double>(divide_up(round_trip, packet) * packet *
                                                    config.switches.split),
                                Unit::Size, kKiB));
}

}  // namespace

SettingValues needs_at_line_rate(const Result& result) {
  SettingValues needs;
  add_aggregation(result, needs);
  add_ports(result, needs);
  return needs;
}

}  // namespace inflight
