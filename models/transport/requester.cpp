#include "models/transport/requester.h"

#include <algorithm>

namespace inflight {
namespace {

Opcode opcode_of(const WorkRequest& request, bool first, bool last, bool datagram) {
  if (request.verb == Verb::Read) return Opcode::ReadRequest;
  if (request.verb == Verb::CompareSwap) return Opcode::CompareSwap;
  if (request.verb == Verb::FetchAdd) return Opcode::FetchAdd;
  const int immediate = request.immediate ? 1 : 0;
  if (datagram) return static_cast<Opcode>(static_cast<int>(Opcode::DatagramOnly) + immediate);
  const int place = last ? (first ? 4 : 2) + immediate : (first ? 0 : 1);
  const Opcode base = request.verb == Verb::Send ? Opcode::SendFirst : Opcode::WriteFirst;
  return static_cast<Opcode>(static_cast<int>(base) + place);
}

}  // namespace

void Requester::post(Entry entry) {
  entry.first = posted_psns_;
  entry.end = posted_psns_ += std::max<Bytes>(divide_up(entry.request.bytes, config_.mtu), 1);
  if (fetches(entry.request.verb)) ++fetches_queued_;
  queue_.push(entry);
}

bool Requester::can_start() const {
  if (has_repeats()) return true;
  if (cursor_ == released_) return false;
  const Entry& entry = queue_[cursor_];
  return entry.fault == Status::Success &&
         (cursor_ == 0 || entry.end - connection_.acknowledged() <= kMaxOutstandingPsns) &&
         (!fetches(entry.request.verb) || fetches_in_flight_ < config_.outstanding_reads);
}

Requester::Payload Requester::segment_any(Packet& packet) {
  if (has_repeats()) return segment_again(packet);
  const Entry& entry = queue_[cursor_];
  const WorkRequest& request = entry.request;
  const std::int64_t sequence = connection_.next();
  const std::int64_t left = entry.end - sequence;
  const bool is_fetch = fetches(request.verb);
  const bool last = is_fetch || left == 1;
  connection_.number(packet, last, config_.ack_interval, is_fetch ? left : 1);
  const Payload payload = fill(packet, entry, sequence);

  if (last) {
    ++cursor_;
    if (is_fetch) ++fetches_in_flight_;
  } else if (!config_.adaptive) {
    // A packet that may be placed out of order needs its own address, so it has no fast path.
    middles_left_ = left - 2;
    middle_source_ = payload.source;
    middle_ = opcode_of(request, false, false, false);
    middle_wire_bytes_ =
        static_cast<std::uint16_t>(wire_size(middle_, config_.mtu) + config_.extension_bytes);
  }
  return payload;
}

Requester::Payload Requester::segment_again(Packet& packet) {
  const std::int64_t sequence = repeats_.front().first++;
  connection_.number_again(packet, sequence);
  const Payload payload = fill(packet, entry_of(sequence), sequence);
  trim_repeats();
  return payload;
}

Requester::Payload Requester::fill(Packet& packet, const Entry& entry,
                                   std::int64_t sequence) const {
  const WorkRequest& request = entry.request;
  const Bytes offset = (sequence - entry.first) * config_.mtu;
  const bool is_fetch = fetches(request.verb);
  const Bytes payload = is_fetch ? 0 : std::min(config_.mtu, request.bytes - offset);

  packet.opcode = opcode_of(request, offset == 0, sequence + 1 == entry.end, config_.datagrams);
  packet.payload_bytes = static_cast<std::uint16_t>(payload);
  Bytes wire_bytes = wire_size(packet.opcode, payload) + config_.extension_bytes;
  if (config_.adaptive) packet.set(Packet::kAdaptive);
  if (config_.datagrams) {
    packet.ack_request = false;
    packet.destination = request.destination.lid;
    packet.queue_pair = request.destination.queue_pair;
    if (packet.destination >= kFirstMulticastLid) packet.queue_pair = kMulticastQueuePair;
    // On Ethernet the IP header stands for the GRH.
    if (packet.destination >= kFirstMulticastLid && connection_.framing() == 0) {
      packet.set(Packet::kGlobal);
      wire_bytes += kGrhBytes;
    }
  }
  packet.wire_bytes = static_cast<std::uint16_t>(wire_bytes);

  PacketBody& body = *packet.body;
  body.address = {request.remote.key, request.remote.offset + offset};
  body.length = request.bytes - offset;
  body.immediate = request.immediate.value_or(0);
  body.operand = request.operand;
  body.compare = request.compare;
  body.aggregation = request.aggregation;
  return {entry.local + offset, entry.is_inline, offset == 0 || is_fetch};
}

const Requester::Entry& Requester::entry_of(std::int64_t sequence) const {
  std::uint32_t low = 0;
  for (std::uint32_t high = queue_.size() - 1; low < high;) {
    const std::uint32_t middle = (low + high) / 2;
    if (queue_[middle].end <= sequence) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return queue_[low];
}

void Requester::repeat(std::int64_t first, std::int64_t end) {
  // Whatever lies past the cursor will be sent anyway.
  repeats_.push({first, std::min(end, connection_.next())});
  middles_left_ = 0;
  trim_repeats();
}

void Requester::trim_repeats() {
  while (has_repeats()) {
    Range& range = repeats_.front();
    range.first = std::max(range.first, connection_.acknowledged());
    if (range.first >= range.end) {
      repeats_.pop();
      continue;
    }
    // A read has a number for each packet of its answer, but is sent only under the first.
    const Entry& entry = entry_of(range.first);
    if (!fetches(entry.request.verb) || range.first == entry.first) return;
    range.first = entry.end;
  }
}

bool Requester::acknowledge(std::int64_t end) {
  std::int64_t reach = end;
  for (std::uint32_t index = 0; fetches_queued_ > 0 && index < queue_.size(); ++index) {
    const Entry& entry = queue_[index];
    if (entry.first >= end) break;
    if (fetches(entry.request.verb) && entry.end > connection_.acknowledged()) {
      reach = std::min(end, std::max(entry.first, connection_.acknowledged()));
      break;
    }
  }
  advance(reach);
  return reach == end;
}

void Requester::advance(std::int64_t end) {
  const bool overtakes = end > connection_.next();
  connection_.advance(end);
  if (overtakes) find_cursor();
  if (has_repeats()) trim_repeats();
}

void Requester::go_back() {
  connection_.go_back();
  repeats_ = {};
  find_cursor();
}

void Requester::find_cursor() {
  middles_left_ = fetches_in_flight_ = 0;
  for (cursor_ = 0; cursor_ < released_ && queue_[cursor_].end <= connection_.next(); ++cursor_) {
    if (fetches(queue_[cursor_].request.verb)) ++fetches_in_flight_;
  }
}

std::optional<WorkRequest> Requester::retire() {
  if (cursor_ == 0 || queue_.front().end > connection_.acknowledged()) return {};
  --cursor_;
  --released_;
  if (fetches(queue_.front().request.verb)) {
    --fetches_queued_;
    --fetches_in_flight_;
  }
  const WorkRequest request = queue_.pop().request;
  // An all-to-all has thousands of idle queue pairs. The next busy one gets this memory, still
  // cached.
  if (queue_.empty()) queue_ = {};
  return request;
}

WorkRequest Requester::flush() {
  middles_left_ = cursor_ = released_ = 0;
  repeats_ = {};
  return queue_.pop().request;
}

}  // namespace inflight
