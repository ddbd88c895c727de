#include "models/hca/receive_twins.h"

#include "models/base/errors.h"
#include "models/link/packet_encoder.h"
#include "models/link/roce_encoder.h"

namespace inflight {

std::unique_ptr<IcrcTwin> IcrcTwin::make(const HcaCore& core, const LinkConfig& link) {
  auto twin = std::make_unique<IcrcTwin>();
  twin->client_ = TwinClient<IcrcBlock>::make(core.runtime.twins, core.name, {link.clock});
  twin->is_ethernet_ = link.is_ethernet();
  twin->has_payload_ = core.runtime.payload;
  return twin->client_ ? std::move(twin) : nullptr;
}

void IcrcTwin::check(Packet& packet, const std::function<void(Packet&)>& pass) {
  const Octets octets = is_ethernet_ ? roce_invariant_bytes(packet, has_payload_)
                                     : encode_packet(packet, has_payload_);
  const Bytes length = static_cast<Bytes>(octets.size()) - (is_ethernet_ ? 0 : kVcrcBytes);
  const auto conclude = [&packet, pass](Time late, const IcrcBlock::Result& result) {
    if (result.good != (packet.damage == Damage::None)) {
      throw InternalError("the icrc block and the link disagree on whether a packet is damaged");
    }
    packet.ready += late;
    pass(packet);
  };
  for (Bytes start = 0, end = 0; start < length; start = end) {
    // The block masks InfiniBand's fields in a first beat, so RoCE's has only the dummy LRH.
    end =
        std::min(start + (is_ethernet_ && start == 0 ? kLrhBytes : IcrcBlock::kBeatBytes), length);
    client_->ask(packet.head + (packet.tail - packet.head) * end / length,
                 {end == length,
                  static_cast<std::uint32_t>((end - start) / 4),
                  {octets.begin() + start, octets.begin() + end}},
                 label_of(packet), end == length ? conclude : TwinClient<IcrcBlock>::Then());
  }
}

std::unique_ptr<ResponderTwin> ResponderTwin::make(HcaCore& core, Frequency clock,
                                                   Responder& responder) {
  auto twin = std::make_unique<ResponderTwin>(core, responder);
  twin->client_ = TwinClient<ResponderBlock>::make(
      core.runtime.twins, core.name,
      {clock, static_cast<std::uint32_t>(core.config.transport.reorder_window)});
  return twin->client_ ? std::move(twin) : nullptr;
}

void ResponderTwin::take_request(QueuePair& queue_pair, Packet& packet,
                                 const std::function<void(const Responder::Outcome&)>& done) {
  const std::uint32_t index = queue_pair.number() - HcaCore::kFirstQueuePair;
  is_open_.resize(core_.queue_pairs.size());
  const ResponderBlock::Request request{responder_.describe(queue_pair, packet), index,
                                        !is_open_[index], queue_pair.connection.remote().first_psn};
  is_open_[index] = true;
  client_->ask(
      core_.calendar.now(), request, label_of(packet),
      [this, &queue_pair, &packet, done](Time, const ResponderBlock::Result& result) {
        SequenceCheck::Request judged = responder_.describe(queue_pair, packet);
        // A receive request that was posted while the twin decided comes too late.
        if (result.verdict == ResponderBlock::Verdict::NotReady) judged.not_ready = true;
        done(responder_.take_any_request(queue_pair, packet, judged, core_.calendar.now()));
      });
}

}  // namespace inflight
