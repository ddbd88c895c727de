#include "models/link/roce_encoder.h"

#include <zlib.h>

#include "models/link/icrc_block.h"
#include "models/link/packet_encoder.h"

namespace inflight {
namespace {

/// The model has no VLANs or virtual networks, so every frame is in the first.
constexpr unsigned kNetwork = 1;
constexpr Bytes kDummyLrhBytes = 8;

void append(Octets& out, const Octets& more) { out.insert(out.end(), more.begin(), more.end()); }

void append_macs(Octets& out, const Packet& packet) {
  const bool is_multicast = packet.destination >= kFirstMulticastLid;
  append_big(out, (is_multicast ? 0x01005e000000 : 0x020000000000) | packet.destination, 6);
  append_big(out, 0x020000000000 | packet.source, 6);
}

/// In ones' complement.
unsigned ip_header_sum(const Octets& datagram) {
  unsigned sum = 0;
  for (Bytes at = 0; at < kIpBytes; at += 2) sum += datagram[at] << 8 | datagram[at + 1];
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

/// The IP and UDP headers before `bytes` of their payload.
Octets datagram_headers(const Packet& packet, unsigned port, std::size_t bytes,
                        std::uint16_t serial) {
  constexpr unsigned kEcnCapable = 2;
  constexpr unsigned kCongested = 3;
  // Priority n takes DSCP 8n, and RoCE's usual 26 for 3.
  const unsigned dscp = 8 * packet.lane + (packet.lane == 3 ? 2 : 0);
  const unsigned ecn =
      packet.has(Packet::kFecn) ? kCongested : (is_signal(packet.opcode) ? 0 : kEcnCapable);
  Octets out;
  append_big(out, 0x45, 1);
  append_big(out, dscp << 2 | ecn, 1);
  append_big(out, kIpBytes + kUdpBytes + bytes, 2);
  append_big(out, serial, 2);
  append_big(out, 0x4000'4011'0000, 6);  // Not to be fragmented; 64 hops; UDP; the checksum.
  append_big(out, 0x0a000000 | packet.source, 4);
  append_big(
      out,
      (packet.destination >= kFirstMulticastLid ? 0xef000000 : 0x0a000000) | packet.destination, 4);
  const unsigned sum = ip_header_sum(out);
  out[10] = static_cast<std::uint8_t>(~sum >> 8);
  out[11] = static_cast<std::uint8_t>(~sum);

  append_big(out, 0xc000 | (packet.queue_pair & 0x3fff), 2);
  append_big(out, port, 2);
  append_big(out, kUdpBytes + bytes, 2);
  append_big(out, 0, 2);
  return out;
}

Octets masked(const Octets& datagram) {
  Octets out(kDummyLrhBytes, 0xff);
  append(out, datagram);
  // ToS, TTL, both checksums, and the BTH's byte of congestion bits.
  for (const Bytes at : {1, 8, 10, 11, 26, 27, 32}) out[kDummyLrhBytes + at] = 0xff;
  return out;
}

std::uint32_t invariant_crc(const Octets& datagram) {
  const Octets covered = masked(datagram);
  return static_cast<std::uint32_t>(crc32_z(0, covered.data(), covered.size()));
}

/// From the IP header to the ICRC.
Octets encode_datagram(const Packet& packet, bool has_data, std::uint16_t serial = 0) {
  Packet transport = packet;
  transport.clear(Packet::kFecn);
  Octets inner = encode_transport(
      transport,
      wire_size(packet.opcode, packet.payload_bytes) - kLrhBytes - kIcrcBytes - kVcrcBytes,
      has_data);
  if (packet.opcode == Opcode::CongestionNotification) inner[0] = kRoceCnp;
  Octets out = datagram_headers(packet, kRocePort, inner.size() + kIcrcBytes, serial);
  append(out, inner);
  append_little(out, invariant_crc(out), kIcrcBytes);
  if (packet.damage != Damage::None) out.back() ^= 1;
  return out;
}

}  // namespace

Octets encode_roce(const Packet& packet, const Framing& framing, bool has_data,
                   std::uint16_t serial) {
  const Octets datagram = encode_datagram(packet, has_data, serial);
  Octets frame;
  append_macs(frame, packet);
  if (framing.vlan)
    append_big(frame, kVlanType << 16 | unsigned{packet.lane} << 13 | kNetwork, kVlanBytes);
  append_big(frame, kIpv4Type, 2);
  if (framing.vxlan) {
    append(frame, datagram_headers(packet, kVxlanPort,
                                   kVxlanHeaderBytes + kMacHeaderBytes + datagram.size(), serial));
    append_big(frame, 0x08000000'00000000 | kNetwork << 8, kVxlanHeaderBytes);
    append_macs(frame, packet);
    append_big(frame, kIpv4Type, 2);
  }
  append(frame, datagram);
  return frame;
}

Octets roce_invariant_bytes(const Packet& packet, bool has_data) {
  return masked(encode_datagram(packet, has_data));
}

bool is_good_datagram(const Octets& datagram) {
  return ip_header_sum(datagram) == 0xffff && invariant_crc(datagram) == IcrcBlock::kResidue;
}

Octets encode_pause(const Packet& packet, int station) {
  Octets frame;
  append_big(frame, 0x0180c2000001, 6);
  append_big(frame, 0x020000010000 + station, 6);
  append_big(frame, kMacControlType << 16 | kPfcOpcode, 4);
  append_big(frame, 1U << packet.lane, 2);
  for (VirtualLane lane = 0; lane < kPriorities; ++lane)
    append_big(frame, lane == packet.lane ? packet.quanta : 0, 2);
  frame.resize(kPauseFrameBytes - kGapBytes - kFcsBytes);
  return frame;
}

Octets encode_load_frame(const Packet& packet, int station) {
  Octets frame;
  append_big(frame, 0x0180c200000e, 6);  // For the nearest bridge.
  append_big(frame, 0x020000010000 + station, 6);
  append_big(frame, kLoadReportType, 2);
  for (const std::byte each : packet.body->data) append_big(frame, std::to_integer<int>(each), 1);
  frame.resize(packet.wire_bytes - kGapBytes - kFcsBytes);
  return frame;
}

}  // namespace inflight
