#pragma once

#include "models/link/ethernet.h"
#include "models/link/octets.h"
#include "models/link/packet.h"

// The model has only LIDs. LID 258 stands for 02:00:00:00:01:02 and 10.0.1.2.

namespace inflight {

constexpr unsigned kIpv4Type = 0x0800;
constexpr unsigned kVlanType = 0x8100;
constexpr unsigned kMacControlType = 0x8808;
/// The first EtherType that is kept for experiments.
constexpr unsigned kLoadReportType = 0x88b5;
constexpr unsigned kPfcOpcode = 0x0101;
constexpr unsigned kRocePort = 4791;
constexpr unsigned kVxlanPort = 4789;
constexpr unsigned kRoceCnp = 0x81;

/// A RoCEv2 frame from its destination MAC to its ICRC. Without `has_data` its payload is zeros. A
/// damaged packet keeps its fields, and its ICRC is wrong. `serial` is its IP identification.
Octets encode_roce(const Packet& packet, const Framing& framing, bool has_data,
                   std::uint16_t serial = 0);

/// What the ICRC covers, with the fields that may change as ones, and then the ICRC itself.
Octets roce_invariant_bytes(const Packet& packet, bool has_data);

/// Whether its IP checksum and its ICRC, with which it ends, are right.
bool is_good_datagram(const Octets& datagram);

/// 60 bytes, without the FCS. `station` tells the two ends of a link apart.
Octets encode_pause(const Packet& packet, int station);

/// The same for a load report.
Octets encode_load_frame(const Packet& packet, int station);

}  // namespace inflight
