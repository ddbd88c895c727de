#include "models/sharp/tree_link.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// A tree asks for at least this many acknowledgements in each pass over its slots. With fewer, a
/// small buffer would idle, and a loss could go unnoticed while all slots are full.
constexpr std::int64_t kAcknowledgementsPerLap = 16;

Opcode opcode_of(const TreeLink::Outgoing& packet) {
  if (packet.offset + packet.bytes < packet.length)
    return packet.offset == 0 ? Opcode::WriteFirst : Opcode::WriteMiddle;
  if (!packet.immediate) return packet.offset == 0 ? Opcode::WriteOnly : Opcode::WriteLast;
  return packet.offset == 0 ? Opcode::WriteOnlyWithImmediate : Opcode::WriteLastWithImmediate;
}

}  // namespace

std::int64_t TreeLink::send(Outgoing packet, std::int64_t slots) {
  ack_interval_ =
      std::clamp<std::int64_t>(slots / kAcknowledgementsPerLap, 1, core_.transport.ack_interval);
  unacknowledged_.push(std::move(packet));
  send_what_is_ready();
  return connection_.next();
}

void TreeLink::send_what_is_ready() {
  while (connection_.next() - connection_.acknowledged() < unacknowledged_.size()) {
    const Outgoing& next = unacknowledged_[static_cast<std::uint32_t>(connection_.next() -
                                                                      connection_.acknowledged())];
    Packet& packet = core_.runtime.packets.take();
    packet.opcode = opcode_of(next);
    packet.payload_bytes = static_cast<std::uint16_t>(next.bytes);
    packet.wire_bytes =
        static_cast<std::uint16_t>(wire_size(packet.opcode, next.bytes) + core_.config.header);
    packet.ready = next.ready;
    PacketBody& body = *packet.body;
    if (packet.opcode != Opcode::WriteMiddle || core_.runtime.latencies) {
      body.aggregation = next.message->header;
      body.address = {next.message->address.key, next.message->address.offset + next.start};
      body.length = next.length;
      body.immediate = next.immediate.value_or(0);
      body.sent = kNever;
    }
    if (next.data)
      body.data.assign(next.data->begin() + next.data_offset,
                       next.data->begin() + next.data_offset + next.bytes);
    // The empty packets of a switch with no data are acknowledged as seldom as data would be.
    const bool is_filler = next.length == 0 && !next.immediate;
    connection_.number(packet, ends_message(packet.opcode) && !is_filler, ack_interval_);
    packet.lane = send_lane_;
    if (packet.ack_request) {
      packet.set(Packet::kNotify);
      packet.body->source_queue_pair = connection_.local().queue_pair;
    }
    core_.ports.send(port_, packet, Source::Aggregation);
  }
}

bool TreeLink::accept(const Packet& packet) {
  SequenceCheck& check = connection_.sequence_check();
  const SequenceCheck::Request request{packet.psn, 1, packet.ack_request,
                                       ends_message(packet.opcode)};
  const SequenceCheck::Decision decision = check.judge(request, 0);
  const bool is_due = decision.verdict == SequenceCheck::Verdict::Accept;
  if (is_due) check.accept(request);
  if (decision.reply != SequenceCheck::Reply::None) {
    Packet& reply = core_.runtime.packets.take();
    connection_.reply(reply, Opcode::Acknowledge, decision.reply_sequence, decision.syndrome());
    reply.ready = core_.scheduler.now();
    core_.ports.send(port_, reply, Source::Acknowledgement);
  }
  return is_due;
}

void TreeLink::on_acknowledgement(const Packet& acknowledgement) {
  const std::int64_t sequence = connection_.sequence_of(acknowledgement);
  if (sequence < connection_.acknowledged()) return;
  const std::uint8_t code = acknowledgement.body->syndrome;
  advance(sequence + (code == syndrome::kAck ? 1 : 0));
  // Any other NAK is left to the timer, which also retries.
  if (code == syndrome::kSequenceError) retry();
}

void TreeLink::advance(std::int64_t end) {
  const std::int64_t first = connection_.acknowledged();
  if (!connection_.advance(end)) return;
  for (std::int64_t sequence = first; sequence < end; ++sequence)
    owner_.on_delivered(unacknowledged_.pop().slot);
  if (connection_.awaits_reply()) {
    timer_.start(core_.scheduler.now() + core_.transport.timeout);
  } else {
    timer_.stop();
  }
}

void TreeLink::on_leave(const Packet& packet) {
  connection_.expect_reply(connection_.sequence_of(packet) + 1);
  if (connection_.awaits_reply() && !timer_.running()) {
    timer_.start(core_.scheduler.now() + core_.transport.timeout);
  }
}

void TreeLink::on_timeout() {
  const Time now = core_.scheduler.now();
  core_.use.awaiting_timeout.add(now - core_.transport.timeout, now);
  retry();
}

void TreeLink::retry() {
  if (!connection_.may_retry(core_.transport.retries)) {
    throw StallError(
        fmt::format("{} queue pair {}, to queue pair {} of LID {}, failed at {}: its retries ran "
                    "out without an acknowledgement",
                    core_.use.name, connection_.local().queue_pair, connection_.remote().queue_pair,
                    connection_.remote().lid, readable_time(core_.scheduler.job_time())));
  }
  timer_.stop();
  connection_.go_back();
  send_what_is_ready();
}

}  // namespace inflight
