#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "models/base/hints.h"
#include "models/base/packet_label.h"
#include "models/base/reduce_op.h"
#include "models/link/wire_format.h"

namespace inflight {

/// A place in a node's memory: a region's key, and an offset from the region's start.
struct MemoryAddress {
  std::uint32_t key = 0;
  Bytes offset = 0;
};

/// What a member asks of a reduction tree. SHARP's own header is undisclosed.
///
/// A message is a window on a buffer in which each of the tree's members in turn is the root of
/// `share` bytes. That is how SHARP's API describes a reduce-scatter and an all-gather. A reduce
/// and a broadcast have a window that lies within one share.
struct AggregationHeader {
  enum class Flow : std::uint8_t {
    ToAll,     ///< All members' data is reduced, and all get the result.
    ToRoot,    ///< Each byte of the result goes only to its root.
    FromRoot,  ///< All get each byte from its root.
  };

  Flow flow = Flow::ToAll;
  DataType type = DataType::Fp32;
  ReduceOp op = ReduceOp::Sum;
  Bytes share = 0;
  Bytes offset = 0;  ///< Of the window.
  Bytes length = 0;
};

/// The extension headers and the payload. Only those that the opcode calls for mean anything, so
/// most packets of a timing run never touch this.
struct PacketBody {
  MemoryAddress address;  ///< RETH or AtomicETH.
  Bytes length = 0;       ///< RETH: of the whole message.
  std::uint32_t immediate = 0;
  std::uint32_t source_queue_pair = 0;  ///< DETH. An HCA also notes it for itself.
  std::uint64_t operand = 0;  ///< AtomicETH's swap or add, or AtomicAckETH's original value.
  std::uint64_t compare = 0;
  std::uint32_t msn = 0;      ///< AETH.
  std::uint8_t syndrome = 0;  ///< AETH.
  /// Of a selective NAK: the requests to send again, counted from the one that it names.
  std::uint32_t hole_offset = 0;
  std::uint32_t hole_length = 0;
  AggregationHeader aggregation;  ///< Read from a message's first packet.
  Time sent = 0;                  ///< When it left its HCA, in a run that keeps latencies.
  std::shared_ptr<int> copies;  ///< Of a multicast packet, those that still hold its input buffer.
  std::vector<std::byte> data;  ///< In payload runs.
};

/// What bit errors have done to a packet.
enum class Damage : std::uint8_t {
  None,
  Header,  ///< It cannot be routed, or even counted, by the next port.
  Body,    ///< The next port's CRC check fails, too late to stop a cut-through switch.
  Marked,  ///< An earlier port found that, and marked the packet's end.
};

/// What a packet on a link is. protocol.h has the rules.
enum class LinkPhase { Initialise, Head, FlowControl, Pause, LoadReport };

/// What every packet has, in one cache line.
struct alignas(64) Packet {
  enum Flag : std::uint8_t {
    kFecn = 1,  ///< On Ethernet, ECN's "congestion experienced".
    kBecn = 2,
    kGlobal = 4,    ///< It has a GRH.
    kAdaptive = 8,  ///< Its receiver takes it out of order, so switches may choose its path.
    kNotify = 16,   ///< Inside an HCA: tell the owner when it leaves.
    kPlaced = 32,   ///< Inside an HCA: it came early, and its payload is already in memory.
  };

  bool has(Flag flag) const { return (flags & flag) != 0; }
  void set(Flag flag) { flags |= flag; }
  void clear(Flag flag) { flags &= static_cast<std::uint8_t>(~flag); }

  Packet* next = nullptr;      ///< For the one PacketQueue that holds it.
  PacketBody* body = nullptr;  ///< Stays with the packet. A flow-control packet has none.
  union {
    Time head = 0;    ///< When its first byte reaches the end of the link it is on, or was last on.
    Time next_ready;  ///< In EgressQueues: a copy of next->ready, which saves a cache miss.
  };
  Time tail = 0;   ///< When its last byte does.
  Time ready = 0;  ///< While it is queued, when it may move on.
  std::uint16_t wire_bytes = 0;
  std::uint16_t payload_bytes = 0;
  Lid destination = 0;
  Lid source = 0;
  VirtualLane lane = 0;
  std::uint8_t service_level = 0;
  // Inside a switch: where it is bound, or once a CellBuffer has admitted it, where it came from.
  union {
    std::uint8_t output_port = 0;
    std::uint8_t input_port;
  };
  union {
    VirtualLane output_lane = 0;
    VirtualLane input_lane;
  };
  Opcode opcode = Opcode::WriteMiddle;
  bool ack_request = false;
  std::uint8_t flags = 0;
  Damage damage = Damage::None;
  // A flow-control packet or a pause uses the later names here, and its times, length and lane.
  union {
    std::uint32_t queue_pair = 0;
    std::uint32_t fctbs;
  };
  union {
    std::uint32_t psn = 0;
    std::uint32_t fccl;
    std::uint32_t quanta;  ///< Of a pause frame.
  };
};

static_assert(sizeof(Packet) == 64);

inline PacketLabel label_of(const Packet& packet) {
  return {packet.source, packet.destination, packet.queue_pair,
          packet.psn,    packet.wire_bytes,  static_cast<std::uint8_t>(packet.opcode),
          packet.lane};
}

/// A FIFO that links the packets themselves.
class PacketQueue {
 public:
  bool empty() const { return first_ == nullptr; }
  Packet& front() const { return *first_; }
  Packet& back() const { return *last_; }
  /// Null if it is empty.
  const Packet* first() const { return first_; }

  void push(Packet& packet) {
    packet.next = nullptr;
    (empty() ? first_ : last_->next) = &packet;
    last_ = &packet;
  }

  Packet& pop() {
    Packet& packet = *first_;
    first_ = packet.next;
    return packet;
  }

 private:
  Packet* first_ = nullptr;
  Packet* last_ = nullptr;
};

/// Owns every packet. A packet passes from holder to holder, and the last one returns it.
class PacketPool {
 public:
  /// A packet with every field at its default. Its body is as its last user left it.
  Packet& take() {
    if (rarely(in_use_ == packets_)) grow();
    Packet& packet = *free_[in_use_];
    PacketBody* const body = packet.body;
    packet = Packet{};
    packet.body = body;
    ++in_use_;
    return packet;
  }

  void give_back(Packet& packet) {
    if (rarely(in_use_ == 0)) refuse_return();
    free_[--in_use_] = &packet;
  }

  std::int64_t in_use() const { return in_use_; }

 private:
  struct Slab;
  struct FreeSlab {
    void operator()(Slab* slab) const;
  };

  void grow();
  [[noreturn]] static void refuse_return();

  std::vector<Packet*> free_;  ///< From index in_use_ on.
  std::int64_t in_use_ = 0;
  std::int64_t packets_ = 0;
  std::vector<std::unique_ptr<Slab, FreeSlab>> slabs_;
};

}  // namespace inflight
