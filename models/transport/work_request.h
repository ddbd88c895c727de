#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "models/link/packet.h"

namespace inflight {

/// What one end of a connection tells the other before they start.
struct Endpoint {
  Lid lid = 0;
  std::uint32_t queue_pair = 0;
  std::uint32_t first_psn = 0;
};

enum class Verb : std::uint8_t { Write, Send, Read, CompareSwap, FetchAdd };

/// Whether the answer carries data back.
constexpr bool fetches(Verb verb) { return verb >= Verb::Read; }

struct WorkRequest {
  std::uint64_t id = 0;  ///< Comes back in the completion.
  Verb verb = Verb::Write;
  MemoryAddress local;
  MemoryAddress remote;  ///< Not for a send.
  Bytes bytes = 0;       ///< 8 for an atomic, whose original value goes to `local`.
  /// For a send or a write. With one, a write takes a receive request too.
  std::optional<std::uint32_t> immediate;
  bool signalled = true;      ///< Whether success gets a completion. Failure always does.
  std::uint64_t operand = 0;  ///< What an atomic adds or swaps in.
  std::uint64_t compare = 0;
  Endpoint destination;           ///< Only for a datagram.
  AggregationHeader aggregation;  ///< Only for a contribution to an aggregation node.
};

struct ReceiveRequest {
  static constexpr std::int64_t kEndless = kNever;

  std::uint64_t id = 0;
  MemoryAddress local;
  Bytes bytes = 0;  ///< May be 0 for writes with immediate.
  /// It stands for this many equal requests. An endless one gives one completion when flushed.
  std::int64_t count = 1;
};

enum class Status : std::uint8_t {
  Success,
  LocalLengthError,
  LocalProtectionError,
  RemoteInvalidRequest,
  RemoteAccessError,
  RemoteOperationError,  ///< The peer's receive request was at fault.
  RetriesExceeded,
  RnrRetriesExceeded,
  Flushed,  ///< The queue pair had already failed.
};

/// In words, for a message.
std::string_view describe(Status status);

/// What a NAK that ends the connection means to the requester.
Status status_of_refusal(std::uint8_t code);

struct Completion {
  bool received = false;  ///< Of a receive request; otherwise of a work request.
  Status status = Status::Success;
  Verb verb = Verb::Write;
  std::uint32_t queue_pair = 0;
  std::uint64_t id = 0;
  Bytes bytes = 0;
  std::optional<std::uint32_t> immediate = {};
  Lid source = 0;  ///< Of what was received.
  /// When the HCA took the first packet of what was received. An empty write with immediate that
  /// follows a plain write announces it, and so has that write's time.
  Time began = 0;
};

/// Where a DMA goes on the host's bus.
struct DmaTarget {
  std::uint64_t address = 0;
  /// The memory's time to answer a read, if it granted direct access; otherwise kNever.
  Time latency = 0;

  DmaTarget operator+(Bytes offset) const { return {address + offset, latency}; }
};

/// InfiniBand's limit.
constexpr Bytes kMaxMessage = Bytes{1} << 31;

}  // namespace inflight
