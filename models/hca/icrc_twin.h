#pragma once

#include "models/base/twin_client.h"
#include "models/hca/hca_core.h"
#include "models/link/icrc_block.h"

namespace inflight {

/// Gives a twin of an HCA's ICRC check each packet's bytes, a beat at a time, as they arrive.
class IcrcTwin {
 public:
  /// Null if the check is left to the model.
  static std::unique_ptr<IcrcTwin> make(const HcaCore& core, const LinkConfig& link);

  /// Calls `pass` once the twin has judged the packet, whose `ready` is then as much later as the
  /// twin was. The verdict of a twin that drives becomes its damage, for which the HCA drops it.
  void check(Packet& packet, const std::function<void(Packet&)>& pass);

 private:
  std::unique_ptr<TwinClient<IcrcBlock>> client_;
  const Runtime* runtime_ = nullptr;
  bool is_ethernet_ = false;
};

}  // namespace inflight
