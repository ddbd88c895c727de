#pragma once

#include <deque>

#include "models/switch/input_queued/input_queues.h"

namespace inflight {

/// InputQueues as a block with an RTL twin (see Twin): rtl/switch/ifl_voq.sv. The RTL queues words,
/// so each word travels in a packet of its own, as that packet's PSN.
class VoqBlock {
 public:
  struct Config {
    Frequency clock;
    int queues;
    std::uint32_t capacity;  ///< Cells that may be in use at once.
  };

  /// The push comes first, so a pop can take what the same request brings.
  struct Request {
    bool push;
    std::uint32_t push_queue;
    std::uint32_t data;
    bool pop;
    std::uint32_t pop_queue;
    /// No port: the most cells that the input's buffer could ever need, if that is known.
    std::int64_t most_cells = 0;
  };

  struct Result {
    bool push_refused;   ///< No cell was free.
    bool pop_refused;    ///< The queue was empty.
    std::uint32_t data;  ///< What was popped, or 0.
    bool emptied;        ///< The pop took the queue's last cell.
    std::uint32_t used;  ///< Cells, after the request.
  };

  static int latency(const Config&) { return 2; }

  explicit VoqBlock(const Config& config) : queues_(config.capacity) {}

  Result step(const Request& request) {
    Result result{};
    if (request.push) {
      if (spare_.empty()) spare_.push(packets_.emplace_back());
      Packet& packet = spare_.pop();
      packet.psn = request.data;
      result.push_refused = !queues_.push(request.push_queue, packet);
      if (result.push_refused) spare_.push(packet);
    }
    result.pop_refused = request.pop && queues_.first(request.pop_queue) == nullptr;
    if (request.pop && !result.pop_refused) {
      Packet& packet = queues_.pop(request.pop_queue);
      result.data = packet.psn;
      result.emptied = queues_.first(request.pop_queue) == nullptr;
      spare_.push(packet);
    }
    result.used = queues_.used();
    return result;
  }

 private:
  InputQueues queues_;
  std::deque<Packet> packets_;
  PacketQueue spare_;  ///< Those of `packets_` that are in no queue.
};

}  // namespace inflight
