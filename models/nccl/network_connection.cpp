#include "models/nccl/network_connection.h"

#include <algorithm>
#include <array>

#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/gpu/gpus.h"
#include "models/nccl/pipe.h"

namespace inflight {
namespace {

constexpr Bytes kClearToSendBytes = 64;
/// Real switches keep a write with immediate to one path. So NCCL sends more than this as a plain
/// write, and announces it with an empty one.
constexpr Bytes kAdaptiveThreshold = 8 * kKiB;
/// No line of LL128 may be split between queue pairs.
constexpr Bytes kPartAlignment = 128;

WorkRequest write_for(std::uint32_t call, MemoryAddress from, MemoryAddress to, Bytes bytes) {
  WorkRequest request;
  request.id = call;
  request.local = from;
  request.remote = to;
  request.bytes = bytes;
  request.immediate = call;
  return request;
}

}  // namespace

NetworkConnection::End::End(NetworkConnection& owner, Fabric& fabric, int index)
    : connection(owner),
      host{fabric.hca(index), fabric.memory(index)},
      cts_buffer(host.hca, host.memory, kClearToSendBytes),
      lid(fabric.lid(index)) {}

void NetworkConnection::End::on_completion(const Completion& completion) {
  host.hca.require_success(completion);
  const Part part{
      completion.received ? *completion.immediate : static_cast<std::uint32_t>(completion.id),
      completion.began};
  if (this == &connection.sender_ && completion.received)
    return connection.find(part.call)->listener->on_clear_to_send();
  if (early.empty()) return announce(part);
  early[completion.queue_pair - first_queue_pair].push(part);
  while (const std::optional<Part> slice = next_whole_slice()) announce(*slice);
}

std::optional<NetworkConnection::Part> NetworkConnection::End::next_whole_slice() {
  const auto first = early.begin() + turn;
  const auto last = first + connection.parts_;
  if (std::any_of(first, last, [](const RingQueue<Part>& parts) { return parts.empty(); }))
    return {};
  Part slice = first->front();
  for (auto parts = first; parts != last; ++parts)
    slice.began = std::min(slice.began, parts->pop().began);
  turn = (turn + connection.parts_) % connection.queue_pairs_;
  return slice;
}

void NetworkConnection::End::announce(const Part& slice) {
  Listener& listener = *connection.find(slice.call)->listener;
  if (this == &connection.receiver_) return listener.on_received(slice.began);
  listener.on_acknowledged();
}

NetworkConnection::NetworkConnection(const Gpus& gpus, int sending_hca, int receiving_hca)
    : sender_(*this, gpus.fabric(), sending_hca),
      receiver_(*this, gpus.fabric(), receiving_hca),
      queue_pairs_(static_cast<std::uint32_t>(gpus.config().qps_per_connection)),
      parts_(gpus.config().nccl_minor() <= 18 ? queue_pairs_ : 1),
      expects_reordering_(!gpus.fabric().config().link.is_ethernet() ||
                          gpus.fabric().plan().routing.reorders) {
  QueuePairOptions options;
  options.service_level = static_cast<std::uint8_t>(gpus.config().service_level);
  for (std::uint32_t index = 0; index < queue_pairs_; ++index) {
    const QueuePairs pairs =
        connect_nodes(sender_.host.hca, sender_, receiver_.host.hca, receiver_, options);
    receiver_.host.hca.post_receive(pairs.second, kEndlessReceives);
    if (index > 0) continue;
    sender_.host.hca.post_receive(sender_.first_queue_pair = pairs.first, kEndlessReceives);
    receiver_.first_queue_pair = pairs.second;
  }
  if (queue_pairs_ == 1) return;
  sender_.early.resize(queue_pairs_);
  receiver_.early.resize(queue_pairs_);
}

bool NetworkConnection::ends_at(Lid lid, std::uint32_t queue_pair) const {
  const auto is_at = [&](const End& end) {
    return end.lid == lid && queue_pair >= end.first_queue_pair &&
           queue_pair < end.first_queue_pair + queue_pairs_;
  };
  return is_at(sender_) || is_at(receiver_);
}

void NetworkConnection::attach(std::uint32_t call, Listener& listener) {
  calls_.push_back({call, &listener});
}

void NetworkConnection::detach(std::uint32_t call) {
  calls_.erase(calls_.begin() + (find(call) - calls_.data()));
}

NetworkConnection::Call* NetworkConnection::find(std::uint32_t call) {
  for (Call& attached : calls_) {
    if (attached.id == call) return &attached;
  }
  throw InternalError("a completion came for a call that has ended");
}

void NetworkConnection::clear_to_send(std::uint32_t call) {
  WorkRequest request =
      write_for(call, receiver_.cts_buffer.at(), sender_.cts_buffer.at(), kClearToSendBytes);
  request.signalled = false;
  receiver_.host.hca.post(receiver_.first_queue_pair, request);
}

void NetworkConnection::write(std::uint32_t call, MemoryAddress from, MemoryAddress to,
                              Bytes bytes) {
  const bool announces_apart = expects_reordering_ && bytes > kAdaptiveThreshold;
  const Bytes longest = divide_up(divide_up(bytes, parts_), kPartAlignment) * kPartAlignment;
  for (std::uint32_t part = 0; part < parts_; ++part) {
    const Bytes offset = std::min(part * longest, bytes);
    std::array<WorkRequest, 2> requests;
    requests.fill(write_for(call, {from.key, from.offset + offset}, {to.key, to.offset + offset},
                            std::min(longest, bytes - offset)));
    if (announces_apart) {
      requests[0].immediate.reset();
      requests[0].signalled = false;
      requests[1].bytes = 0;
    }
    sender_.host.hca.post_list(sender_.first_queue_pair + turn_, requests.data(),
                               announces_apart ? 2 : 1, Poster::Cpu);
    turn_ = (turn_ + 1) % queue_pairs_;
  }
}

}  // namespace inflight
