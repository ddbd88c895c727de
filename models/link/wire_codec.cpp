#include "models/link/wire_codec.h"

#include <fmt/core.h>

#include "models/link/packet_encoder.h"
#include "models/link/roce_encoder.h"

namespace inflight {
namespace {

constexpr Bytes kUpdateBytes = 4;
constexpr Bytes kMacBytes = 6;
constexpr unsigned kManagementLane = 15;

/// Reads fields from the front of a frame, the most significant byte first.
class FieldReader {
 public:
  FieldReader(const Octets& frame, Bytes end) : frame_(frame), end_(end) {}

  template <class Value = std::uint32_t>
  Value take(Bytes bytes) {
    skip(bytes);
    std::uint64_t value = 0;
    for (Bytes at = at_ - bytes; at < at_; ++at) value = value << 8 | frame_[at];
    return static_cast<Value>(value);
  }

  void skip(Bytes bytes) {
    if (bytes > left())
      throw FrameError(fmt::format("its {} bytes end inside its headers", frame_.size()));
    at_ += bytes;
  }

  Bytes at() const { return at_; }
  Bytes left() const { return end_ - at_; }
  /// What lies beyond is padding.
  void end_after(Bytes bytes) { end_ = at_ + bytes; }

 private:
  const Octets& frame_;
  Bytes end_;
  Bytes at_ = 0;
};

/// Where the parts of a frame lie.
struct FrameLayout {
  LinkPhase phase;
  Bytes covered_from = 0;  ///< By the ICRC.
  Bytes payload_from = 0;
  Bytes end = 0;
};

void set_flag(Packet& packet, Packet::Flag flag, bool is_set) {
  is_set ? packet.set(flag) : packet.clear(flag);
}

void read_extension_headers(FieldReader& fields, Packet& packet) {
  const OpcodeFacts& facts = facts_of(packet.opcode);
  PacketBody& body = *packet.body;
  if (facts.deth) {
    fields.skip(5);
    body.source_queue_pair = fields.take(3);
  }
  if (facts.reth || facts.atomic_eth) {
    body.address.offset = fields.take<Bytes>(8);
    body.address.key = fields.take(4);
  }
  if (facts.reth) body.length = fields.take(4);
  if (facts.atomic_eth) {
    body.operand = fields.take<std::uint64_t>(8);
    body.compare = fields.take<std::uint64_t>(8);
  }
  if (facts.aeth) {
    body.syndrome = fields.take<std::uint8_t>(1);
    body.msn = fields.take(3);
  }
  if (facts.atomic_ack_eth) body.operand = fields.take<std::uint64_t>(8);
  if (facts.immediate) body.immediate = fields.take(4);
  if (packet.opcode == Opcode::CongestionNotification) fields.skip(16);
}

/// From the BTH on.
FrameLayout read_transport(FieldReader& fields, Packet& packet, Bytes covered_from,
                           const Framing& framing) {
  const Bytes end = fields.at() + fields.left();
  const auto code = fields.take<std::uint8_t>(1);
  const bool is_cnp = framing.is_ethernet && code == kRoceCnp;
  const Opcode opcode = is_cnp ? Opcode::CongestionNotification : static_cast<Opcode>(code);
  if (opcode > Opcode::FetchAdd && !is_datagram(opcode) && !is_signal(opcode))
    throw FrameError(fmt::format("its opcode 0x{:02x} is unknown", code));
  packet.opcode = opcode;
  const Bytes padding = fields.take(1) >> 4 & 3;
  fields.skip(2);
  const std::uint32_t congestion = fields.take(1);
  if (!framing.is_ethernet) set_flag(packet, Packet::kFecn, (congestion & 0x80) != 0);
  set_flag(packet, Packet::kBecn, (congestion & 0x40) != 0);
  packet.queue_pair = fields.take(3);
  packet.ack_request = (fields.take(1) & 0x80) != 0;
  packet.psn = fields.take(3);
  read_extension_headers(fields, packet);
  const Bytes payload_from = fields.at();
  fields.skip(padding + kIcrcBytes);
  packet.payload_bytes = static_cast<std::uint16_t>(fields.left());
  packet.wire_bytes =
      static_cast<std::uint16_t>(wire_size(opcode, fields.left()) + framing.extra_bytes() +
                                 (packet.has(Packet::kGlobal) ? kGrhBytes : 0));
  return {LinkPhase::Head, covered_from, payload_from, end};
}

FrameLayout read_infiniband(FieldReader fields, Packet& packet) {
  const Bytes size = fields.left();
  if (size == kUpdateBytes) {
    packet.fctbs = fields.take(2) & kCreditFieldMask;
    const std::uint32_t limit = fields.take(2);
    packet.lane = static_cast<VirtualLane>(limit >> 12);
    packet.fccl = limit & kCreditFieldMask;
    packet.wire_bytes = kFlowControlBytes;
    return {LinkPhase::FlowControl};
  }
  packet.lane = static_cast<VirtualLane>(fields.take(1) >> 4);
  const std::uint32_t level = fields.take(1);
  packet.service_level = static_cast<std::uint8_t>(level >> 4);
  packet.destination = fields.take<Lid>(2);
  if (const Bytes stated = 4 * Bytes{fields.take(2) & 0x7ff}; stated != size)
    throw FrameError(fmt::format("it has {} bytes, and its LRH says {}", size, stated));
  packet.source = fields.take<Lid>(2);
  if (packet.lane == kManagementLane) {
    packet.wire_bytes = static_cast<std::uint16_t>(size + kVcrcBytes);
    return {LinkPhase::LoadReport, 0, fields.at(), size};
  }
  set_flag(packet, Packet::kGlobal, (level & 3) == kGrhIsNext);
  if (packet.has(Packet::kGlobal)) fields.skip(kGrhBytes);
  return read_transport(fields, packet, 0, {});
}

/// The IP and UDP headers. Returns the destination port.
std::uint32_t read_datagram(FieldReader& fields, Packet& packet, bool is_outermost) {
  constexpr std::uint32_t kUdp = 17;
  const Bytes available = fields.left();
  if (fields.take(1) != 0x45) throw FrameError("it is not IPv4 without options");
  const std::uint32_t traffic_class = fields.take(1);
  if (is_outermost) {
    packet.lane = packet.service_level = static_cast<VirtualLane>(traffic_class >> 5);
    set_flag(packet, Packet::kFecn, (traffic_class & 3) == 3);
  }
  const Bytes stated = fields.take(2);
  if (stated > available || stated < kIpBytes)
    throw FrameError(
        fmt::format("it has {} bytes of IP, and its header says {}", available, stated));
  fields.end_after(stated - 4);
  fields.skip(5);
  if (fields.take(1) != kUdp) throw FrameError("it is not UDP");
  fields.skip(2);
  packet.source = fields.take<Lid>(4);
  packet.destination = fields.take<Lid>(4);
  fields.skip(2);
  const std::uint32_t port = fields.take(2);
  fields.skip(4);
  return port;
}

FrameLayout read_ethernet(const Octets& frame, Packet& packet) {
  FieldReader fields(frame, static_cast<Bytes>(frame.size()));
  Framing framing{true};
  fields.skip(2 * kMacBytes);
  std::uint32_t type = fields.take(2);
  framing.vlan = type == kVlanType;
  if (framing.vlan) type = fields.take(kVlanBytes) & 0xffff;
  packet.wire_bytes = static_cast<std::uint16_t>(frame.size() + kFcsBytes + kGapBytes);
  if (type == kLoadReportType)
    return {LinkPhase::LoadReport, 0, fields.at(), static_cast<Bytes>(frame.size())};
  if (type == kMacControlType) {
    const auto pauses = WireCodec::pauses_in(frame);
    if (pauses.empty()) throw FrameError("it is a pause frame for no priority");
    std::tie(packet.lane, packet.quanta) = pauses.front();
    packet.wire_bytes = kPauseFrameBytes;
    return {LinkPhase::Pause};
  }
  if (type != kIpv4Type) throw FrameError(fmt::format("its EtherType 0x{:04x} is unknown", type));
  Bytes datagram = fields.at();
  std::uint32_t port = read_datagram(fields, packet, true);
  framing.vxlan = port == kVxlanPort;
  if (framing.vxlan) {
    fields.skip(kVxlanHeaderBytes + kMacHeaderBytes);
    datagram = fields.at();
    port = read_datagram(fields, packet, false);
  }
  if (port != kRocePort) throw FrameError(fmt::format("its UDP port {} is not RoCE's", port));
  return read_transport(fields, packet, datagram, framing);
}

FrameLayout read_frame(const WireCodec::Options& options, const Octets& frame, Packet& packet) {
  if (options.framing.is_ethernet) return read_ethernet(frame, packet);
  const auto size = static_cast<Bytes>(frame.size());
  return read_infiniband({frame, options.has_link_crc ? size - kVcrcBytes : size}, packet);
}

}  // namespace

Octets WireCodec::encode(const Packet& packet, LinkPhase phase, int station,
                         std::uint16_t serial) const {
  if (options_.framing.is_ethernet) {
    if (phase == LinkPhase::Pause) return encode_pause(packet, station);
    return phase == LinkPhase::LoadReport
               ? encode_load_frame(packet, station)
               : encode_roce(packet, options_.framing, options_.has_data, serial);
  }
  if (phase == LinkPhase::Head)
    return encode_packet(packet, options_.has_data, options_.has_link_crc);
  Octets frame =
      phase == LinkPhase::LoadReport ? encode_load_report(packet) : encode_flow_control(packet);
  if (!options_.has_link_crc) frame.resize(frame.size() - kVcrcBytes);
  return frame;
}

LinkPhase WireCodec::decode_headers(const Octets& frame, Packet& packet) const {
  return read_frame(options_, frame, packet).phase;
}

LinkPhase WireCodec::decode(const Octets& frame, Packet& packet, Bytes extension) const {
  const FrameLayout layout = read_frame(options_, frame, packet);
  const bool is_ethernet = options_.framing.is_ethernet;
  const auto* const bytes = reinterpret_cast<const std::byte*>(frame.data());
  bool is_good = is_ethernet || !options_.has_link_crc || has_good_link_crc(frame);
  if (layout.phase == LinkPhase::LoadReport)
    packet.body->data.assign(bytes + layout.payload_from, bytes + layout.end);
  if (layout.phase == LinkPhase::Head) {
    if (extension > packet.payload_bytes) throw FrameError("it ends inside its aggregation header");
    packet.payload_bytes -= static_cast<std::uint16_t>(extension);
    const std::byte* const payload = bytes + layout.payload_from + extension;
    if (options_.has_data) packet.body->data.assign(payload, payload + packet.payload_bytes);
    Octets covered(frame.begin() + layout.covered_from, frame.begin() + layout.end);
    is_good =
        is_good && (is_ethernet ? is_good_datagram(covered) : has_good_icrc(std::move(covered)));
  }
  packet.damage = is_good ? Damage::None : Damage::Body;
  return layout.phase;
}

std::vector<std::pair<VirtualLane, std::uint32_t>> WireCodec::pauses_in(const Octets& frame) {
  FieldReader fields(frame, static_cast<Bytes>(frame.size()));
  fields.skip(kMacHeaderBytes);
  if (fields.take(2) != kPfcOpcode) throw FrameError("it is a MAC control frame, but not PFC");
  const std::uint32_t enabled = fields.take(2);
  std::vector<std::pair<VirtualLane, std::uint32_t>> pauses;
  for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
    const std::uint32_t quanta = fields.take(2);
    if ((enabled >> lane & 1) != 0) pauses.emplace_back(lane, quanta);
  }
  return pauses;
}

}  // namespace inflight
