#include "testbenches/run/rdma_messages.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/link/runtime.h"

namespace inflight {

/// One HCA's end of its connections, because a completion does not say which HCA it is from.
class RdmaMessages::End final : public CompletionHandler {
 public:
  End(RdmaMessages& owner, Verbs& hca) : owner_(owner), hca_(hca) {}

  void on_completion(const Completion& completion) override {
    hca_.require_success(completion);
    owner_.on_completion(completion);
  }

 private:
  RdmaMessages& owner_;
  Verbs& hca_;
};

RdmaMessages::RdmaMessages(Gpus& gpus, Scheduler& scheduler, Listener listener)
    : gpus_(gpus), fabric_(gpus.fabric()), scheduler_(scheduler), listener_(std::move(listener)) {}

RdmaMessages::~RdmaMessages() { scheduler_.cancel(copy_end_); }

/// Messages that overlap get queue pairs of their own, as flows do, up to a few.
RdmaMessages::Connection& RdmaMessages::connection_between(int from, int to) {
  constexpr std::size_t kMaxConnections = 8;
  std::deque<Connection>& pool = connections_[{from, to}];
  const auto idlest = std::min_element(pool.begin(), pool.end(), by_key(&Connection::outstanding));
  if (!pool.empty() && (idlest->outstanding == 0 || pool.size() == kMaxConnections)) return *idlest;
  const auto end_at = [&](int hca) -> End& {
    std::unique_ptr<End>& end = ends_[hca];
    if (!end) end = std::make_unique<End>(*this, fabric_.hca(hca));
    return *end;
  };
  QueuePairOptions options;
  options.service_level = static_cast<std::uint8_t>(gpus_.config().service_level);
  const QueuePairs pairs =
      connect_nodes(fabric_.hca(from), end_at(from), fabric_.hca(to), end_at(to), options);
  fabric_.hca(to).post_receive(pairs.second, {0, {}, 0, ReceiveRequest::kEndless});
  return pool.emplace_back(Connection{pairs.first});
}

void RdmaMessages::Copy::on_served() {
  if (--ports_left > 0) return;
  owner.copies_.push(owner.scheduler_.now() + owner.gpus_.config().nvlink_latency, message);
  owner.scheduler_.schedule(owner.copy_end_, owner.copies_.next_time());
  owner.copying_.erase(int{message});
}

void RdmaMessages::send(int message, int from_gpu, int to_gpu, Bytes bytes) {
  if (gpus_.domain_of(from_gpu) == gpus_.domain_of(to_gpu)) {
    Copy& copy = copying_.try_emplace(message, *this, message).first->second;
    const Time time = gpus_.time_on_link(bytes, Gpus::Switching::Plain);
    gpus_.count(from_gpu, {bytes, time, 0});
    gpus_.count(to_gpu, {0, 0, time});
    gpus_.nvlink(from_gpu, true).add(time, copy);
    return gpus_.nvlink(to_gpu, false).add(time, copy);
  }
  const int from = gpus_.hca_of(from_gpu);
  const int to = gpus_.hca_of(to_gpu);
  const bool carries_payload = fabric_.runtime().payload;
  if (carries_payload && bytes >= kMiB)
    require_payload_memory(3.0 * static_cast<double>(bytes), fmt::format("message {}", message));
  Transfer& transfer = transfers_[message];
  transfer.bytes = bytes;
  transfer.connection = &connection_between(from, to);
  ++transfer.connection->outstanding;
  transfer.source.emplace(fabric_.hca(from), fabric_.memory(from), std::max<Bytes>(bytes, 1));
  transfer.target.emplace(fabric_.hca(to), fabric_.memory(to), std::max<Bytes>(bytes, 1));
  if (carries_payload) fill(message, transfer.source->data(0, bytes), bytes);

  std::vector<WorkRequest> writes;
  for (Bytes offset = 0; offset < bytes || writes.empty(); offset += kMaxMessage) {
    WorkRequest& write = writes.emplace_back();
    write.id = message;
    write.local = transfer.source->at(offset);
    write.remote = transfer.target->at(offset);
    write.bytes = std::min(bytes - offset, kMaxMessage);
    write.signalled = offset + kMaxMessage >= bytes;
  }
  writes.back().immediate = message;
  fabric_.hca(from).post_list(transfer.connection->queue_pair, writes.data(), writes.size(),
                              Poster::Cpu);
}

void RdmaMessages::on_completion(const Completion& completion) {
  const auto message =
      static_cast<int>(completion.received ? *completion.immediate : completion.id);
  Transfer& transfer = transfers_.at(message);
  if (completion.received && fabric_.runtime().payload) {
    std::vector<std::byte> expected(transfer.bytes);
    fill(message, expected.data(), transfer.bytes);
    payload_.compare(expected.data(), transfer.target->data(0, transfer.bytes), transfer.bytes, 1,
                     fmt::format("message {}", message), 0);
  }
  if (!completion.received) --transfer.connection->outstanding;
  if (++transfer.completions == 2) transfers_.erase(message);
  listener_(message, completion.received);
}

void RdmaMessages::fill(int message, std::byte* data, Bytes bytes) const {
  RandomStream random(fabric_.runtime().seed, fmt::format("message {}", message), Chance::None);
  fill_with_noise(random, data, bytes);
}

void RdmaMessages::end_copies() {
  while (copies_.next_time() <= scheduler_.now()) {
    const int message = copies_.pop();
    listener_(message, true);
    listener_(message, false);
  }
  scheduler_.schedule(copy_end_, copies_.next_time());
}

}  // namespace inflight
