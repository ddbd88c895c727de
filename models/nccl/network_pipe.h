#pragma once

#include <optional>

#include "models/nccl/network_connection.h"
#include "models/nccl/pipe.h"
#include "models/stats/busy_time.h"

namespace inflight {

/// A pipe between nodes, driven by a proxy thread at each end. The receiver speaks first: for each
/// free slot it writes a clear-to-send, and the sender answers with one RDMA write with immediate.
class NetworkPipe final : public Pipe, private NetworkConnection::Listener {
 public:
  struct Config {
    int gateway;  ///< The member whose proxy and HCA send.
    int receiver;
    bool is_shared;  ///< Whether other pipes may use its connection at the same time.
    Protocol protocol;
    int depth;
    const GpuConfig& gpu;
    Time flush_latency;
    Time write_latency;  ///< From the receiving HCA to its GPU.
  };

  NetworkPipe(PipeHost& host, const Config& config, NetworkConnection& connection);

  void open_sender(const Load& load, PipeUser& user) override;
  void open_receiver(const Load& load, PipeUser& user) override;
  std::int64_t spare_slices() const override { return cts_due_ - 1; }
  void leave_out(std::int64_t slices) override;
  /// The proxy sends only whole slices.
  void stream() override {}
  void pass_empty() override;

 private:
  void carry(Slice slice, const Step& step, Time fence) override;
  Slice deliver() override;
  void allocate(const Load& load, const NetworkConnection::Host& end,
                std::optional<RegisteredBuffer>& buffer);
  Bytes offset_of(std::int64_t slice) const { return slice % depth_ * stride_; }
  /// The proxy polls its connections in a loop, and takes one slice of each in a pass. Returns how
  /// long from now it will have taken a slice whose flag it can see after `delay`.
  Time next_pass(Time delay);
  /// The proxy takes up a call's sends and receives one by one, unlike a collective's channels.
  Time take_up(int member);
  /// A proxy has handled a slice, or is about to.
  void count_pass();
  void post_ready_slices();
  void on_clear_to_send() override;
  void on_acknowledged() override;
  void on_received(Time began) override;

  Config config_;
  NetworkConnection& connection_;
  std::optional<RegisteredBuffer> source_;
  std::optional<RegisteredBuffer> target_;
  Bytes stride_ = 0;
  std::int64_t cts_due_ = 0;  ///< Clear-to-send messages that the receiver has yet to send.
  std::int64_t cleared_ = 0;
  std::int64_t ready_ = 0;  ///< Slices that the sender's proxy knows to be ready.
  std::int64_t posted_ = 0;
  std::int64_t taken_ = 0;
  Time last_pass_ = 0;
  BusyTime passing_;
};

}  // namespace inflight
