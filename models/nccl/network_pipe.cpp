#include "models/nccl/network_pipe.h"

#include <algorithm>

namespace inflight {

NetworkPipe::NetworkPipe(PipeHost& host, const Config& config, NetworkConnection& connection)
    : Pipe(host, config.depth, config.proxy_latency), config_(config), connection_(connection) {
  connection.attach(config.call, *this);
}

NetworkPipe::~NetworkPipe() { connection_.detach(config_.call); }

/// LL sends from host memory, where the proxy can see its flags.
void NetworkPipe::allocate(const Load& load, const NetworkConnection::Host& end,
                           std::optional<RegisteredBuffer>& buffer) {
  stride_ = with_flags(config_.protocol, load.largest);
  buffer.emplace(end.hca, end.memory, stride_ * std::min<std::int64_t>(depth_, load.slices),
                 config_.protocol != Protocol::LL || &end == &connection_.receiver());
}

void NetworkPipe::open_sender(const Load& load, std::function<void()> wake) {
  Pipe::open_sender(load, std::move(wake));
  allocate(load, connection_.sender(), source_);
}

void NetworkPipe::open_receiver(const Load& load, std::function<void()> wake) {
  Pipe::open_receiver(load, std::move(wake));
  allocate(load, connection_.receiver(), target_);
  cts_due_ = load.slices;
  for (int slot = 0; slot < depth_ && cts_due_ > 0; ++slot) {
    --cts_due_;
    connection_.clear_to_send(config_.call);
  }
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
    connection_.write(config_.call, source_->at(offset_of(posted_)),
                      target_->at(offset_of(posted_)), bytes);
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
  if (connection_.receiver().memory.holds_bytes()) {
    const std::byte* const data = target_->data(offset_of(taken_), slice.bytes);
    slice.data = std::make_shared<std::vector<std::byte>>(data, data + slice.bytes);
  }
  ++taken_;
  if (cts_due_ > 0) {
    --cts_due_;
    host_.after_on(*this, nullptr, flag_latency_,
                   [this] { connection_.clear_to_send(config_.call); });
  }
  return slice;
}

}  // namespace inflight
