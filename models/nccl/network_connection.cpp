#include "models/nccl/network_connection.h"

#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/gpu/gpus.h"
#include "models/nccl/pipe.h"

namespace inflight {
namespace {

constexpr Bytes kClearToSendBytes = 64;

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
  const std::uint32_t call =
      completion.received ? *completion.immediate : static_cast<std::uint32_t>(completion.id);
  Listener& listener = *connection.find(call)->listener;
  if (this == &connection.receiver_) {
    listener.on_received(completion.began);
  } else if (completion.received) {
    listener.on_clear_to_send();
  } else {
    listener.on_acknowledged();
  }
}

NetworkConnection::NetworkConnection(const Gpus& gpus, int sending_hca, int receiving_hca)
    : sender_(*this, gpus.fabric(), sending_hca), receiver_(*this, gpus.fabric(), receiving_hca) {
  QueuePairOptions options;
  options.service_level = static_cast<std::uint8_t>(gpus.config().service_level);
  const QueuePairs pairs =
      connect_nodes(sender_.host.hca, sender_, receiver_.host.hca, receiver_, options);
  sender_.host.hca.post_receive(sender_.queue_pair = pairs.first, kEndlessReceives);
  receiver_.host.hca.post_receive(receiver_.queue_pair = pairs.second, kEndlessReceives);
}

bool NetworkConnection::ends_at(Lid lid, std::uint32_t queue_pair) const {
  return (sender_.lid == lid && sender_.queue_pair == queue_pair) ||
         (receiver_.lid == lid && receiver_.queue_pair == queue_pair);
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
  receiver_.host.hca.post(receiver_.queue_pair, request);
}

void NetworkConnection::write(std::uint32_t call, MemoryAddress from, MemoryAddress to,
                              Bytes bytes) {
  sender_.host.hca.post(sender_.queue_pair, write_for(call, from, to, bytes));
}

}  // namespace inflight
