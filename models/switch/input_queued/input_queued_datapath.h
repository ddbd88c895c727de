#pragma once

#include "models/switch/input_queued/crossbar.h"
#include "models/switch/input_queued/lane_twins.h"
#include "models/switch/input_queued/switch_twins.h"
#include "models/switch/pipeline.h"

namespace inflight {

/// An InfiniBand switch's datapath. A packet waits in its input's buffer, holding its credits,
/// until the crossbar takes it to an output that has room.
class InputQueuedDatapath final : public Datapath, private SwitchTwins::Owner {
 public:
  /// `random` chooses the packets that are marked.
  InputQueuedDatapath(const SwitchParts& parts, Pipeline& pipeline, const RandomStream& random);

  Time input_latency(int input) const override {
    return rarely(twins_ != nullptr) ? std::max<Time>(latency_ - twins_->lag(input), 0) : latency_;
  }
  void enqueue(Packet& packet, int input, Time now) override;
  Time end_cycle(Time now) override;
  Bytes backlog(int output) override { return crossbar_.backlog(output); }
  void report(Statistics& node) const override;
  void prefetch(int input, int output) const override {
    prefetch_lines(static_cast<const void*>(&ports_[input]));
    prefetch_lines(static_cast<const void*>(&ports_[output]));
    crossbar_.prefetch(input, output);
  }

 private:
  void on_room(int port, VirtualLane lane, Bytes wire_bytes) override;
  void on_transfer(const Crossbar::Transfer& transfer, bool is_later) override;
  void on_match() override { pipeline_.wake_at(scheduler_.now()); }

  void mark_if_congested(Packet& packet);
  /// Returns whether it has made room that another packet may wait for.
  bool cross(const Crossbar::Transfer& transfer, Time now);
  void meter_waiting(Time now);

  std::vector<LinkPort*> ports_;
  Time latency_;
  Time to_crossbar_;  ///< From a byte's arrival until it can have left the input buffer.
  std::unique_ptr<SwitchTwins> twins_;  ///< Null where the models work alone.
  bool keeps_statistics_;
  SwitchConfig::Marking fecn_;
  Clock clock_;
  Crossbar crossbar_;
  Scheduler& scheduler_;
  Pipeline& pipeline_;
  std::vector<bool> faces_hca_;
  std::vector<Crossbar::WaitingLanes> waiting_;
  RandomStream random_;
  std::vector<Time> starved_;  ///< By output: see metric::kStarved.
  std::int64_t marked_ = 0;
  std::unique_ptr<LaneTwins> lane_twins_;  ///< Null where the models work alone.
};

}  // namespace inflight
