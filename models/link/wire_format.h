#pragma once

#include <array>
#include <cstdint>

#include "models/base/units.h"

namespace inflight {

using Lid = std::uint16_t;
using VirtualLane = std::uint8_t;

/// InfiniBand's data lanes and service levels.
constexpr int kMaxLanes = 15;
constexpr int kServiceLevels = 16;

constexpr Lid kFirstMulticastLid = 0xc000;
constexpr std::uint32_t kMulticastQueuePair = 0xffffff;

/// With their values in the base transport header.
enum class Opcode : std::uint8_t {
  SendFirst = 0x00,
  SendMiddle,
  SendLast,
  SendLastWithImmediate,
  SendOnly,
  SendOnlyWithImmediate,
  WriteFirst = 0x06,
  WriteMiddle,
  WriteLast,
  WriteLastWithImmediate,
  WriteOnly,
  WriteOnlyWithImmediate,
  ReadRequest = 0x0c,
  ReadResponseFirst,
  ReadResponseMiddle,
  ReadResponseLast,
  ReadResponseOnly,
  Acknowledge = 0x11,
  AtomicAcknowledge,
  CompareSwap,
  FetchAdd,
  DatagramOnly = 0x64,
  DatagramOnlyWithImmediate,
  CongestionNotification = 0x80,
};

/// The AETH's syndromes.
namespace syndrome {
constexpr std::uint8_t kAck = 0x1f;
constexpr std::uint8_t kReceiverNotReady = 0x20;  ///< Plus the timer's code, 0 to 31.
constexpr std::uint8_t kSequenceError = 0x60;
constexpr std::uint8_t kInvalidRequest = 0x61;
constexpr std::uint8_t kAccessError = 0x62;
constexpr std::uint8_t kOperationError = 0x63;
}  // namespace syndrome

constexpr Bytes kLrhBytes = 8;
constexpr Bytes kGrhBytes = 40;
constexpr Bytes kBthBytes = 12;
constexpr Bytes kIcrcBytes = 4;
constexpr Bytes kVcrcBytes = 2;
/// Six bytes of fields and CRC, and two of framing.
constexpr Bytes kFlowControlBytes = 8;

/// What an opcode means, and which headers follow the BTH, in their order on the wire.
struct OpcodeFacts {
  bool starts_message = false;
  bool ends_message = false;
  bool deth = false;
  bool reth = false;
  bool atomic_eth = false;
  bool aeth = false;
  bool atomic_ack_eth = false;
  bool immediate = false;
  std::uint8_t overhead = 0;  ///< All but the payload, from LRH to VCRC, without a GRH.
};

constexpr bool within(Opcode opcode, Opcode first, Opcode last) {
  return opcode >= first && opcode <= last;
}

constexpr bool is_send(Opcode opcode) { return opcode < Opcode::WriteFirst; }
constexpr bool is_write(Opcode opcode) {
  return within(opcode, Opcode::WriteFirst, Opcode::WriteOnlyWithImmediate);
}
constexpr bool is_atomic(Opcode opcode) {
  return within(opcode, Opcode::CompareSwap, Opcode::FetchAdd);
}
constexpr bool is_datagram(Opcode opcode) {
  return within(opcode, Opcode::DatagramOnly, Opcode::DatagramOnlyWithImmediate);
}
/// Whether it goes from a responder to a requester.
constexpr bool is_reply(Opcode opcode) {
  return within(opcode, Opcode::ReadResponseFirst, Opcode::AtomicAcknowledge);
}
/// Whether it carries neither a request nor its answer.
constexpr bool is_signal(Opcode opcode) {
  return opcode == Opcode::Acknowledge || opcode == Opcode::CongestionNotification;
}

constexpr OpcodeFacts work_out_facts(Opcode opcode) {
  OpcodeFacts facts;
  facts.starts_message = facts.ends_message = true;
  if (is_send(opcode) || is_write(opcode)) {
    // First, Middle, Last, Last with immediate, Only, Only with immediate.
    const int place = static_cast<int>(opcode) % 6;
    facts.starts_message = place == 0 || place >= 4;
    facts.ends_message = place >= 2;
    facts.immediate = place == 3 || place == 5;
  } else if (within(opcode, Opcode::ReadResponseFirst, Opcode::ReadResponseLast)) {
    facts.starts_message = opcode == Opcode::ReadResponseFirst;
    facts.ends_message = opcode == Opcode::ReadResponseLast;
  }
  facts.deth = is_datagram(opcode);
  facts.reth = (is_write(opcode) && facts.starts_message) || opcode == Opcode::ReadRequest;
  facts.atomic_eth = is_atomic(opcode);
  facts.aeth = is_reply(opcode) && opcode != Opcode::ReadResponseMiddle;
  facts.atomic_ack_eth = opcode == Opcode::AtomicAcknowledge;
  facts.immediate = facts.immediate || opcode == Opcode::DatagramOnlyWithImmediate;
  const int reserved = opcode == Opcode::CongestionNotification ? 16 : 0;
  facts.overhead =
      static_cast<std::uint8_t>(kLrhBytes + kBthBytes + 8 * facts.deth + 16 * facts.reth +
                                28 * facts.atomic_eth + 4 * facts.aeth + 8 * facts.atomic_ack_eth +
                                4 * facts.immediate + reserved + kIcrcBytes + kVcrcBytes);
  return facts;
}

inline constexpr auto kOpcodeFacts = [] {
  std::array<OpcodeFacts, static_cast<int>(Opcode::CongestionNotification) + 1> table{};
  for (std::size_t code = 0; code < table.size(); ++code) {
    table[code] = work_out_facts(static_cast<Opcode>(code));
  }
  return table;
}();

constexpr const OpcodeFacts& facts_of(Opcode opcode) {
  return kOpcodeFacts[static_cast<int>(opcode)];
}
constexpr bool starts_message(Opcode opcode) { return facts_of(opcode).starts_message; }
constexpr bool ends_message(Opcode opcode) { return facts_of(opcode).ends_message; }
constexpr bool has_immediate(Opcode opcode) { return facts_of(opcode).immediate; }

/// A packet's length from LRH to VCRC, without a GRH. The payload is padded to whole words.
constexpr Bytes wire_size(Opcode opcode, Bytes payload) {
  return facts_of(opcode).overhead + ((payload + 3) & ~Bytes{3});
}

/// That of a multicast datagram with immediate.
constexpr Bytes largest_wire_size(Bytes payload) {
  return wire_size(Opcode::DatagramOnlyWithImmediate, payload) + kGrhBytes;
}

}  // namespace inflight
