#pragma once

#include "models/base/twin_client.h"
#include "models/hca/responder.h"
#include "models/link/icrc_block.h"
#include "models/transport/responder_block.h"

namespace inflight {

/// Gives a twin of an HCA's ICRC check each packet's bytes, a beat at a time, as they arrive.
class IcrcTwin {
 public:
  /// Null if the check is left to the model.
  static std::unique_ptr<IcrcTwin> make(const HcaCore& core, const LinkConfig& link);

  /// Calls `pass` once the twin has judged the packet, whose `ready` is then as much later as the
  /// twin was.
  void check(Packet& packet, const std::function<void(Packet&)>& pass);

 private:
  std::unique_ptr<TwinClient<IcrcBlock>> client_;
  bool has_payload_ = false;
  bool is_ethernet_ = false;
};

/// Gives each request to the twin of an HCA's sequence check, and then to the Responder.
class ResponderTwin {
 public:
  /// Null if the check is left to the model.
  static std::unique_ptr<ResponderTwin> make(HcaCore& core, Frequency clock, Responder& responder);
  ResponderTwin(HcaCore& core, Responder& responder) : core_(core), responder_(responder) {}

  Time lag() const { return client_->lag(); }
  bool drives() const { return client_->drives(); }

  void take_request(QueuePair& queue_pair, Packet& packet,
                    const std::function<void(const Responder::Outcome&)>& done);

 private:
  HcaCore& core_;
  Responder& responder_;
  std::unique_ptr<TwinClient<ResponderBlock>> client_;
  std::vector<bool> is_open_;  ///< By queue pair.
};

}  // namespace inflight
