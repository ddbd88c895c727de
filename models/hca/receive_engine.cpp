#include "models/hca/receive_engine.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/hca/receive_buffer.h"

namespace inflight {
namespace {

/// Even unlimited RNR retries give up after this long, so that a run cannot hang.
constexpr Time kMaxNotReady = 60 * kSecond;

/// A queue pair takes packets only from its peer, and none before it is connected.
bool is_open_to(const QueuePair& queue_pair, const Packet& packet) {
  if (rarely(queue_pair.failure != Status::Success)) return false;
  if (usually(packet.opcode < Opcode::DatagramOnly))
    return packet.source == queue_pair.connection.remote().lid;
  return !is_datagram(packet.opcode) || queue_pair.requester.config().datagrams;
}

}  // namespace

ReceiveEngine::ReceiveEngine(HcaCore& core, SendEngine& sender, Lid lid, const LinkConfig& link,
                             const LaneTables& lanes)
    : core_(core),
      rx_latency_(core.config.rx_latency),
      lid_(lid),
      keeps_latencies_(core.runtime.latencies),
      responder_(core, sender),
      sender_(sender),
      lanes_(lanes),
      is_selective_(core.config.transport.retransmission == "selective"),
      is_ethernet_(link.is_ethernet()),
      notification_gap_(core.config.transport.congestion_control == "dcqcn"
                            ? core.config.transport.dcqcn.cnp_gap
                            : 0) {
  icrc_twin_ = IcrcTwin::make(core, link);
  responder_twin_ = TwinClient<ResponderBlock>::make(
      core.runtime.twins, core.name,
      {link.clock, static_cast<std::uint32_t>(core.config.transport.reorder_window)});
  if (responder_twin_) rx_latency_ = std::max<Time>(rx_latency_ - responder_twin_->lag(), 0);
}

void ReceiveEngine::check_by_twin(Packet& packet) {
  icrc_twin_->check(packet, [this](Packet& checked) { add_to_queue(checked); });
}

void ReceiveEngine::plan(Time now) {
  if (stalled_ || (draining_ == nullptr && waiting_.empty())) return;
  const Time arrived = draining_ != nullptr ? now : waiting_.front().ready;
  core_.calendar.schedule(step_, std::max({arrived, core_.dma.writable_from(now), now}));
}

[[gnu::flatten]] void ReceiveEngine::step() {
  const Time now = core_.calendar.now();
  if (rarely(draining_ != nullptr)) {
    QueuePair& queue_pair = *std::exchange(draining_, nullptr);
    if (queue_pair.early) {
      Packet& packet = *queue_pair.early->extract(queue_pair.early->begin()).mapped();
      take_request(queue_pair, packet, false, now);
    }
    return plan(now);
  }
  QueuePair* const queue_pair = core_.find(waiting_.front().queue_pair);
  if (rarely(queue_pair != nullptr && !queue_pair->cached && await_context(*queue_pair, now)))
    return;

  Packet& packet = waiting_.pop();
  const bool is_sound = usually(packet.damage == Damage::None) && usually(queue_pair != nullptr) &&
                        usually(packet.destination == lid_) &&
                        usually(is_open_to(*queue_pair, packet));
  if (rarely(keeps_latencies_) && packet.damage == Damage::None && !is_signal(packet.opcode) &&
      packet.body->sent >= core_.runtime.latencies_from &&
      packet.body->sent < core_.runtime.latencies_until) {
    core_.packet_latency.add(packet.tail - packet.body->sent);
  }
  if (is_sound && packet.has(Packet::kFecn)) notify_congestion(*queue_pair, packet, now);
  if (usually(is_sound && (packet.opcode <= Opcode::ReadRequest || is_atomic(packet.opcode)))) {
    take_request(*queue_pair, packet, true, now);
  } else {
    release(packet, take_other(is_sound ? queue_pair : nullptr, packet, now), now);
    core_.runtime.packets.give_back(packet);
  }
  plan(now);
}

void ReceiveEngine::release(const Packet& packet, Time at, Time now) {
  if (buffer_ != nullptr) return buffer_->release(packet, at, now);
  core_.port.flow_control().on_release(packet, at);
}

void ReceiveEngine::prefetch(int depth) const {
  if (waiting_.empty()) return;
  const Packet& packet = waiting_.front();
  if (depth == 1) {
    prefetch_lines(&packet);
    prefetch_lines(&core_, HcaCore::kHotBytes);
    prefetch_lines(buffer_, 2 * kCacheLine);
  } else if (depth == 2) {
    prefetch_lines(packet.next);
    prefetch_lines(core_.queue_pairs.data() + (packet.queue_pair - kFirstQueuePair));
    if (packet.opcode != Opcode::WriteMiddle) prefetch_lines(packet.body, 2 * kCacheLine);
    prefetch_lines(&core_.port, 2 * kCacheLine);
  } else if (depth == 3) {
    prefetch_lines(core_.find(packet.queue_pair), sizeof(QueuePair));
    prefetch_lines(&core_.port.flow_control(), kFlowControlLines * kCacheLine);
    core_.port.egress().prefetch_enqueue(packet.lane);
  } else {
    core_.port.flow_control().prefetch(packet.lane, 1);
  }
}

[[gnu::noinline]] bool ReceiveEngine::await_context(QueuePair& queue_pair, Time now) {
  // A packet fetches its context only once, even if the send engine has evicted it since.
  if (std::exchange(fetched_for_, waiting_.front().tail) == waiting_.front().tail) return false;
  stalled_ = true;
  core_.fetch_context(queue_pair, now, [this, now](Time at) {
    core_.use.receive_awaiting_context.add(now, at);
    core_.calendar.schedule(resume_, at);
  });
  return true;
}

void ReceiveEngine::take_request(QueuePair& queue_pair, Packet& packet, bool is_buffered,
                                 Time now) {
  if (rarely(responder_twin_ != nullptr)) return respond_by_twin(queue_pair, packet, is_buffered);
  finish_request(queue_pair, packet, is_buffered, responder_.take_request(queue_pair, packet, now),
                 now);
}

[[gnu::noinline]] void ReceiveEngine::respond_by_twin(QueuePair& queue_pair, Packet& packet,
                                                      bool is_buffered) {
  stalled_ = true;
  const ResponderBlock::Request request{
      responder_.describe(queue_pair, packet), queue_pair.number() - kFirstQueuePair,
      !std::exchange(queue_pair.is_open_in_twin, true), queue_pair.connection.remote().first_psn};
  responder_twin_->ask(
      core_.calendar.now(), request, label_of(packet),
      [this, &queue_pair, &packet, is_buffered](Time, const ResponderBlock::Result& result) {
        const Time now = core_.calendar.now();
        const Responder::Outcome outcome =
            responder_twin_->drives() ? responder_.take_judged(queue_pair, packet, result, now)
                                      : responder_.take_request(queue_pair, packet, now);
        stalled_ = false;
        finish_request(queue_pair, packet, is_buffered, outcome, now);
        if (responder_twin_->drives()) plan(now);
      });
}

void ReceiveEngine::finish_request(QueuePair& queue_pair, Packet& packet, bool is_buffered,
                                   const Responder::Outcome& outcome, Time now) {
  if (usually(is_buffered)) release(packet, outcome.read, now);
  if (rarely(outcome.needs_atomic)) return start_atomic(queue_pair, packet, now);
  if (usually(!outcome.kept)) core_.runtime.packets.give_back(packet);
  if (rarely(queue_pair.early != nullptr)) look_for_early(queue_pair);
}

[[gnu::noinline]] void ReceiveEngine::look_for_early(QueuePair& queue_pair) {
  if (queue_pair.early->empty()) {
    queue_pair.early.reset();
  } else if (queue_pair.early->begin()->first <= queue_pair.connection.expected()) {
    draining_ = &queue_pair;
  } else if (is_selective_) {
    watch_holes(queue_pair);
  }
}

void QueuePair::Holes::on_overdue() { engine.ask_for_holes(owner); }

void ReceiveEngine::watch_holes(QueuePair& queue_pair) {
  if (!queue_pair.holes) queue_pair.holes = std::make_unique<QueuePair::Holes>(queue_pair, *this);
  QueuePair::Holes& holes = *queue_pair.holes;
  const std::int64_t newest = queue_pair.early->rbegin()->first;
  if (holes.timer.pending() || newest <= holes.asked_to) return;
  holes.overdue_to = newest;
  core_.calendar.schedule(
      holes.timer,
      core_.calendar.now() + std::max<Time>(core_.config.transport.reorder_timeout, 0));
}

void ReceiveEngine::ask_for_holes(QueuePair& queue_pair) {
  if (!queue_pair.early || queue_pair.early->empty() || queue_pair.failure != Status::Success)
    return;
  QueuePair::Holes& holes = *queue_pair.holes;
  std::int64_t first = std::max(queue_pair.connection.expected(), holes.asked_to);
  for (auto kept = queue_pair.early->lower_bound(first);
       kept != queue_pair.early->end() && kept->first <= holes.overdue_to; ++kept) {
    if (kept->first > first)
      responder_.ask_again(queue_pair, first, kept->first, core_.calendar.now());
    first = kept->first + 1;
  }
  holes.asked_to = std::max(holes.asked_to, holes.overdue_to);
  watch_holes(queue_pair);
}

/// Nothing else is received between the read and the write, which is what makes it atomic.
[[gnu::noinline]] void ReceiveEngine::start_atomic(QueuePair& queue_pair, Packet& packet,
                                                   Time now) {
  stalled_ = true;
  atomic_owner_ = &queue_pair;
  atomic_ = &packet;
  atomic_operand_ = 0;
  core_.dma.read(now, queue_pair.target, sizeof atomic_operand_,
                 reinterpret_cast<std::byte*>(&atomic_operand_), [this, now](Time at) {
                   core_.use.in_atomics.add(now, at);
                   core_.calendar.schedule(resume_, at);
                 });
}

void ReceiveEngine::resume() {
  const Time now = core_.calendar.now();
  stalled_ = false;
  if (Packet* const packet = std::exchange(atomic_, nullptr)) {
    responder_.finish_atomic(*atomic_owner_, *packet, atomic_operand_, now);
    core_.runtime.packets.give_back(*packet);
    if (atomic_owner_->early) look_for_early(*atomic_owner_);
  }
  plan(now);
}

/// `queue_pair` is null if the packet is damaged, or if no working queue pair takes it.
[[gnu::noinline]] Time ReceiveEngine::take_other(QueuePair* queue_pair, const Packet& packet,
                                                 Time now) {
  if (packet.damage == Damage::None && packet.destination >= kFirstMulticastLid) {
    Time read = now;
    for (QueuePair* member : core_.multicast[packet.destination])
      read = std::max(read, responder_.take_datagram(*member, packet, now));
    return read;
  }
  if (packet.damage == Damage::None && packet.destination != lid_) {
    throw InternalError(fmt::format("{} got a packet for LID {}", core_.name, packet.destination));
  }
  if (queue_pair == nullptr) {
    core_.runtime.note_drop(
        packet, packet.damage == Damage::None ? DropReason::NoQueuePair : DropReason::BitError,
        core_.port.path());
    return now;
  }
  if (is_datagram(packet.opcode)) return responder_.take_datagram(*queue_pair, packet, now);
  if (packet.opcode != Opcode::CongestionNotification) return take_reply(*queue_pair, packet, now);
  if (queue_pair->congestion) {
    ++core_.counters.rp_cnp_handled;
    queue_pair->congestion->on_notification(now);
  }
  return now;
}

Time ReceiveEngine::take_reply(QueuePair& queue_pair, const Packet& packet, Time now) {
  Connection& connection = queue_pair.connection;
  const std::int64_t before = connection.acknowledged();
  const std::int64_t sequence = connection.sequence_of(packet);
  if (sequence < before) return now;
  const bool is_response = packet.opcode != Opcode::Acknowledge;
  if (!is_response && packet.body->syndrome == syndrome::kSequenceError &&
      packet.body->hole_length > 0) {
    ++core_.counters.packet_seq_err;
    const std::int64_t first = sequence + packet.body->hole_offset;
    sender_.repeat(queue_pair, first, first + packet.body->hole_length, now);
    return now;
  }
  const std::uint8_t code = is_response ? syndrome::kAck : packet.body->syndrome;
  const bool is_plain_ack = !is_response && code == syndrome::kAck;

  const bool in_order = queue_pair.requester.acknowledge(sequence + (is_plain_ack ? 1 : 0));
  core_.retire(queue_pair, now);
  Time read = now;
  if (in_order && is_response) read = take_response(queue_pair, packet, now);
  if (connection.acknowledged() > before) {
    queue_pair.rnr_retries = 0;
    sender_.restart_timer(queue_pair, now);
    if (queue_pair.congestion) Pacer::on_progress(queue_pair, now);
  }
  if (queue_pair.failure != Status::Success) return read;
  if (in_order && code != syndrome::kAck) {
    take_nak(queue_pair, code, now);
  } else if (!in_order && !connection.is_retrying()) {
    // It answers a later request, so the answer to an earlier read was lost.
    ++core_.counters.implied_nak_seq_err;
    sender_.retry(queue_pair, now);
  }
  sender_.offer(queue_pair, now);
  return read;
}

Time ReceiveEngine::take_response(QueuePair& queue_pair, const Packet& packet, Time now) {
  const Requester::Entry& entry = queue_pair.requester.oldest();
  const DmaTarget target =
      entry.local + (queue_pair.connection.acknowledged() - entry.first) * core_.mtu;
  const bool is_value = packet.opcode == Opcode::AtomicAcknowledge;
  const std::byte* data = is_value ? reinterpret_cast<const std::byte*>(&packet.body->operand)
                                   : packet.body->data.data();
  const Time written =
      core_.dma.write(now, target, is_value ? entry.request.bytes : packet.payload_bytes,
                      core_.runtime.payload ? data : nullptr);
  queue_pair.requester.accept_response();
  core_.retire(queue_pair, now);
  return written;
}

void ReceiveEngine::take_nak(QueuePair& queue_pair, std::uint8_t code, Time now) {
  if (code == syndrome::kSequenceError) {
    ++core_.counters.packet_seq_err;
    return sender_.retry(queue_pair, now);
  }
  if (code > syndrome::kSequenceError) return core_.fail(queue_pair, status_of_refusal(code), now);
  ++core_.counters.rnr_nak_retry_err;
  if (queue_pair.rnr_retries == 0) queue_pair.not_ready_since = now;
  const std::int64_t limit = core_.config.transport.rnr_retries;
  if (limit == kEndlessRnrRetries ? now - queue_pair.not_ready_since > kMaxNotReady
                                  : queue_pair.rnr_retries >= limit) {
    return core_.fail(queue_pair, Status::RnrRetriesExceeded, now);
  }
  ++queue_pair.rnr_retries;
  sender_.wait_for_peer(queue_pair, now + rnr_time(code - syndrome::kReceiverNotReady));
}

[[gnu::noinline]] void ReceiveEngine::notify_congestion(QueuePair& queue_pair, const Packet& marked,
                                                        Time now) {
  if (is_ethernet_) ++core_.counters.np_ecn_marked_roce_packets;
  // A control that goes by delay has no use for marks, and a RoCE NIC without any sends no CNPs.
  if (queue_pair.congestion ? queue_pair.congestion->times_round_trips() : is_ethernet_) return;
  if (now < queue_pair.next_notification) return;
  queue_pair.next_notification = now + notification_gap_;
  ++core_.counters.np_cnp_sent;
  Packet& packet = core_.runtime.packets.take();
  queue_pair.connection.reply(packet, Opcode::CongestionNotification, 0, 0);
  if (is_datagram(marked.opcode)) {
    packet.destination = marked.source;
    packet.queue_pair = marked.body->source_queue_pair;
  }
  packet.psn = 0;
  if (const std::int64_t level = core_.config.transport.cnp_service_level; level != kAuto) {
    packet.service_level = static_cast<std::uint8_t>(level);
    packet.lane = lanes_.lane_of[level];
  }
  packet.set(Packet::kBecn);
  packet.ready = now + core_.config.tx_latency;
  core_.port.egress().enqueue(packet, Source::Acknowledgement);
}

}  // namespace inflight
