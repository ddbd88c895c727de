#include "testbenches/cosim/devices/transit_ledger.h"

#include <fmt/core.h>

namespace inflight {
namespace {

std::string first_difference(const Octets& sent, const Octets& given) {
  const auto at = std::mismatch(sent.begin(), sent.end(), given.begin(), given.end());
  if (at.first == sent.end() || at.second == given.end())
    return fmt::format("{} bytes went in, and {} came out", given.size(), sent.size());
  return fmt::format("byte {} went in as 0x{:02x}, and came out as 0x{:02x}",
                     at.first - sent.begin(), *at.second, *at.first);
}

}  // namespace

Frame TransitLedger::enter(Passenger passenger) {
  const Packet& packet = *passenger.packet;
  passenger.mark = framing_.is_ethernet ? ++serial_ : passenger.mark;
  inside_.emplace(key_of(packet), passenger);
  return {codec_.encode(packet, LinkPhase::Head, 0, passenger.mark), packet.damage != Damage::None,
          packet.head};
}

std::uint16_t TransitLedger::mark_of(const Frame& frame) const {
  if (!framing_.is_ethernet) return 0;
  const Bytes at = kMacHeaderBytes + (framing_.vlan ? kVlanBytes : 0) + 4;
  return static_cast<std::uint16_t>(frame.bytes[at] << 8 | frame.bytes[at + 1]);
}

Bytes TransitLedger::extension_of(const Packet& packet) const {
  return packet.wire_bytes - wire_size(packet.opcode, packet.payload_bytes) -
         framing_.extra_bytes() - (packet.has(Packet::kGlobal) ? kGrhBytes : 0);
}

TransitLedger::Passenger TransitLedger::leave(const Frame& frame, const Packet& seen) {
  const auto [first, end] = inside_.equal_range(key_of(seen));
  if (first == end) {
    if (seen.opcode != Opcode::CongestionNotification) {
      throw RtlFault("it sent a packet twice, or changed its addresses, queue pair, opcode or PSN",
                     label_of(seen));
    }
    Packet& own = runtime_.packets.take();
    codec_.decode(frame.bytes, own);
    own.body->sent = kNever;
    return {&own, kFromAgent, kAnyPort};
  }

  PacketBody body;
  Packet parsed = seen;
  parsed.body = &body;
  const Bytes extension = extension_of(*first->second.packet);
  codec_.decode(frame.bytes, parsed, extension);
  const bool is_damaged = frame.is_bad || parsed.damage != Damage::None;
  const auto is_alike = [&](const auto& each) {
    return (each.second.packet->damage != Damage::None) == is_damaged;
  };
  // A copy that the RTL has dropped is still here, and must not be taken for its retransmission.
  auto found = std::find_if(first, end, [&](const auto& each) {
    return is_alike(each) && each.second.mark == mark_of(frame);
  });
  if (found == end) found = std::find_if(first, end, is_alike);
  if (found == end) {
    const Packet& given = *first->second.packet;
    throw RtlFault(!is_damaged ? "it gave a damaged packet a right ICRC"
                   : parsed.damage == Damage::None
                       ? "it marked a whole packet as damaged"
                       : "it damaged a packet, whose ICRC or IP checksum is now wrong: " +
                             first_difference(frame.bytes, codec_.encode(given, LinkPhase::Head, 0,
                                                                         first->second.mark)),
                   label_of(given));
  }

  const Passenger passenger = found->second;
  inside_.erase(found);
  Packet& packet = *passenger.packet;
  const Packet before = packet;
  codec_.decode_headers(frame.bytes, packet);
  packet.payload_bytes = parsed.payload_bytes;
  packet.body->data = std::move(body.data);
  packet.damage = is_damaged ? Damage::Marked : Damage::None;
  // Ethernet carries only the priority that a service level maps to.
  if (framing_.is_ethernet && packet.lane == before.lane)
    packet.service_level = before.service_level;
  return passenger;
}

void TransitLedger::forget_routes(Lid destination) {
  for (auto& [key, passenger] : inside_) {
    if (passenger.packet->destination == destination && passenger.input != kFromAgent)
      passenger.output = kAnyPort;
  }
}

std::vector<TransitLedger::Passenger> TransitLedger::take_all() {
  std::vector<Passenger> all;
  for (const auto& [key, passenger] : std::exchange(inside_, {})) all.push_back(passenger);
  return all;
}

}  // namespace inflight
