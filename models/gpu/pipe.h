#pragma once

#include <functional>

#include "models/base/ring_queue.h"
#include "models/gpu/algorithm.h"
#include "models/gpu/slice.h"
#include "models/transport/work_request.h"

namespace inflight {

/// What a pipe needs of the call that it belongs to.
class PipeHost {
 public:
  virtual Time now() const = 0;
  /// Actions at one time happen in the order asked for.
  virtual void after(Time delay, std::function<void()> action) = 0;
  /// A member is not done until all that it sent over the fabric is acknowledged.
  virtual void count_unacknowledged(int member, int step) = 0;
  /// How long from now until the member's proxy has checked the flags in that many bytes.
  virtual Time time_to_scan(int member, Bytes bytes) = 0;

 protected:
  ~PipeHost() = default;
};

/// One of NCCL's connections, for the length of a call: a FIFO of a few slices between two workers.
/// By itself it is one in the node, whose flags cross NVLink.
class Pipe {
 public:
  /// What a worker will pass through it, known before it starts.
  struct Load {
    std::int64_t slices = 0;
    Bytes largest = 0;
  };

  Pipe(PipeHost& host, int depth, Time flag_latency)
      : host_(host), depth_(depth), flag_latency_(flag_latency) {}
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  virtual ~Pipe() = default;

  /// That end's member has entered the call. `wake` is called when it may be able to go on.
  virtual void open_sender(const Load& /*load*/, std::function<void()> wake) {
    wake_sender_ = std::move(wake);
  }
  virtual void open_receiver(const Load& /*load*/, std::function<void()> wake) {
    wake_receiver_ = std::move(wake);
  }

  bool has_room() const { return sent_ - freed_ < depth_; }
  bool has_slice() const { return taken_ < arrived_; }

  /// Since when the receiver could have been working on the next slice, which has arrived.
  virtual Time readable_since() const { return host_.now(); }

  virtual void send(Slice slice, const Step& /*step*/) {
    ++sent_;
    slices_.push(std::move(slice));
    host_.after(flag_latency_, [this] { note_arrived(); });
  }

  virtual Slice take() {
    ++taken_;
    host_.after(flag_latency_, [this] { note_freed(); });
    return slices_.pop();
  }

 protected:
  void note_arrived() {
    ++arrived_;
    if (wake_receiver_) wake_receiver_();
  }

  void note_freed() {
    ++freed_;
    wake_sender_();
  }

  PipeHost& host_;
  const int depth_;
  const Time flag_latency_;
  RingQueue<Slice> slices_;
  std::int64_t sent_ = 0;
  std::int64_t arrived_ = 0;
  std::int64_t taken_ = 0;
  std::int64_t freed_ = 0;

 private:
  std::function<void()> wake_sender_;
  std::function<void()> wake_receiver_;
};

/// What a slice takes with its protocol's flags.
constexpr Bytes with_flags(Protocol protocol, Bytes bytes) {
  if (protocol == Protocol::LL) return divide_up(bytes, 8) * 16;
  return protocol == Protocol::LL128 ? divide_up(bytes, 120) * 128 : bytes;
}

constexpr ReceiveRequest kEndlessReceives{0, {}, 0, ReceiveRequest::kEndless};

}  // namespace inflight
