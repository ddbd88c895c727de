#pragma once

#include <functional>

#include "models/base/ring_queue.h"
#include "models/nccl/algorithm.h"
#include "models/nccl/slice.h"
#include "models/transport/work_request.h"

namespace inflight {

class Pipe;

/// The worker at one end of a pipe, which only the host can look into.
struct PipeUser {};

/// What a pipe needs of the call that it belongs to.
class PipeHost {
 public:
  virtual Time now() const = 0;
  /// Actions at one time happen in the order asked for.
  virtual void after(Time delay, std::function<void()> action) = 0;
  /// The same, for an action on `pipe` that may wake `user`, so that both can be prefetched.
  virtual void after_on(const Pipe& /*pipe*/, const PipeUser* /*user*/, Time delay,
                        std::function<void()> action) {
    after(delay, std::move(action));
  }
  /// A member is not done until all that it sent over the fabric is acknowledged.
  virtual void count_unacknowledged(int member, int step) = 0;
  /// How long from now until the member's proxy has checked the flags in that many bytes.
  virtual Time time_to_scan(int member, Bytes bytes) = 0;

 protected:
  ~PipeHost() = default;
};

/// One of NCCL's connections, for the length of a call: a FIFO of a few slices between two workers.
/// This base class is a connection within a node, whose flags cross NVLink.
class alignas(64) Pipe {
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

  void note_user(bool sends, const PipeUser& user) { (sends ? sender_ : receiver_) = &user; }
  /// Fetch what send() or take() will touch beyond the pipe itself: see Event::prefetch.
  void prefetch_send() const { prefetch_lines(slices_.next_in(), 2 * kCacheLine); }
  void prefetch_take() const { prefetch_lines(slices_.next_out(), 2 * kCacheLine); }

  bool has_room() const { return sent_ - freed_ < depth_; }
  bool has_slice() const { return taken_ < arrived_; }

  /// Since when the receiver could have been working on the next slice, which has arrived.
  virtual Time readable_since() const { return host_.now(); }

  virtual void send(Slice slice, const Step& /*step*/) {
    ++sent_;
    slices_.push(std::move(slice));
    host_.after_on(*this, receiver_, flag_latency_, [this] { note_arrived(); });
  }

  virtual Slice take() {
    ++taken_;
    host_.after_on(*this, sender_, flag_latency_, [this] { note_freed(); });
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
  std::int64_t sent_ = 0;
  std::int64_t arrived_ = 0;
  std::int64_t taken_ = 0;
  std::int64_t freed_ = 0;
  RingQueue<Slice> slices_;
  const PipeUser* sender_ = nullptr;
  const PipeUser* receiver_ = nullptr;

 private:
  std::function<void()> wake_sender_;
  std::function<void()> wake_receiver_;
};

/// The size of a slice, including its protocol's flags.
constexpr Bytes with_flags(Protocol protocol, Bytes bytes) {
  if (protocol == Protocol::LL) return divide_up(bytes, 8) * 16;
  return protocol == Protocol::LL128 ? divide_up(bytes, 120) * 128 : bytes;
}

constexpr ReceiveRequest kEndlessReceives{0, {}, 0, ReceiveRequest::kEndless};

}  // namespace inflight
