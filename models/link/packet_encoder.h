#pragma once

#include "models/link/octets.h"
#include "models/link/packet.h"

namespace inflight {

/// In an LRH.
constexpr unsigned kGrhIsNext = 3;
/// Of FCTBS and FCCL.
constexpr unsigned kCreditFieldMask = 0xfff;

/// A packet's bytes from LRH to VCRC, or only to ICRC. Without `has_data` its payload is zeros. A
/// damaged packet keeps its fields, and both its CRCs are wrong.
Octets encode_packet(const Packet& packet, bool has_data, bool has_link_crc = true);

/// Of a frame that ends with that CRC.
bool has_good_icrc(Octets frame);
bool has_good_link_crc(const Octets& frame);

/// The same from the BTH up to the ICRC, which is `bytes` long.
Octets encode_transport(const Packet& packet, Bytes bytes, bool has_data);

/// The six bytes of a flow-control packet. Only the low 12 bits of each counter fit.
Octets encode_flow_control(const Packet& packet);

/// A load report as a raw packet for the permissive LID, on the management lane.
Octets encode_load_report(const Packet& packet);

}  // namespace inflight
