#pragma once

#include <functional>
#include <utility>

#include "models/base/ring_queue.h"
#include "models/gpu/gpus.h"
#include "models/nccl/algorithm.h"
#include "models/nccl/slice.h"
#include "models/nccl/step_cost.h"
#include "models/transport/work_request.h"

namespace inflight {

/// The worker at one end of a pipe.
class PipeUser {
 public:
  /// The pipe knows when a slice will come.
  virtual void on_slice() = 0;
  /// The pipe knows when one of the slots that this worker filled will be free again.
  virtual void on_room() = 0;

 protected:
  ~PipeUser() = default;
};

/// What a pipe needs of the call that it belongs to.
class PipeHost {
 public:
  virtual Time now() const = 0;
  /// Actions at one time happen in the order asked for.
  virtual void after(Time delay, std::function<void()> action) = 0;
  /// Keeps a member in the call while the sum of its steps is above zero.
  virtual void count_unacknowledged(int member, int step) = 0;
  /// How long from now until the member's proxy has done that much more work.
  virtual Time time_in_proxy(int member, Time work) = 0;
  /// What the call has asked of the member's GPU so far.
  virtual GpuUse& use_of(int member) = 0;

 protected:
  ~PipeHost() = default;
};

/// One of NCCL's connections, for the length of a call: a FIFO of a few slots between two workers.
/// This base class is a connection over NVLink. A pipe tells its workers as soon as it knows when a
/// flag will reach them, which saves an event for each flag.
class Pipe {
 public:
  /// What a worker will pass through it, known before it starts.
  struct Load {
    std::int64_t slices = 0;
    Bytes largest = 0;
    int window = 0;  ///< See Worker::window.
  };

  /// When the receiver can read a slice's first and last lines. Each is kNever until it is known.
  struct Arrival {
    Time first = kNever;
    Time last = kNever;
  };

  Pipe(PipeHost& host, int depth, Time flag_latency)
      : host_(host), depth_(depth), flag_latency_(flag_latency) {}
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  virtual ~Pipe() = default;

  /// That end's worker has come to the pipe.
  virtual void open_sender(const Load& /*load*/, PipeUser& user) { sender_ = &user; }
  virtual void open_receiver(const Load& /*load*/, PipeUser& user) { receiver_ = &user; }

  /// How many of the receiver's slices could still be left out, and leaves out that many.
  virtual std::int64_t spare_slices() const { return kNever; }
  virtual void leave_out(std::int64_t /*slices*/) {}

  /// When the sender finds room for its next slice, or kNever if that is not yet known.
  Time room_at() const {
    if (sent_ < depth_) return 0;
    return frees_.empty() ? kNever : frees_.front();
  }
  Arrival next_arrival() const { return arrivals_.empty() ? Arrival{} : arrivals_.front(); }
  /// The share of its slots that the sender has filled and not got back.
  double fill() const { return static_cast<double>(sent_ - freed_) / depth_; }

  /// The sender has stored the first lines of a slice that has a flag in each.
  virtual void stream() {
    is_streaming_ = true;
    note_arrived({host_.now() + flag_latency_, kNever});
  }
  /// The sender passes a slice of no lines, which takes no slot and which nobody waits for.
  virtual void pass_empty() {}
  /// The sender has stored the whole slice, and raises its flag after `fence`.
  void send(Slice slice, const Step& step, Time fence) {
    if (sent_++ >= depth_) frees_.pop();
    carry(std::move(slice), step, fence);
  }
  Slice take() {
    arrivals_.pop();
    return deliver();
  }

 protected:
  virtual void carry(Slice slice, const Step& /*step*/, Time fence) {
    slices_.push(std::move(slice));
    const Time at = host_.now() + flag_latency_;
    if (!std::exchange(is_streaming_, false)) return note_arrived({at + fence, at + fence});
    arrivals_.back().last = at;
    if (receiver_ != nullptr) receiver_->on_slice();
  }

  virtual Slice deliver() {
    note_freed(host_.now() + flag_latency_);
    return slices_.pop();
  }

  void note_arrived(Arrival arrival) {
    arrivals_.push(arrival);
    if (receiver_ != nullptr) receiver_->on_slice();
  }

  void note_freed(Time at) {
    ++freed_;
    frees_.push(at);
    sender_->on_room();
  }

  PipeHost& host_;
  const int depth_;
  const Time flag_latency_;
  std::int64_t sent_ = 0;  ///< Includes the slice that carry() is given.
  std::int64_t freed_ = 0;
  RingQueue<Slice> slices_;

 private:
  bool is_streaming_ = false;
  RingQueue<Arrival> arrivals_;
  RingQueue<Time> frees_;  ///< When each slot comes free, until the sender fills it again.
  PipeUser* sender_ = nullptr;
  PipeUser* receiver_ = nullptr;
};

constexpr ReceiveRequest kEndlessReceives{0, {}, 0, ReceiveRequest::kEndless};

}  // namespace inflight
