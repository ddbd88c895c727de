#include "models/fabric/buffer_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/settings.h"

namespace inflight {
namespace {

/// The most that one lane of a switch's port can hold.
Bytes switch_lane(const FabricConfig& config) {
  return config.has_switches() ? config.switches.vl_buffer + config.switches.shared_buffer : 0;
}

void require_room_for_a_packet(const FabricConfig& config, const char* key, Bytes size,
                               Bytes needed) {
  if (size >= needed) return;
  throw InputError(fmt::format(
      "{} is {}, smaller than one packet: at link.mtu={} a packet takes {} of it, so none could "
      "ever pass; raise {} to at least that, or lower link.mtu",
      key, size_text(size), size_text(config.link.mtu), size_text(needed), key));
}

void check_buffers(const FabricConfig& config) {
  const Bytes packet = config.largest_packet();
  const Bytes credited = divide_up(packet, config.link.credit_block) * config.link.credit_block;

  require_room_for_a_packet(config, "hca.rx_buffer", config.hca.rx_buffer, credited);
  require_room_for_a_packet(config, "hca.tx_buffer", config.hca.tx_buffer, packet);
  if (!config.has_switches()) return;
  const SwitchConfig& switches = config.switches;
  require_room_for_a_packet(config, "switch.vl_buffer", switches.vl_buffer,
                            credited * switches.split);
  require_room_for_a_packet(config, "switch.output_buffer", switches.output_buffer, packet);
  require_room_for_a_packet(config, "sharp.buffer", config.sharp.buffer, config.link.mtu);
  if (const Bytes least = config.link.credit_block * switches.split;
      switches.shared_buffer > 0 && switches.shared_buffer < least) {
    throw InputError(
        fmt::format("switch.shared_buffer is {}, too small to lend one credit block; make it 0B, "
                    "or at least {}",
                    size_text(switches.shared_buffer), size_text(least)));
  }
}

void plan_ethernet(FabricConfig& config) {
  constexpr std::int64_t kCnpLevel = 6;
  if (config.link.lanes > kPriorities)
    throw InputError("link.lanes: Ethernet has at most 8 priorities; lower it");
  if (config.hca.rx_buffer == kAuto) config.hca.rx_buffer = kDefaultRxBuffer;
  if (config.hca.transport.cnp_service_level == kAuto)
    config.hca.transport.cnp_service_level = kCnpLevel;
  require_room_for_a_packet(config, "hca.rx_buffer", config.hca.rx_buffer,
                            divide_up(config.largest_packet(), 64) * 64);
  require_room_for_a_packet(config, "hca.tx_buffer", config.hca.tx_buffer, config.largest_packet());
  if (!config.has_switches()) return;
  config.hca.peer_transmit = Clock(config.switches.clock).cycles(config.switches.stages.transmit);
  if (const SwitchConfig::Ecn& ecn = config.switches.ecn; ecn.kmin > ecn.kmax) {
    throw InputError(
        fmt::format("switch.ecn.kmin is {}, above switch.ecn.kmax of {}; change either",
                    size_text(ecn.kmin), size_text(ecn.kmax)));
  }
}

void plan_credits(FabricConfig& config, std::vector<std::string>& warnings) {
  const bool shares = config.has_switches() && config.switches.shared_buffer > 0;
  const char* switch_key =
      shares ? "switch.vl_buffer plus switch.shared_buffer" : "switch.vl_buffer";
  const char* key = switch_lane(config) >= config.hca.rx_buffer ? switch_key : "hca.rx_buffer";
  const Bytes buffer = std::max(switch_lane(config), config.hca.rx_buffer);
  const auto window = [&](std::int64_t bits) { return config.link.credit_block << (bits - 1); };

  if (config.link.credit_bits == kAuto) {
    config.link.credit_bits = config.link.credit_bits_for(buffer);
    if (config.link.credit_bits > kInfinibandCreditBits) {
      warnings.push_back(fmt::format(
          "{} is {}, but InfiniBand's 12-bit credit counters advertise at most {}, so {}-bit "
          "counters are modelled{}",
          key, size_text(buffer), size_text(window(kInfinibandCreditBits)), config.link.credit_bits,
          shares ? "" : "; set link.credit_bits=12 to keep the standard's limit"));
    }
    return;
  }
  const Bytes advertised = window(config.link.credit_bits);
  if (advertised < config.largest_packet()) {
    throw InputError(fmt::format(
        "{}-bit credit counters advertise at most {}, smaller than one packet of {}; raise "
        "link.credit_bits or link.credit_block, or lower link.mtu",
        config.link.credit_bits, size_text(advertised), size_text(config.largest_packet())));
  }
  if (shares && advertised < switch_lane(config)) {
    throw InputError(
        fmt::format("{} is {}, but {}-bit credit counters advertise at most {}, and a lane borrows "
                    "only what it can advertise; raise link.credit_bits or link.credit_block",
                    switch_key, size_text(switch_lane(config)), config.link.credit_bits,
                    size_text(advertised)));
  }
  if (advertised + config.link.credit_block <= buffer) {
    warnings.push_back(fmt::format(
        "{} is {}, but {}-bit credit counters advertise at most {}: the rest absorbs bursts, but "
        "cannot cover a long cable; raise link.credit_bits or link.credit_block",
        key, size_text(buffer), config.link.credit_bits, size_text(advertised)));
  }
}

}  // namespace

void plan_buffers(FabricConfig& config, BitRate fastest_host_link,
                  std::vector<std::string>& warnings) {
  config.hca.tx_buffer = config.hca.tx_buffer_at(fastest_host_link);
  if (config.link.is_ethernet()) return plan_ethernet(config);
  if (config.hca.rx_buffer == kAuto)
    config.hca.rx_buffer = std::max(kDefaultRxBuffer, switch_lane(config));

  check_buffers(config);
  if (config.sharp.slots == kAuto) config.sharp.slots = config.sharp.buffer / config.link.mtu;
  plan_credits(config, warnings);
}

}  // namespace inflight
