#include "models/nccl/network_connection.h"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <utility>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/gpu/gpus.h"
#include "models/nccl/pipe.h"

namespace inflight {
namespace {

/// These two are for each slice of a request.
constexpr Bytes kClearToSendBytes = 64;
constexpr Bytes kSizeBytes = 4;
constexpr std::size_t kMaxSlicesOfRequest = 8;
/// Real switches keep a write with immediate to one path. So NCCL sends more than this as a plain
/// write, and announces it with an empty one.
constexpr Bytes kAdaptiveThreshold = 8 * kKiB;
/// No line of LL128 may be split between queue pairs.
constexpr Bytes kPartAlignment = 128;

WorkRequest plain_write(MemoryAddress from, MemoryAddress to, Bytes bytes) {
  WorkRequest request;
  request.local = from;
  request.remote = to;
  request.bytes = bytes;
  request.signalled = false;
  return request;
}

}  // namespace

NetworkConnection::End::End(NetworkConnection& owner, Fabric& fabric, int index)
    : connection(owner),
      host{fabric.hca(index), fabric.memory(index)},
      cts_buffer(host.hca, host.memory, kMaxSlicesOfRequest * kClearToSendBytes),
      lid(fabric.lid(index)) {}

void NetworkConnection::End::on_completion(const Completion& completion) {
  host.hca.require_success(completion);
  if (this == &connection.sender_ && completion.received) return connection.on_clear_to_send();
  if (early.empty()) return connection.on_request_completed(*this, completion.began);
  early[completion.queue_pair - first_queue_pair].push(completion.began);
  while (const std::optional<Time> began = next_whole_request())
    connection.on_request_completed(*this, *began);
}

std::optional<Time> NetworkConnection::End::next_whole_request() {
  const auto first = early.begin() + turn;
  const auto last = first + connection.parts_;
  if (std::any_of(first, last, [](const RingQueue<Time>& times) { return times.empty(); }))
    return {};
  Time began = kNever;
  for (auto times = first; times != last; ++times) began = std::min(began, times->pop());
  turn = (turn + connection.parts_) % connection.queue_pairs_;
  return began;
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

void NetworkConnection::expect(Listener& listener, std::int64_t slices) {
  streams_.push_back({&listener, slices, 0});
}

NetworkConnection::Stream& NetworkConnection::stream_of(const Listener& listener) {
  return *find_if(streams_, [&](const Stream& stream) { return stream.listener == &listener; });
}

void NetworkConnection::clear_to_send(Listener& listener) {
  ++stream_of(listener).room;
  while (!streams_.empty()) {
    const auto last = streams_.begin() +
                      static_cast<std::ptrdiff_t>(std::min(streams_.size(), kMaxSlicesOfRequest));
    if (std::any_of(streams_.begin(), last, [](const Stream& stream) { return stream.room == 0; }))
      return;
    for (auto stream = streams_.begin(); stream != last; ++stream) {
      --stream->room;
      --stream->slices;
      transfers_.push({stream->listener, stream + 1 == last});
    }
    WorkRequest request = plain_write(receiver_.cts_buffer.at(), sender_.cts_buffer.at(),
                                      (last - streams_.begin()) * kClearToSendBytes);
    // The sender polls its memory for this. A completion right behind it stands for that.
    request.immediate = 0;
    receiver_.host.hca.post(receiver_.first_queue_pair, request);
    streams_.erase(std::remove_if(streams_.begin(), last,
                                  [](const Stream& stream) { return stream.slices == 0; }),
                   last);
  }
}

std::uint32_t NetworkConnection::end_of_request(std::uint32_t first) {
  while (!transfer(first).ends_request) ++first;
  return first + 1;
}

void NetworkConnection::on_clear_to_send() {
  for (const std::uint32_t end = end_of_request(cleared_); cleared_ != end;)
    transfer(cleared_++).listener->on_clear_to_send();
}

void NetworkConnection::write(Listener& listener, MemoryAddress from, MemoryAddress to,
                              Bytes bytes) {
  std::uint32_t own = posted_;
  while (transfer(own).listener != &listener || transfer(own).is_ready) ++own;
  transfer(own) = {&listener, transfer(own).ends_request, true, from, to, bytes};
  for (std::uint32_t next = posted_; next != cleared_ && transfer(next).is_ready; ++next) {
    if (transfer(next).ends_request) post(std::exchange(posted_, next + 1), next + 1);
  }
}

void NetworkConnection::post(std::uint32_t first, std::uint32_t end) {
  const std::uint32_t slices = end - first;
  for (std::uint32_t part = 0; part < parts_; ++part) {
    boost::container::static_vector<WorkRequest, kMaxSlicesOfRequest + 1> requests;
    for (std::uint32_t number = first; number != end; ++number) {
      const auto& [listener, ends_request, is_ready, from, to, bytes] = transfer(number);
      const Bytes longest = divide_up(divide_up(bytes, parts_), kPartAlignment) * kPartAlignment;
      const Bytes offset = std::min(part * longest, bytes);
      requests.push_back(plain_write({from.key, from.offset + offset}, {to.key, to.offset + offset},
                                     std::min(longest, bytes - offset)));
    }
    // The immediate has room for the size of one slice only.
    if (slices > 1 || (expects_reordering_ && transfer(first).bytes > kAdaptiveThreshold)) {
      requests.push_back(plain_write(sender_.cts_buffer.at(), receiver_.cts_buffer.at(),
                                     slices > 1 ? slices * kSizeBytes : 0));
    }
    requests.back().immediate = static_cast<std::uint32_t>(transfer(first).bytes);
    requests.back().signalled = true;
    sender_.host.hca.post_list(sender_.first_queue_pair + turn_, requests.data(), requests.size(),
                               Poster::Cpu);
    turn_ = (turn_ + 1) % queue_pairs_;
  }
}

void NetworkConnection::on_request_completed(End& end, Time began) {
  for (const std::uint32_t last = end_of_request(end.completed); end.completed != last;) {
    Listener& listener = *transfer(end.completed++).listener;
    if (&end == &receiver_) {
      listener.on_received(began);
    } else {
      listener.on_acknowledged();
    }
  }
  for (; retired_ != sender_.completed && retired_ != receiver_.completed; ++retired_)
    transfers_.pop();
  if (transfers_.empty() && streams_.empty()) transfers_ = {};
}

}  // namespace inflight
