#include "models/hca/send_engine.h"

#include "models/base/settings.h"

namespace inflight {
namespace {

constexpr Bytes kDoorbellBytes = 8;
constexpr Bytes kMaxBlueFlame = 256;
constexpr Bytes kWqeBlock = 64;
constexpr Bytes kPointerBytes = 16;
constexpr Bytes kInlineLengthBytes = 4;
constexpr Bytes kMaxWqeRead = 4 * kKiB;

/// A control segment, then a datagram's address vector or the remote address, if there is either.
Bytes wqe_header_bytes(Verb verb, bool is_datagram) {
  if (is_datagram) return 16 + 48;
  return verb == Verb::Send ? 16 : 16 + 16;
}

}  // namespace

void QueuePair::on_timeout() { engine.on_timeout(*this); }
void QueuePair::on_peer_ready() { engine.lift(*this, kPeerNotReady); }
void QueuePair::on_paced() {
  if (!engine.pacer().extend_wait(*this)) engine.lift(*this, kRateControl);
}

SendEngine::SendEngine(HcaCore& core, int lanes)
    : core_(core),
      buffer_(core.config.tx_buffer_at(core.port.wire().rate()) - largest_wire_size(core.mtu)),
      tx_latency_(core.config.tx_latency),
      notes_every_packet_(core.runtime.latencies),
      message_time_(kSecond / core.config.message_rate),
      lane_count_(lanes),
      pacer_(core) {}

void SendEngine::post(QueuePair& queue_pair, const WorkRequest* requests, std::size_t count,
                      Poster poster) {
  const Time now = core_.calendar.now();
  const HcaConfig& config = core_.config;
  for (const WorkRequest* request = requests; request != requests + count; ++request) {
    const bool is_fetch = fetches(request->verb);
    const auto place =
        core_.locate(request->local, request->bytes, is_fetch ? unsigned{kLocalWrite} : 0);
    Requester::Entry entry{*request, place ? place->target : DmaTarget()};
    const Bytes header = wqe_header_bytes(request->verb, queue_pair.requester.config().datagrams);
    const Bytes with_data = header + kInlineLengthBytes + request->bytes;
    entry.is_inline = place && !place->on_gpu && !is_fetch &&
                      (config.inline_limit == kAuto ? with_data <= kMaxBlueFlame
                                                    : request->bytes <= config.inline_limit);
    const Bytes wqe_bytes =
        divide_up(entry.is_inline ? with_data : header + kPointerBytes, kWqeBlock) * kWqeBlock;
    if (!place) entry.fault = Status::LocalProtectionError;
    queue_pair.requester.post(entry);
    if (queue_pair.failure == Status::Success) queue_pair.unrung.push(wqe_bytes);
  }
  if (queue_pair.failure != Status::Success) return core_.flush(queue_pair, Status::Flushed, now);
  if (poster == Poster::Cpu) {
    const Time posting = config.post_time + config.wqe_time * static_cast<Time>(count - 1);
    core_.use.awaiting_cpu.add(now, cpu_free_);
    cpu_free_ = std::max(now, cpu_free_) + posting;
    core_.use.posting += posting;
  }
  if (poster != Poster::Outside) ring(queue_pair, poster == Poster::Cpu ? cpu_free_ : now);
}

void SendEngine::ring(QueuePair& queue_pair, Time at) {
  RingQueue<Bytes>& unrung = queue_pair.unrung;
  if (unrung.empty()) return;
  const bool blueflame =
      core_.config.blueflame && unrung.size() == 1 && unrung.front() <= kMaxBlueFlame;
  at = core_.dma.bus().write_from_host(at, blueflame ? unrung.front() : kDoorbellBytes);
  while (!unrung.empty()) {
    Batch batch{at, &queue_pair, 0, 0, blueflame};
    for (; !unrung.empty() && batch.bytes + unrung.front() <= kMaxWqeRead; ++batch.count) {
      batch.bytes += unrung.pop();
    }
    doorbells_.push(batch);
  }
  core_.calendar.schedule(doorbell_, at);
}

void SendEngine::on_doorbell() {
  const Time now = core_.calendar.now();
  Batch batch = doorbells_.pop();
  if (!doorbells_.empty()) core_.calendar.schedule(doorbell_, doorbells_.front().at);
  QueuePair& queue_pair = *batch.queue_pair;
  // A busy queue pair cannot keep a WQE that came by BlueFlame, so it fetches it from memory.
  if (batch.has_wqe && queue_pair.unfetched == 0 && queue_pair.requester.is_caught_up()) {
    return take_wqes(queue_pair, batch.count, now);
  }
  queue_pair.unfetched += batch.count;
  core_.dma.read(now, core_.control(), batch.bytes, nullptr, [this, batch](Time at) mutable {
    batch.at = at;
    fetched_.push(batch);
    core_.calendar.schedule(wqes_, at);
  });
}

void SendEngine::on_wqes() {
  const Time now = core_.calendar.now();
  const Batch batch = fetched_.pop();
  if (!fetched_.empty()) core_.calendar.schedule(wqes_, std::max(fetched_.front().at, now));
  batch.queue_pair->unfetched -= batch.count;
  take_wqes(*batch.queue_pair, batch.count, now);
}

void SendEngine::take_wqes(QueuePair& queue_pair, std::uint32_t count, Time now) {
  if (queue_pair.failure != Status::Success) return;
  queue_pair.requester.release(count);
  core_.retire(queue_pair, now);
  offer(queue_pair, now);
}

void SendEngine::offer(QueuePair& queue_pair, Time now) {
  if (queue_pair.listed) return;
  note_windows(queue_pair, now);
  if (!has_work(queue_pair)) return;
  queue_pair.listed = true;
  SendLane& lane = lanes_[queue_pair.send_lane];
  if (lane.turn == nullptr) {
    lane.turn = &queue_pair;
  } else {
    lane.later_turns.push(&queue_pair);
  }
  fill(lane, now);
}

[[gnu::flatten]] void SendEngine::on_room(VirtualLane lane, Bytes wire_bytes) {
  lanes_[lane].staged -= wire_bytes;
  fill(lanes_[lane], core_.calendar.now());
}

void SendEngine::note_windows(QueuePair& queue_pair, Time now) {
  const Requester& requester = queue_pair.requester;
  core_.use.read_window_full.set(queue_pair.awaits_reads, requester.awaits_reads(), now);
  core_.use.congestion_window_full.set(
      queue_pair.awaits_window,
      (queue_pair.holds & QueuePair::kWindowFull) != 0 && requester.has_packet(), now);
}

void SendEngine::fill(SendLane& lane, Time now) {
  bool is_full = false;
  while (lane.turn != nullptr && awaits_context_ == nullptr) {
    QueuePair& queue_pair = *lane.turn;
    is_full =
        lane.staged > 0 && lane.staged + queue_pair.requester.config().extension_bytes > buffer_;
    if (is_full) break;
    if (rarely(!queue_pair.cached && has_work(queue_pair))) {
      await_context(queue_pair, now);
    } else {
      take_turn(lane, now);
    }
  }
  core_.use.send_buffer_full.set(lane.is_full, is_full, now);
}

void SendEngine::take_turn(SendLane& lane, Time now) {
  QueuePair& queue_pair = *lane.turn;
  // Requests and responses take turns.
  if (has_response(queue_pair) &&
      (!has_request(queue_pair) || (queue_pair.responds_next = !queue_pair.responds_next))) {
    send_response(lane, queue_pair, now);
  } else if (usually(has_request(queue_pair))) {
    send_request(lane, queue_pair, now);
  }
  queue_pair.listed = has_work(queue_pair);
  if (usually(queue_pair.listed && lane.later_turns.empty())) return;
  if (queue_pair.listed) {
    lane.later_turns.push(&queue_pair);
  } else {
    note_windows(queue_pair, now);
  }
  lane.turn = lane.later_turns.empty() ? nullptr : lane.later_turns.pop();
}

[[gnu::noinline]] void SendEngine::await_context(QueuePair& queue_pair, Time now) {
  awaits_context_ = &queue_pair;
  core_.use.send_awaiting_context.begin(now);
  core_.fetch_context(queue_pair, now, [this](Time at) { core_.calendar.schedule(context_, at); });
}

void SendEngine::on_context() {
  const Time now = core_.calendar.now();
  core_.use.send_awaiting_context.end(now);
  const std::size_t served = std::exchange(awaits_context_, nullptr)->send_lane;
  // The queue pair sends even if it has been evicted again. The other lanes come next, so that a
  // lane that keeps missing the cache cannot starve them.
  take_turn(lanes_[served], now);
  for (std::size_t turn = 1; turn <= lane_count_; ++turn) {
    fill(lanes_[(served + turn) % lane_count_], now);
  }
}

void SendEngine::send_request(SendLane& lane, QueuePair& queue_pair, Time now) {
  Packet& packet = core_.runtime.packets.take();
  const Requester::Payload fetch = queue_pair.requester.segment(packet);
  packet.lane = queue_pair.send_lane;
  if (queue_pair.is_paced) pacer_.pace(queue_pair, packet, now);
  if (rarely(packet.ack_request || is_datagram(packet.opcode) || notes_every_packet_)) {
    packet.set(Packet::kNotify);
    packet.body->source_queue_pair = queue_pair.number();
  }

  stage(lane, packet, fetch, now);
}

[[gnu::noinline]] void SendEngine::send_response(SendLane& lane, QueuePair& queue_pair, Time now) {
  QueuePair::Response& response = queue_pair.responses.front();
  const Bytes offset = (response.next - response.first) * core_.mtu;
  const Bytes payload = std::min(core_.mtu, response.bytes - offset);
  const bool last = offset + payload == response.bytes;
  Opcode opcode = response.opcode;
  if (offset > 0) {
    opcode = last ? Opcode::ReadResponseLast : Opcode::ReadResponseMiddle;
  } else if (!last) {
    opcode = Opcode::ReadResponseFirst;
  }
  Packet& packet = core_.runtime.packets.take();
  const bool is_answer = opcode != Opcode::Acknowledge;
  if (is_answer) queue_pair.connection.count_response(response.next);
  queue_pair.connection.reply(packet, opcode, response.next++, response.syndrome);
  packet.lane = queue_pair.send_lane;
  packet.payload_bytes = static_cast<std::uint16_t>(payload);
  packet.wire_bytes =
      static_cast<std::uint16_t>(wire_size(opcode, payload) + queue_pair.connection.framing());
  packet.body->operand = response.value;
  packet.body->msn = response.msn;
  packet.body->source_queue_pair = queue_pair.number();
  packet.set(Packet::kNotify);
  const Requester::Payload fetch{response.source + offset, false, is_answer && offset == 0};
  if (last) {
    queue_pair.responses.pop();
  } else {
    ++queue_pair.responses_unsent;
  }
  if (queue_pair.is_paced && is_answer) pacer_.pace(queue_pair, packet, now);
  stage(lane, packet, fetch, now);
}

void SendEngine::stage(SendLane& lane, Packet& packet, const Requester::Payload& fetch, Time now) {
  lane.staged += packet.wire_bytes;
  if (!fetch.is_inline) core_.use.bytes_fetched += packet.payload_bytes;
  if (rarely(!core_.dma.is_direct(fetch.source) || !lane.fetching.empty())) {
    return stage_by_transaction(lane, packet, fetch, now);
  }
  const bool needs_read = !fetch.is_inline && packet.payload_bytes > 0;
  packet.ready = ready_time(
      needs_read ? core_.dma.read_directly(now, fetch.source, packet.payload_bytes) : now,
      fetch.starts_message);
  core_.port.egress().enqueue(packet, Source::Transit);
}

[[gnu::noinline]] void SendEngine::stage_by_transaction(SendLane& lane, Packet& packet,
                                                        const Requester::Payload& fetch, Time now) {
  packet.ready = kNever;
  lane.fetching.push(packet);
  std::byte* data = nullptr;
  if (core_.runtime.payload) {
    packet.body->data.resize(packet.payload_bytes);
    data = packet.body->data.data();
  }
  const auto fetched = [this, &lane, &packet, starts = fetch.starts_message](Time at) {
    packet.ready = ready_time(at, starts);
    while (!lane.fetching.empty() && lane.fetching.front().ready != kNever) {
      core_.port.egress().enqueue(lane.fetching.pop(), Source::Transit);
    }
  };
  if (!fetch.is_inline && packet.payload_bytes > 0) {
    return core_.dma.read(now, fetch.source, packet.payload_bytes, data, fetched);
  }
  if (core_.runtime.payload && packet.payload_bytes > 0) {
    core_.dma.peek(fetch.source.address, packet.payload_bytes, data);
  }
  fetched(now);
}

Time SendEngine::ready_time(Time fetched, bool starts_message) {
  if (rarely(starts_message)) {
    fetched = std::max(fetched, next_message_);
    next_message_ = fetched + message_time_;
    core_.use.starting_messages += message_time_;
  }
  return fetched + tx_latency_;
}

void SendEngine::on_leave(Packet& packet) {
  const Time now = packet.body->sent = core_.calendar.now();
  QueuePair& queue_pair = *core_.find(packet.body->source_queue_pair);
  if (!queue_pair.is_measured) packet.body->sent = kNever;
  if (is_reply(packet.opcode)) {
    --queue_pair.responses_unsent;
    return;
  }
  if (queue_pair.failure != Status::Success) return;
  const std::int64_t sequence = queue_pair.connection.sequence_of(packet);
  if (is_datagram(packet.opcode)) {
    queue_pair.requester.acknowledge(sequence + 1);
    core_.retire(queue_pair, now);
  } else if (packet.ack_request) {
    const Bytes answer = packet.opcode == Opcode::ReadRequest ? packet.body->length : 0;
    queue_pair.connection.expect_reply(sequence + core_.packets_for(answer));
    if (!queue_pair.timer.running()) restart_timer(queue_pair, now);
    const bool is_new = queue_pair.timed.empty() ? sequence >= queue_pair.connection.acknowledged()
                                                 : sequence > queue_pair.timed.back().sequence;
    if (queue_pair.congestion && queue_pair.congestion->times_round_trips() && is_new)
      queue_pair.timed.push({sequence, now});
  }
}

void SendEngine::restart_timer(QueuePair& queue_pair, Time now) const {
  if (queue_pair.connection.awaits_reply() && queue_pair.failure == Status::Success) {
    queue_pair.timer.start(std::max(now, queue_pair.peer_ready_at) +
                           core_.config.transport.timeout);
  } else {
    queue_pair.timer.stop();
  }
}

void SendEngine::on_timeout(QueuePair& queue_pair) {
  const Time now = core_.calendar.now();
  ++core_.counters.local_ack_timeout_err;
  core_.use.awaiting_timeout.add(now - core_.config.transport.timeout, now);
  retry(queue_pair, now);
}

void SendEngine::retry(QueuePair& queue_pair, Time now) {
  if (!queue_pair.connection.may_retry(core_.config.transport.retries)) {
    return core_.fail(queue_pair, Status::RetriesExceeded, now);
  }
  if (queue_pair.congestion) queue_pair.congestion->on_loss(now);
  Pacer::on_retransmission(queue_pair);
  queue_pair.requester.go_back();
  queue_pair.timer.stop();
  offer(queue_pair, now);
}

void SendEngine::wait_for_peer(QueuePair& queue_pair, Time until) {
  queue_pair.requester.go_back();
  queue_pair.timer.stop();
  Pacer::on_retransmission(queue_pair);
  queue_pair.holds |= QueuePair::kPeerNotReady;
  queue_pair.peer_ready_at = until;
  core_.calendar.cancel(queue_pair.peer_ready);
  core_.calendar.schedule(queue_pair.peer_ready, until);
}

void SendEngine::repeat(QueuePair& queue_pair, std::int64_t first, std::int64_t end, Time now) {
  queue_pair.requester.repeat(first, end);
  if (!queue_pair.requester.has_repeats()) return;
  if (queue_pair.congestion) queue_pair.congestion->on_loss(now);
  Pacer::on_retransmission(queue_pair);
  offer(queue_pair, now);
}

void SendEngine::lift(QueuePair& queue_pair, QueuePair::Hold hold) {
  queue_pair.holds &= static_cast<std::uint8_t>(~hold);
  offer(queue_pair, core_.calendar.now());
}

}  // namespace inflight
