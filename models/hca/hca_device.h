#pragma once

#include "models/hca/verbs.h"
#include "models/link/device.h"

namespace inflight {

/// Anything that can stand in the place of an HCA. It has one port, and workloads see only its
/// verbs.
class HcaDevice : public Device, public Verbs {
 public:
  /// The fabric binds it to the node's memory.
  virtual tlm::tlm_initiator_socket<>& dma_socket() = 0;
  /// The request packets that peers have acknowledged, by which a run knows that it is not in a
  /// livelock. Background queue pairs are not measured.
  virtual std::int64_t acknowledged_packets(bool only_measured) const = 0;
};

}  // namespace inflight
