#pragma once

#include <cstdint>
#include <vector>

#include "models/base/ring_queue.h"
#include "models/base/units.h"

namespace inflight {

/// The queues of one switch input, which share a pool of cells. A block with an RTL twin (see
/// Twin): rtl/switch/ifl_voq.sv. Which cell holds what is the RTL's own business.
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
  };

  struct Result {
    bool push_refused;   ///< No cell was free.
    bool pop_refused;    ///< The queue was empty.
    std::uint32_t data;  ///< What was popped, or 0.
    bool emptied;        ///< The pop took the queue's last cell.
    std::uint32_t used;  ///< Cells, after the request.
  };

  static int latency(const Config&) { return 2; }

  explicit VoqBlock(const Config& config) : capacity_(config.capacity), queues_(config.queues) {}

  Result step(const Request& request) {
    Result result{};
    result.push_refused = request.push && used_ >= capacity_;
    if (request.push && !result.push_refused) {
      queues_.at(request.push_queue).push(request.data);
      ++used_;
    }
    result.pop_refused = request.pop && queues_.at(request.pop_queue).empty();
    if (request.pop && !result.pop_refused) {
      result.data = queues_[request.pop_queue].pop();
      result.emptied = queues_[request.pop_queue].empty();
      --used_;
    }
    result.used = used_;
    return result;
  }

 private:
  std::uint32_t capacity_;
  std::uint32_t used_ = 0;
  std::vector<RingQueue<std::uint32_t>> queues_;
};

}  // namespace inflight
