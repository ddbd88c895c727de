#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/link/wire_format.h"

// The two halves of InfiniBand's credit flow control, as blocks with RTL twins (see Twin). All
// counts are in credit blocks, kept for each lane, and wrap at 2^counter_bits.

namespace inflight {

constexpr std::uint32_t counter_mask(int bits) { return (1U << bits) - 1; }

/// The most that a limit can be ahead. One that seems further ahead is really behind.
constexpr std::uint32_t half_range(std::uint32_t mask) { return mask / 2 + 1; }

/// Keeps FCTBS, the blocks sent, and the FCCL last heard. RTL twin: rtl/link/ifl_credit_sender.sv.
class CreditSender {
 public:
  static constexpr int kLatencyCycles = 3;

  struct Config {
    Frequency clock;
    int counter_bits;
  };

  enum class Action : std::uint8_t {
    Limit,  ///< `value` is an FCCL from the peer.
    Send,   ///< A packet of `value` blocks starts.
  };

  struct Request {
    Action action;
    VirtualLane lane;
    std::uint32_t value;
  };

  /// The lane's state after the request.
  struct Result {
    VirtualLane lane;
    bool refused;  ///< The packet had no credit, and was not counted.
    std::uint32_t fctbs;
    std::uint32_t available;
  };

  struct Counters {
    std::uint32_t fctbs = 0;
    std::uint32_t fccl = 0;
  };

  static int latency(const Config&) { return kLatencyCycles; }

  explicit CreditSender(const Config& config) : mask_(counter_mask(config.counter_bits)) {}

  Result step(const Request& request) { return step(lanes_[request.lane], mask_, request); }

  /// The same on one lane's counters, for a caller that keeps them.
  static Result step(Counters& lane, std::uint32_t mask, const Request& request) {
    bool refused = false;
    if (request.action == Action::Limit) {
      lane.fccl = request.value & mask;
    } else if (request.value <= available(lane, mask)) {
      lane.fctbs = (lane.fctbs + request.value) & mask;
    } else {
      refused = true;
    }
    return {request.lane, refused, lane.fctbs, available(lane, mask)};
  }

 private:
  static std::uint32_t available(const Counters& lane, std::uint32_t mask) {
    const std::uint32_t ahead = (lane.fccl - lane.fctbs) & mask;
    return ahead <= half_range(mask) ? ahead : 0;
  }

  std::uint32_t mask_;
  std::array<Counters, kMaxLanes> lanes_{};
};

/// Keeps ABR, the blocks received, and the blocks in use, and works out the FCCL to advertise.
/// RTL twin: rtl/link/ifl_credit_receiver.sv.
class CreditReceiver {
 public:
  static constexpr int kLatencyCycles = 3;

  struct Config {
    Frequency clock;
    int counter_bits;
    std::uint32_t capacity;  ///< Blocks of buffer in each lane.
  };

  enum class Action : std::uint8_t {
    Arrive,   ///< A packet of `value` blocks enters the buffer.
    Release,  ///< One of `value` blocks has left it.
    Sync,     ///< `value` is the peer's FCTBS. It replaces ABR, which repairs a loss.
  };

  struct Request {
    Action action;
    VirtualLane lane;
    std::uint32_t value;
  };

  /// The lane's state after the request.
  struct Result {
    VirtualLane lane;
    bool refused;  ///< The buffer would have overflowed or underflowed, and was left as it was.
    std::uint32_t fccl;
    std::uint32_t used;
  };

  struct Counters {
    std::uint32_t abr = 0;
    std::uint32_t used = 0;
  };

  static int latency(const Config&) { return kLatencyCycles; }

  explicit CreditReceiver(const Config& config)
      : mask_(counter_mask(config.counter_bits)), capacity_(config.capacity) {}

  Result step(const Request& request) {
    return step(lanes_[request.lane], mask_, capacity_, request);
  }

  /// The same on one lane's counters, for a caller that keeps them.
  static Result step(Counters& lane, std::uint32_t mask, std::uint32_t capacity,
                     const Request& request) {
    bool refused = false;
    switch (request.action) {
      case Action::Arrive:
        refused = request.value > capacity - lane.used;
        if (!refused) lane = {(lane.abr + request.value) & mask, lane.used + request.value};
        break;
      case Action::Release:
        refused = request.value > lane.used;
        if (!refused) lane.used -= request.value;
        break;
      case Action::Sync:
        lane.abr = request.value & mask;
        break;
    }
    const std::uint32_t offered = std::min(capacity - lane.used, half_range(mask));
    return {request.lane, refused, (lane.abr + offered) & mask, lane.used};
  }

 private:
  std::uint32_t mask_;
  std::uint32_t capacity_;
  std::array<Counters, kMaxLanes> lanes_{};
};

}  // namespace inflight
