#include "models/link/admission_block.h"

#include <stdexcept>

namespace inflight {

AdmissionBlock::Result AdmissionBlock::step(const Request& request) {
  if (std::max(request.input, request.queue) >= static_cast<std::uint32_t>(config_.queues))
    throw std::out_of_range("the admission block has no such input or queue");
  Request placed = request;
  placed.input = place_of(request.input / kPriorities, request.input % kPriorities);
  placed.queue = place_of(request.queue / kPriorities, request.queue % kPriorities);
  return request.releases ? release(placed) : admit(placed);
}

}  // namespace inflight
