#include "models/transport/connection.h"

#include <fmt/core.h>

#include "models/base/errors.h"

namespace inflight {

bool Connection::advance(std::int64_t end) {
  if (end <= acknowledged_) return false;
  if (end > sent_) {
    throw InternalError(fmt::format("queue pair {} of LID {} was acknowledged what it never sent",
                                    local_.queue_pair, local_.lid));
  }
  acknowledged_ = end;
  next_ = std::max(next_, end);
  retries_ = 0;
  return true;
}

void Connection::go_back() {
  next_ = awaited_ = acknowledged_;
  // The first packet sent again asks for an ACK, since the peer may have more than we know.
  last_ack_request_ = next_ - kPsnRange;
}

void Connection::reply(Packet& packet, Opcode opcode, std::int64_t sequence,
                       std::uint8_t syndrome) const {
  address(packet);
  packet.opcode = opcode;
  packet.psn = check_.psn_of(sequence);
  packet.wire_bytes = facts_of(opcode).overhead + framing_;
  if (!facts_of(opcode).aeth) return;
  packet.body->syndrome = syndrome;
  packet.body->msn = check_.msn();
  packet.body->hole_length = 0;
}

}  // namespace inflight
