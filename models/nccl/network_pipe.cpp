#include "models/nccl/network_pipe.h"

#include <algorithm>

#include "models/base/errors.h"
#include "models/fabric/fabric.h"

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
      hca(fabric.hca(index)),
      memory(fabric.memory(index)),
      cts_buffer(hca, memory, kClearToSendBytes),
      lid(fabric.lid(index)) {}

void NetworkConnection::End::on_completion(const Completion& completion) {
  hca.require_success(completion);
  NetworkPipe& pipe = connection.pipe_of(
      completion.received ? *completion.immediate : static_cast<std::uint32_t>(completion.id));
  if (this == &connection.receiver_) {
    pipe.on_received(completion.began);
  } else if (completion.received) {
    pipe.on_clear_to_send();
  } else {
    pipe.on_acknowledged();
  }
}

NetworkConnection::NetworkConnection(const Gpus& gpus, int sending_hca, int receiving_hca)
    : sender_(*this, gpus.fabric(), sending_hca), receiver_(*this, gpus.fabric(), receiving_hca) {
  QueuePairOptions options;
  options.service_level = static_cast<std::uint8_t>(gpus.config().service_level);
  const QueuePairs pairs = connect_nodes(sender_.hca, sender_, receiver_.hca, receiver_, options);
  sender_.hca.post_receive(sender_.queue_pair = pairs.first, kEndlessReceives);
  receiver_.hca.post_receive(receiver_.queue_pair = pairs.second, kEndlessReceives);
}

NetworkPipe& NetworkConnection::pipe_of(std::uint32_t call) const {
  for (NetworkPipe* pipe : pipes_) {
    if (pipe->config_.call == call) return *pipe;
  }
  throw InternalError("a completion came for a call that has ended");
}

NetworkPipe::NetworkPipe(PipeHost& host, const Config& config, NetworkConnection& connection)
    : Pipe(host, config.depth, config.proxy_latency), config_(config), connection_(connection) {
  connection.pipes_.push_back(this);
}

NetworkPipe::~NetworkPipe() {
  connection_.pipes_.erase(std::find(connection_.pipes_.begin(), connection_.pipes_.end(), this));
}

/// LL sends from host memory, where the proxy can see its flags.
void NetworkPipe::allocate(const Load& load, NetworkConnection::End& end,
                           std::optional<RegisteredBuffer>& buffer) {
  stride_ = with_flags(config_.protocol, load.largest);
  buffer.emplace(end.hca, end.memory, stride_ * std::min<std::int64_t>(depth_, load.slices),
                 config_.protocol != Protocol::LL || &end == &connection_.receiver_);
}

void NetworkPipe::open_sender(const Load& load, std::function<void()> wake) {
  Pipe::open_sender(load, std::move(wake));
  allocate(load, connection_.sender_, source_);
}

void NetworkPipe::open_receiver(const Load& load, std::function<void()> wake) {
  Pipe::open_receiver(load, std::move(wake));
  allocate(load, connection_.receiver_, target_);
  cts_due_ = load.slices;
  for (int slot = 0; slot < depth_ && cts_due_ > 0; ++slot) {
    --cts_due_;
    clear_to_send();
  }
}

void NetworkPipe::clear_to_send() {
  NetworkConnection::End& receiver = connection_.receiver_;
  WorkRequest request = write_for(config_.call, receiver.cts_buffer.at(),
                                  connection_.sender_.cts_buffer.at(), kClearToSendBytes);
  request.signalled = false;
  receiver.hca.post(receiver.queue_pair, request);
}

void NetworkPipe::send(Slice slice, const Step&) {
  if (slice.data)
    std::copy(slice.data->begin(), slice.data->end(), source_->data(offset_of(sent_), slice.bytes));
  // The receiver must find the data in its own memory.
  slice.data = nullptr;
  ++sent_;
  const Time scanning =
      config_.protocol == Protocol::LL
          ? host_.time_to_scan(config_.sender, with_flags(Protocol::LL, slice.bytes))
          : 0;
  slices_.push(std::move(slice));
  host_.count_unacknowledged(config_.sender, +1);
  host_.after_on(*this, nullptr, config_.gateway_latency + flag_latency_ + scanning, [this] {
    ++ready_;
    post_ready_slices();
  });
}

void NetworkPipe::post_ready_slices() {
  for (; posted_ < std::min(ready_, cleared_); ++posted_) {
    const Bytes bytes =
        with_flags(config_.protocol, slices_[static_cast<std::uint32_t>(posted_ - taken_)].bytes);
    NetworkConnection::End& sender = connection_.sender_;
    sender.hca.post(sender.queue_pair, write_for(config_.call, source_->at(offset_of(posted_)),
                                                 target_->at(offset_of(posted_)), bytes));
  }
}

void NetworkPipe::on_clear_to_send() {
  ++cleared_;
  post_ready_slices();
}

void NetworkPipe::on_acknowledged() {
  host_.after_on(*this, sender_, flag_latency_, [this] {
    note_freed();
    host_.count_unacknowledged(config_.sender, -1);
  });
}

void NetworkPipe::on_received(Time began) {
  first_bytes_.push(began + config_.write_latency);
  host_.after_on(*this, receiver_, config_.flush_latency + flag_latency_,
                 [this] { note_arrived(); });
}

/// LL and LL128 have a flag in every line, so the receiver follows the data as it comes.
Time NetworkPipe::readable_since() const {
  return config_.protocol == Protocol::Simple ? host_.now() : first_bytes_.front();
}

Slice NetworkPipe::take() {
  first_bytes_.pop();
  Slice slice = slices_.pop();
  if (connection_.receiver_.memory.holds_bytes()) {
    const std::byte* const data = target_->data(offset_of(taken_), slice.bytes);
    slice.data = std::make_shared<std::vector<std::byte>>(data, data + slice.bytes);
  }
  ++taken_;
  if (cts_due_ > 0) {
    --cts_due_;
    host_.after_on(*this, nullptr, flag_latency_, [this] { clear_to_send(); });
  }
  return slice;
}

}  // namespace inflight
