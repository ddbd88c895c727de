#pragma once

#include <string>
#include <vector>

#include "models/fabric/fabric.h"
#include "models/stats/busy_time.h"
#include "testbenches/run/benchmarks.h"
#include "testbenches/run/payload.h"

// The senders and receivers of synthetic traffic.

namespace inflight {

/// The state that all sources and sinks share.
struct TrafficRun {
  Fabric& fabric;
  Scheduler& scheduler;
  const TrafficOptions& options;
  TrafficResult result = {};
  std::int64_t messages_sent = 0;
  std::int64_t messages = 0;  ///< All that will be sent, where options.size tells.
};

/// Of a flow's messages.
Bytes write_size(const TrafficRun& run);
/// What a flow keeps outstanding, in whole messages. Throws InputError for a window that is too
/// small or large.
Bytes flow_window(const TrafficRun& run, const FlowSpec& flow);

/// Posts numbered messages when they fall due, as far as its send queue has room.
class TrafficSource : public CompletionHandler {
 public:
  TrafficSource(const TrafficSource&) = delete;
  TrafficSource& operator=(const TrafficSource&) = delete;
  virtual ~TrafficSource() { run_.scheduler.cancel(due_); }

  /// Empty once it has done all that it should.
  virtual std::string unfinished() const;
  bool awaits_timer() const { return due_.pending(); }
  /// How long its send queue has had no room for a message that was due.
  Time queue_full() const { return queue_full_.total(run_.scheduler.now()); }

 protected:
  struct Shape {
    int hca;
    Bytes message;
    std::int64_t depth;
    bool poisson;  ///< Otherwise evenly spaced.
  };

  TrafficSource(TrafficRun& run, const Shape& shape, std::string name);

  /// Call it once, with the queue pair connected.
  void start(std::uint32_t queue_pair);
  /// Fills in the verb, the destination, and whether it is signalled.
  virtual void address(WorkRequest& request) = 0;
  /// Every message up to number `id` has left the send queue.
  void on_sent(std::uint64_t id);
  /// Whether its pace, and not a full send queue, kept it from posting more before the end.
  bool has_posted_all_due() const { return static_cast<Time>(next_due_) >= run_.options.duration; }

  TrafficRun& run_;
  const Shape shape_;
  const std::string name_;
  Verbs& hca_;
  RandomStream random_;
  std::int64_t posted_ = 0;
  std::int64_t sent_ = 0;
  /// When a message before the first would have been due, so that a paced source has whole gaps.
  Time origin_ = 0;

 private:
  bool has_more() const;
  void post_due();
  double random_share();

  RegisteredBuffer source_;
  std::uint32_t queue_pair_ = 0;
  double gap_ = 0;  ///< The mean, in picoseconds.
  double next_due_ = 0;
  BusyTime queue_full_;
  bool is_full_ = false;
  std::vector<WorkRequest> list_;
  MemberEvent<TrafficSource, &TrafficSource::post_due> due_{*this};
};

class FlowSource final : public TrafficSource {
 public:
  FlowSource(TrafficRun& run, const FlowSpec& flow, int index);

  std::string unfinished() const override;
  const FlowSpec& flow() const { return result_.flow; }
  FlowResult result() const;

 private:
  void address(WorkRequest& request) override;
  void on_completion(const Completion& completion) override;
  void on_received(const Completion& completion);

  FlowResult result_;
  Verbs& receiver_;
  RegisteredBuffer target_;
  std::int64_t received_ = 0;
  double bytes_measured_ = 0;
  Time time_measured_ = 0;
};

class DatagramSink final : public CompletionHandler {
 public:
  DatagramSink(TrafficRun& run, int hca);

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  void on_completion(const Completion& completion) override;
  void post_receive(std::uint64_t slot);

  TrafficRun& run_;
  int index_;
  Verbs& hca_;
  Bytes message_;
  std::int64_t slots_;
  RegisteredBuffer target_;
  Endpoint endpoint_;
  std::vector<bool> seen_;  ///< Of a multicast, by number.
};

class DatagramSource final : public TrafficSource {
 public:
  /// Each datagram goes to one of `destinations` at random, but never to its own HCA. They must
  /// outlive it.
  DatagramSource(TrafficRun& run, int hca, const std::vector<Endpoint>& destinations);

 private:
  void address(WorkRequest& request) override;
  void on_completion(const Completion& completion) override;

  const std::vector<Endpoint>& destinations_;
};

}  // namespace inflight
