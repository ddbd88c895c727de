#include "models/hca/responder.h"

namespace inflight {
namespace {

constexpr Bytes kAtomicBytes = 8;

bool takes_receive(const Packet& packet) {
  return is_send(packet.opcode) || has_immediate(packet.opcode);
}

}  // namespace

SequenceCheck::Request Responder::describe(const QueuePair& queue_pair,
                                           const Packet& packet) const {
  const bool reads = packet.opcode == Opcode::ReadRequest;
  return {packet.psn,
          static_cast<std::uint32_t>(reads ? core_.packets_for(packet.body->length) : 1),
          packet.ack_request,
          ends_message(packet.opcode),
          reads || is_atomic(packet.opcode),
          takes_receive(packet) && queue_pair.receives.empty(),
          packet.has(Packet::kAdaptive)};
}

Responder::Outcome Responder::take_any_request(QueuePair& queue_pair, Packet& packet,
                                               const SequenceCheck::Request& request, Time now) {
  const Decision decision =
      queue_pair.connection.sequence_check().judge(request, core_.config.transport.reorder_window);
  return carry_out(queue_pair, packet, request, decision, now);
}

Responder::Outcome Responder::take_judged(QueuePair& queue_pair, Packet& packet,
                                          const ResponderBlock::Result& judged, Time now) {
  const SequenceCheck& check = queue_pair.connection.sequence_check();
  const Decision decision{check.expected() + check.lead_of(packet.psn), judged.verdict,
                          judged.reply, check.expected() + check.lead_of(judged.reply_psn)};
  const SequenceCheck::Request request = describe(queue_pair, packet);
  judged_ = judged;
  if (judged.verdict != SequenceCheck::Verdict::Accept) {
    advance(queue_pair, request);
  } else if (request.not_ready) {
    // The queue pair has failed while the twin decided, and its receive requests are flushed.
    ++core_.counters.out_of_buffer;
    return {now};
  }
  return carry_out(queue_pair, packet, request, decision, now);
}

void Responder::advance(QueuePair& queue_pair, const SequenceCheck::Request& request) const {
  SequenceCheck& check = queue_pair.connection.sequence_check();
  if (rarely(judged_.has_value())) return check.follow(judged_->expected, judged_->msn);
  check.accept(request);
}

inline Responder::Outcome Responder::carry_out(QueuePair& queue_pair, Packet& packet,
                                               const SequenceCheck::Request& request,
                                               const Decision& decision, Time now) {
  using Verdict = SequenceCheck::Verdict;
  switch (decision.verdict) {
    case Verdict::Accept:
      if (!request.fetches) return {take_data(queue_pair, packet, request, decision, now)};
      if (is_atomic(packet.opcode)) return take_atomic(queue_pair, packet, now);
      ++core_.counters.rx_read_requests;
      answer_read(queue_pair, packet, decision.sequence, now);
      break;
    case Verdict::Early:
      return take_early(queue_pair, packet, decision.sequence, now);
    case Verdict::Duplicate:
      take_duplicate(queue_pair, packet, decision.sequence, now);
      break;
    case Verdict::Gap:
      ++core_.counters.out_of_sequence;
      break;
    case Verdict::NotReady:
      ++core_.counters.out_of_buffer;
      break;
  }
  send_reply(queue_pair, decision, now, now);
  return {now};
}

Responder::Outcome Responder::take_atomic(QueuePair& queue_pair, const Packet& packet, Time now) {
  ++core_.counters.rx_atomic_requests;
  const auto place = core_.locate(packet.body->address, kAtomicBytes, kRemoteAtomic);
  if (!place || place->target.address % kAtomicBytes != 0) {
    refuse(queue_pair, place ? syndrome::kInvalidRequest : syndrome::kAccessError, now);
    return {now};
  }
  queue_pair.target = place->target;
  return {now, false, true};
}

Time Responder::take_data(QueuePair& queue_pair, const Packet& packet,
                          const SequenceCheck::Request& request, const Decision& decision,
                          Time now) {
  const bool sends = is_send(packet.opcode);
  if (starts_message(packet.opcode) && !open_message(queue_pair, packet, now)) return now;
  if (packet.payload_bytes > queue_pair.room) {
    if (sends) complete_receive(queue_pair, packet, 0, Status::LocalLengthError, now);
    refuse(queue_pair, syndrome::kInvalidRequest, now);
    return now;
  }
  advance(queue_pair, request);
  const Time written = place(queue_pair, packet, now);
  if (ends_message(packet.opcode)) {
    if (!sends) ++core_.counters.rx_write_requests;
    if (takes_receive(packet)) {
      complete_receive(queue_pair, packet, queue_pair.message_room - queue_pair.room,
                       Status::Success, now);
    }
  }
  send_reply(queue_pair, decision, now, written);
  return written;
}

bool Responder::open_message(QueuePair& queue_pair, const Packet& packet, Time now) {
  const bool writes = is_write(packet.opcode);
  const Bytes room = writes ? packet.body->length : queue_pair.receives.front().bytes;
  if (!writes || room > 0 || queue_pair.message_began == kNever) queue_pair.message_began = now;
  const auto place = writes ? core_.locate(packet.body->address, room, kRemoteWrite)
                            : core_.locate(queue_pair.receives.front().local, room, kLocalWrite);
  if (place) {
    queue_pair.target = place->target;
    queue_pair.message_room = queue_pair.room = room;
    return true;
  }
  if (!writes) complete_receive(queue_pair, packet, 0, Status::LocalProtectionError, now);
  refuse(queue_pair, writes ? syndrome::kAccessError : syndrome::kOperationError, now);
  return false;
}

Time Responder::take_datagram(QueuePair& queue_pair, const Packet& packet, Time now) {
  if (queue_pair.receives.empty()) {
    ++core_.counters.out_of_buffer;
    core_.runtime.note_drop(packet, DropReason::NoReceiveRequest, core_.port.path());
    return now;
  }
  const ReceiveRequest& receive = queue_pair.receives.front();
  const auto place = core_.locate(receive.local, receive.bytes, kLocalWrite);
  if (!place || packet.payload_bytes > receive.bytes) {
    complete_receive(queue_pair, packet, 0,
                     place ? Status::LocalLengthError : Status::LocalProtectionError, now);
    return now;
  }
  const Time written = core_.dma.write(now, place->target, packet.payload_bytes, data_of(packet));
  complete_receive(queue_pair, packet, packet.payload_bytes, Status::Success, now);
  return written;
}

void Responder::complete_receive(QueuePair& queue_pair, const Packet& packet, Bytes bytes,
                                 Status status, Time now) {
  ReceiveRequest& receive = queue_pair.receives.front();
  Completion completion{true,
                        status,
                        is_write(packet.opcode) ? Verb::Write : Verb::Send,
                        queue_pair.number(),
                        receive.id,
                        bytes,
                        {},
                        packet.source,
                        is_datagram(packet.opcode) ? now : queue_pair.message_began};
  queue_pair.message_began = kNever;
  if (has_immediate(packet.opcode)) completion.immediate = packet.body->immediate;
  if (receive.count != ReceiveRequest::kEndless && --receive.count == 0) queue_pair.receives.pop();
  core_.complete(*queue_pair.receive_handler, completion, now);
}

Responder::Outcome Responder::take_early(QueuePair& queue_pair, Packet& packet,
                                         std::int64_t sequence, Time now) {
  if (!queue_pair.early) queue_pair.early = std::make_unique<std::map<std::int64_t, Packet*>>();
  if (!queue_pair.early->emplace(sequence, &packet).second) {
    ++core_.counters.duplicate_request;
    return {now};
  }
  // A write goes to memory at once. Its completion, and any other request, waits for its turn.
  const auto place = is_write(packet.opcode)
                         ? core_.locate(packet.body->address, packet.body->length, kRemoteWrite)
                         : std::nullopt;
  if (!place) return {now, true};
  ++core_.counters.placed_out_of_order;
  packet.set(Packet::kPlaced);
  return {core_.dma.write(now, place->target, packet.payload_bytes, data_of(packet)), true};
}

void Responder::take_duplicate(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence,
                               Time now) {
  ++core_.counters.duplicate_request;
  if (packet.opcode == Opcode::ReadRequest) {
    // The peer has gone back, and will ask again for all that we were going to send from here on.
    for (std::uint32_t left = queue_pair.responses.size(); left > 0; --left) {
      const QueuePair::Response response = queue_pair.responses.pop();
      if (response.first + core_.packets_for(response.bytes) <= sequence) {
        queue_pair.responses.push(response);
      } else {
        --queue_pair.responses_unsent;
      }
    }
    answer_read(queue_pair, packet, sequence, now);
  } else if (is_atomic(packet.opcode)) {
    for (std::uint32_t index = 0; index < queue_pair.atomics.size(); ++index) {
      if (queue_pair.atomics[index].sequence != sequence) continue;
      respond(queue_pair,
              {Opcode::AtomicAcknowledge, syndrome::kAck, sequence, sequence, core_.control(), 0,
               queue_pair.atomics[index].value},
              now);
    }
  }
}

void Responder::answer_read(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence,
                            Time now) {
  const auto place = core_.locate(packet.body->address, packet.body->length, kRemoteRead);
  if (!place) return refuse(queue_pair, syndrome::kAccessError, now, sequence);
  if (sequence == queue_pair.connection.expected())
    advance(queue_pair, describe(queue_pair, packet));
  respond(queue_pair,
          {Opcode::ReadResponseOnly, syndrome::kAck, sequence, sequence, place->target,
           packet.body->length, 0},
          now);
}

void Responder::finish_atomic(QueuePair& queue_pair, const Packet& packet, std::uint64_t original,
                              Time now) {
  const PacketBody& body = *packet.body;
  std::uint64_t value = original + body.operand;
  if (packet.opcode == Opcode::CompareSwap)
    value = original == body.compare ? body.operand : original;
  core_.dma.write(now, queue_pair.target, kAtomicBytes, reinterpret_cast<const std::byte*>(&value));

  const std::int64_t sequence = queue_pair.connection.expected();
  advance(queue_pair, describe(queue_pair, packet));
  // A duplicate must get the same answer, and must not act again.
  if (queue_pair.atomics.size() == core_.config.transport.outstanding_reads)
    queue_pair.atomics.pop();
  queue_pair.atomics.push({sequence, original});
  respond(
      queue_pair,
      {Opcode::AtomicAcknowledge, syndrome::kAck, sequence, sequence, core_.control(), 0, original},
      now);
}

void Responder::send_reply(QueuePair& queue_pair, const Decision& decision, Time now, Time ready) {
  if (decision.reply == SequenceCheck::Reply::None) return;
  std::uint8_t code = decision.syndrome();
  if (code == syndrome::kReceiverNotReady) code += core_.config.transport.rnr_code();
  acknowledge(queue_pair, code, decision.reply_sequence, now, ready);
}

void Responder::acknowledge(QueuePair& queue_pair, std::uint8_t code, std::int64_t sequence,
                            Time now, Time ready) {
  if (queue_pair.responses_unsent > 0) {
    // It must not overtake read data, or the peer would think that the data was lost.
    return respond(queue_pair,
                   {Opcode::Acknowledge, code, sequence, sequence, core_.control(), 0, 0}, now);
  }
  Packet& packet = core_.runtime.packets.take();
  queue_pair.connection.reply(packet, Opcode::Acknowledge, sequence, code);
  packet.ready = ready + core_.config.tx_latency;
  core_.port.egress().enqueue(packet, Source::Acknowledgement);
}

void Responder::ask_again(QueuePair& queue_pair, std::int64_t first, std::int64_t end, Time now) {
  ++core_.counters.out_of_sequence;
  core_.use.awaiting_holes.add(now - core_.config.transport.reorder_timeout, now);
  const std::int64_t expected = queue_pair.connection.expected();
  Packet& packet = core_.runtime.packets.take();
  queue_pair.connection.reply(packet, Opcode::Acknowledge, expected, syndrome::kSequenceError);
  packet.body->hole_offset = static_cast<std::uint32_t>(first - expected);
  packet.body->hole_length = static_cast<std::uint32_t>(end - first);
  packet.ready = now + core_.config.tx_latency;
  core_.port.egress().enqueue(packet, Source::Acknowledgement);
}

void Responder::refuse(QueuePair& queue_pair, std::uint8_t code, Time now,
                       std::optional<std::int64_t> sequence) {
  acknowledge(queue_pair, code, sequence.value_or(queue_pair.connection.expected()), now, now);
  queue_pair.failed_as_responder = true;
  core_.fail(queue_pair, status_of_refusal(code), now);
}

void Responder::respond(QueuePair& queue_pair, const QueuePair::Response& response, Time now) {
  queue_pair.responses.push(response);
  queue_pair.responses.back().msn = queue_pair.connection.sequence_check().msn();
  ++queue_pair.responses_unsent;
  sender_.offer(queue_pair, now);
}

}  // namespace inflight
