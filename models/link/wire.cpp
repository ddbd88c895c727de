#include "models/link/wire.h"

#include "models/base/errors.h"
#include "models/link/runtime.h"

namespace inflight {

Wire::Wire(const std::string& path, BitRate rate, Time latency, Runtime& runtime)
    : serializer_(static_cast<double>(rate)),
      latency_(latency),
      calendar_(runtime.calendar),
      rate_(rate),
      path_(path),
      seed_(runtime.seed) {}

void Wire::set_up(bool up) {
  is_up_ = up;
  times_down_ += up ? 0 : 1;
}

void Wire::set_rate(BitRate rate) {
  rate_ = rate;
  serializer_ = Serializer(static_cast<double>(rate));
}

void Wire::set_bit_error_rate(double rate) {
  errors_.reset();
  if (rate == 0) return;
  // The count gives each episode of errors a stream of its own.
  const std::string stream = path_ + " " + std::to_string(monitor_.packets());
  errors_ = std::make_unique<BitErrors>(rate, RandomStream(seed_, stream, Chance::BitErrors));
}

void Wire::add_errors(Packet& packet, LinkPhase phase, Time start) {
  const Damage damage = errors_->pass(packet.wire_bytes);
  if (damage == Damage::None) return;
  if (on_loss_ && (phase != LinkPhase::Head || damage == Damage::Header))
    on_loss_(packet, phase, start);
  packet.damage = damage;
}

void Wire::refuse_peer() const {
  throw InternalError(path_ + ": the peer did not return TLM_COMPLETED");
}

}  // namespace inflight
