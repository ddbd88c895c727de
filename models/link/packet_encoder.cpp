#include "models/link/packet_encoder.h"

#include <algorithm>

#include <boost/crc.hpp>

#include "models/link/icrc_block.h"

namespace inflight {
namespace {

/// For the VCRC and the LPCRC. Like the ICRC, it is reflected, inverted and sent low byte first.
using LinkCrc = boost::crc_optimal<16, 0x100b, 0xffff, 0xffff, true, true>;

constexpr unsigned kBthIsNext = 2;
constexpr unsigned kBthNextHeader = 0x1b;
/// MigReq, which a queue pair without an alternate path always sets.
constexpr unsigned kMigrated = 0x40;

// The model has no partitions, Q_Keys or GUIDs, so these stand for them.
constexpr unsigned kDefaultPartitionKey = 0xffff;
constexpr std::uint32_t kQueueKey = 0x11111111;
constexpr std::uint64_t kLinkLocalPrefix = 0xfe80ULL << 48;
constexpr std::uint64_t kMulticastPrefix = 0xff12ULL << 48;

void append_lrh(Octets& out, const Packet& packet, Bytes through_icrc) {
  append_big(out, packet.lane << 4, 1);
  append_big(
      out, packet.service_level << 4 | (packet.has(Packet::kGlobal) ? kGrhIsNext : kBthIsNext), 1);
  append_big(out, packet.destination, 2);
  append_big(out, through_icrc / 4, 2);
  append_big(out, packet.source, 2);
}

void append_grh(Octets& out, const Packet& packet, Bytes through_icrc) {
  append_big(out, 6U << 28, 4);  // The version, with no traffic class or flow label.
  append_big(out, through_icrc - kLrhBytes - kGrhBytes, 2);
  append_big(out, kBthNextHeader, 1);
  append_big(out, 1, 1);  // The hop limit.
  append_big(out, kLinkLocalPrefix, 8);
  append_big(out, packet.source, 8);
  append_big(out, kMulticastPrefix, 8);
  append_big(out, packet.destination, 8);
}

void append_bth(Octets& out, const Packet& packet, unsigned padding) {
  append_big(out, static_cast<unsigned>(packet.opcode), 1);
  append_big(out, kMigrated | padding << 4, 1);
  append_big(out, kDefaultPartitionKey, 2);
  append_big(out, (packet.has(Packet::kFecn) ? 0x80 : 0) | (packet.has(Packet::kBecn) ? 0x40 : 0),
             1);
  append_big(out, packet.queue_pair, 3);
  append_big(out, packet.ack_request ? 0x80 : 0, 1);
  append_big(out, packet.psn, 3);
}

void append_extension_headers(Octets& out, const Packet& packet) {
  const OpcodeFacts& facts = facts_of(packet.opcode);
  const PacketBody& body = *packet.body;
  if (facts.deth) {
    append_big(out, kQueueKey, 4);
    append_big(out, body.source_queue_pair, 4);
  }
  if (facts.reth || facts.atomic_eth) {
    append_big(out, body.address.offset, 8);
    append_big(out, body.address.key, 4);
  }
  if (facts.reth) append_big(out, body.length, 4);
  if (facts.atomic_eth) {
    append_big(out, body.operand, 8);
    append_big(out, packet.opcode == Opcode::CompareSwap ? body.compare : 0, 8);
  }
  if (facts.aeth) {
    append_big(out, body.syndrome, 1);
    append_big(out, body.msn, 3);
  }
  if (facts.atomic_ack_eth) append_big(out, body.operand, 8);
  if (facts.immediate) append_big(out, body.immediate, 4);
}

void append_link_crc(Octets& octets) {
  LinkCrc crc;
  crc.process_bytes(octets.data(), octets.size());
  append_little(octets, crc.checksum(), kVcrcBytes);
}

}  // namespace

Octets encode_transport(const Packet& packet, Bytes bytes, bool has_data) {
  const unsigned padding = (4 - packet.payload_bytes % 4) % 4;
  Octets octets;
  append_bth(octets, packet, padding);
  append_extension_headers(octets, packet);
  // What lies before the payload stays zero: a CNP's reserved bytes, or the aggregation header.
  octets.resize(bytes);
  if (has_data) {
    std::copy_n(reinterpret_cast<const std::uint8_t*>(packet.body->data.data()),
                packet.payload_bytes, octets.end() - padding - packet.payload_bytes);
  }
  return octets;
}

Octets encode_packet(const Packet& packet, bool has_data, bool has_link_crc) {
  // Only an aggregation header can leave the length short of a whole word.
  const Bytes through_icrc = divide_up(packet.wire_bytes - kVcrcBytes, 4) * 4;
  Octets octets;
  append_lrh(octets, packet, through_icrc);
  if (packet.has(Packet::kGlobal)) append_grh(octets, packet, through_icrc);
  const Octets transport = encode_transport(
      packet, through_icrc - kIcrcBytes - static_cast<Bytes>(octets.size()), has_data);
  octets.insert(octets.end(), transport.begin(), transport.end());
  const auto words = static_cast<std::uint32_t>(octets.size() / 4);
  append_little(octets, IcrcBlock({}).step({true, words, octets}).crc, kIcrcBytes);
  if (has_link_crc) append_link_crc(octets);
  if (packet.damage != Damage::None) octets[through_icrc - 1] ^= 1;
  return octets;
}

bool has_good_icrc(Octets frame) {
  const auto words = static_cast<std::uint32_t>(frame.size() / 4);
  return IcrcBlock({}).step({true, words, std::move(frame)}).good;
}

bool has_good_link_crc(const Octets& frame) {
  Octets again(frame.begin(), frame.end() - kVcrcBytes);
  append_link_crc(again);
  return again == frame;
}

Octets encode_flow_control(const Packet& packet) {
  Octets octets;
  append_big(octets, packet.fctbs & kCreditFieldMask, 2);  // Under the operand, which is 0.
  append_big(octets, packet.lane << 12 | (packet.fccl & kCreditFieldMask), 2);
  append_link_crc(octets);
  if (packet.damage != Damage::None) octets.back() ^= 1;
  return octets;
}

Octets encode_load_report(const Packet& packet) {
  Octets octets;
  append_big(octets, 0xf000'ffff, 4);
  append_big(octets, (packet.wire_bytes - kVcrcBytes) / 4, 2);
  append_big(octets, 0xffff, 2);
  for (const std::byte each : packet.body->data) append_big(octets, std::to_integer<int>(each), 1);
  octets.resize(packet.wire_bytes - kVcrcBytes);
  append_link_crc(octets);
  return octets;
}

}  // namespace inflight
