#include "models/hca/icrc_twin.h"

#include "models/base/errors.h"
#include "models/link/packet_encoder.h"
#include "models/link/roce_encoder.h"

namespace inflight {

std::unique_ptr<IcrcTwin> IcrcTwin::make(const HcaCore& core, const LinkConfig& link) {
  auto twin = std::make_unique<IcrcTwin>();
  twin->client_ = TwinClient<IcrcBlock>::make(core.runtime.twins, core.name, {link.clock});
  twin->is_ethernet_ = link.is_ethernet();
  twin->runtime_ = &core.runtime;
  return twin->client_ ? std::move(twin) : nullptr;
}

void IcrcTwin::check(Packet& packet, const std::function<void(Packet&)>& pass) {
  const Octets octets = is_ethernet_ ? roce_invariant_bytes(packet, runtime_->payload)
                                     : encode_packet(packet, runtime_->payload);
  const Bytes length = static_cast<Bytes>(octets.size()) - (is_ethernet_ ? 0 : kVcrcBytes);
  const auto conclude = [this, &packet, pass](Time late, const IcrcBlock::Result& result) {
    if (client_->drives()) {
      packet.damage = result.good ? Damage::None : Damage::Body;
    } else if (result.good != (packet.damage == Damage::None)) {
      throw InternalError("the icrc block and the link disagree on whether a packet is damaged");
    }
    packet.ready += late;
    pass(packet);
  };
  for (Bytes start = 0, end = 0; start < length; start = end) {
    // The block masks InfiniBand's fields in a first beat, so on RoCE that holds only a dummy LRH.
    end =
        std::min(start + (is_ethernet_ && start == 0 ? kLrhBytes : IcrcBlock::kBeatBytes), length);
    client_->ask(packet.head + (packet.tail - packet.head) * end / length,
                 {end == length,
                  static_cast<std::uint32_t>((end - start) / 4),
                  {octets.begin() + start, octets.begin() + end}},
                 label_of(packet), end == length ? conclude : TwinClient<IcrcBlock>::Then());
  }
}

}  // namespace inflight
