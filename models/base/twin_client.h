#pragma once

#include "models/base/ring_queue.h"
#include "models/base/twin.h"

namespace inflight {

/// Pairs a twin's results with what its caller wants done with them. Requests must be made in the
/// order of their times.
template <class Block>
class TwinClient final : private Twin<Block>::Sink {
 public:
  /// `late` is how much later than the model's the result is valid. It may be negative.
  using Then = std::function<void(Time late, const typename Block::Result&)>;

  /// Null if the instance at `path` is left to the model.
  static std::unique_ptr<TwinClient> make(const TwinFactory& twins, const std::string& path,
                                          const typename Block::Config& config) {
    if (twins.empty()) return nullptr;
    auto client = std::make_unique<TwinClient>(config);
    client->twin_ = twins.make<Block>(path, config, *client);
    return client->twin_ ? std::move(client) : nullptr;
  }

  explicit TwinClient(const typename Block::Config& config)
      : clock_(config.clock), latency_(Block::latency(config)) {}

  const Clock& clock() const { return clock_; }
  Twin<Block>& twin() { return *twin_; }
  bool drives() const { return twin_->drives(); }
  /// The model counts a block's cycles among the fixed stages around it. A caller that waits for
  /// the twin takes this much off those, so that they are not counted twice.
  Time lag() const { return drives() ? clock_.cycles(latency_) : 0; }

  /// `then` is called at once unless the twin drives. It may be empty.
  void ask(Time at, const typename Block::Request& request, const PacketLabel& about, Then then) {
    waiting_.push({result_time(clock_, latency_, at), std::move(then)});
    twin_->offer(at, request, about);
  }

 private:
  struct Waiting {
    Time due;
    Then then;
  };

  void on_result(Time at, const typename Block::Result& result) override {
    const Waiting oldest = waiting_.pop();
    if (oldest.then) oldest.then(at - oldest.due, result);
  }

  Clock clock_;
  int latency_;
  std::unique_ptr<Twin<Block>> twin_;
  RingQueue<Waiting> waiting_;
};

}  // namespace inflight
