#include "models/nccl/network_pipe.h"

#include <algorithm>

namespace inflight {

NetworkPipe::NetworkPipe(PipeHost& host, const Config& config, NetworkConnection& connection)
    : Pipe(host, config.depth, config.gpu.proxy_latency),
      config_(config),
      connection_(connection) {}

/// LL sends from host memory, where the proxy can see its flags.
void NetworkPipe::allocate(const Load& load, const NetworkConnection::Host& end,
                           std::optional<RegisteredBuffer>& buffer) {
  stride_ = with_flags(config_.protocol, load.largest);
  const auto slots = static_cast<int>(std::clamp<std::int64_t>(load.slices, 1, depth_));
  buffer.emplace(end.hca, end.memory, stride_ * slots,
                 config_.protocol != Protocol::LL || &end == &connection_.receiver(), std::nullopt,
                 slots);
}

void NetworkPipe::open_sender(const Load& load, PipeUser& user) {
  Pipe::open_sender(load, user);
  allocate(load, connection_.sender(), source_);
  if (config_.is_shared) last_pass_ = host_.now() + take_up(config_.gateway);
}

void NetworkPipe::open_receiver(const Load& load, PipeUser& user) {
  Pipe::open_receiver(load, user);
  allocate(load, connection_.receiver(), target_);
  connection_.expect(*this, load.slices);
  const std::int64_t slots =
      std::min<std::int64_t>({load.slices, depth_, load.window > 0 ? load.window : depth_});
  cts_due_ = load.slices - slots;
  const auto offer = [this, slots] {
    for (std::int64_t slot = 0; slot < slots; ++slot) connection_.clear_to_send(*this);
  };
  if (!config_.is_shared) return offer();
  take_up(config_.receiver);
  // The other receives of its batch must join the first clear-to-send.
  host_.after(0, [this, offer] { host_.after(host_.time_in_proxy(config_.receiver, 0), offer); });
}

void NetworkPipe::leave_out(std::int64_t slices) {
  cts_due_ -= slices;
  connection_.expect_fewer(*this, slices);
}

Time NetworkPipe::take_up(int member) {
  return host_.time_in_proxy(member, config_.gpu.proxy_time);
}

void NetworkPipe::carry(Slice slice, const Step&, Time fence) {
  if (slice.data)
    std::copy(slice.data->begin(), slice.data->end(),
              source_->data(offset_of(sent_ - 1), slice.bytes));
  // The receiver must find the data in its own memory.
  slice.data = nullptr;
  const Time scanning =
      config_.protocol == Protocol::LL
          ? host_.time_in_proxy(config_.gateway, time_at(config_.gpu.proxy_scan_rate,
                                                         with_flags(Protocol::LL, slice.bytes)))
          : 0;
  slices_.push(std::move(slice));
  std::int64_t& laps = host_.use_of(config_.gateway).connection_laps;
  laps = std::max(laps, sent_ / depth_);
  host_.after(next_pass(fence + flag_latency_ + scanning), [this] {
    count_pass();
    ++ready_;
    post_ready_slices();
  });
}

void NetworkPipe::pass_empty() { next_pass(flag_latency_); }

Time NetworkPipe::next_pass(Time delay) {
  // The GPUs that share a connection are served in the same pass.
  Time& own = config_.is_shared ? last_pass_ : connection_.last_pass();
  own = std::max(own, host_.now() + delay) + config_.gpu.proxy_time;
  return own - host_.now();
}

void NetworkPipe::count_pass() {
  passing_.add(host_.now(), host_.now() + config_.gpu.proxy_time);
  Time& longest = host_.use_of(config_.gateway).passing_slices;
  longest = std::max(longest, passing_.total(host_.now()));
}

void NetworkPipe::post_ready_slices() {
  for (; posted_ < std::min(ready_, cleared_); ++posted_) {
    const Bytes bytes =
        with_flags(config_.protocol, slices_[static_cast<std::uint32_t>(posted_ - taken_)].bytes);
    connection_.write(*this, source_->at(offset_of(posted_)), target_->at(offset_of(posted_)),
                      bytes);
  }
}

void NetworkPipe::on_clear_to_send() {
  ++cleared_;
  post_ready_slices();
}

void NetworkPipe::on_acknowledged() {
  // Few slots are in use at a time, so this keeps a payload run in the cache.
  if (connection_.sender().memory.holds_bytes()) source_->take(offset_of(freed_));
  note_freed(host_.now() + flag_latency_);
}

void NetworkPipe::on_received(Time began) {
  // With LL and LL128 the GPU polls the lines as they land, and does not wait for its proxy.
  if (config_.protocol != Protocol::Simple)
    return note_arrived({began + config_.write_latency, host_.now()});
  const Time at = host_.now() + config_.gpu.proxy_time + config_.flush_latency + flag_latency_;
  count_pass();
  note_arrived({at, at});
}

Slice NetworkPipe::deliver() {
  Slice slice = slices_.pop();
  if (connection_.receiver().memory.holds_bytes()) {
    std::vector<std::byte> data = target_->take(offset_of(taken_));
    data.resize(slice.bytes);
    slice.data = std::make_shared<std::vector<std::byte>>(std::move(data));
  }
  ++taken_;
  if (cts_due_ > 0) {
    --cts_due_;
    host_.after(flag_latency_, [this] { connection_.clear_to_send(*this); });
  }
  return slice;
}

}  // namespace inflight
