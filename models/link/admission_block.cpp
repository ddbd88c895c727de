#include "models/link/admission_block.h"

#include <stdexcept>

namespace inflight {

AdmissionBlock::Result AdmissionBlock::step(const Request& request) {
  if (std::max(request.input, request.queue) >= static_cast<std::uint32_t>(config_.queues))
    throw std::out_of_range("the admission block has no such input or queue");
  return request.releases ? release(request) : admit(request);
}

}  // namespace inflight
