#pragma once

#include "models/base/ring_queue.h"
#include "testbenches/cosim/rtl_twin.h"

namespace inflight {

/// An allocator's RTL in drive mode, which gets a set of requests in every cycle.
///
/// Each set depends on the matching before it, which is then still in the pipeline. So every
/// matching is foretold: by the model if the RTL must agree with that, and otherwise by a second
/// instance, which is run to its answer at once. If the RTL ever answers otherwise, its matchings
/// depend on when it is asked, and nothing more is foretold.
class DrivingAllocator final : public Twin<AllocatorBlock>,
                               public AllocatorBlock::Foresight,
                               private Twin<AllocatorBlock>::Sink {
 public:
  using Sink = Twin<AllocatorBlock>::Sink;

  DrivingAllocator(RtlSite& site, DutGroup& group, const AllocatorBlock::Config& config,
                   Sink& sink);

  void offer(Time at, const AllocatorBlock::Request& request, const PacketLabel& about) override {
    rtl_.offer(at, request, about);
  }
  bool drives() const override { return true; }

  std::optional<AllocatorBlock::Result> foretell(const AllocatorBlock::Request& request) override;
  bool pushes_back() override;

 private:
  void on_result(Time at, const AllocatorBlock::Result& result) override;
  /// Empty if the second instance stops or hangs, which the first will then do too, and report.
  std::optional<Words> rehearse(const Words& request);

  RtlSite& site_;
  DutGroup& group_;
  Sink& sink_;
  Words statics_;
  RtlTwin<AllocatorBlock> rtl_;
  std::unique_ptr<GoldenModel> model_;
  std::unique_ptr<RtlGroup> understudies_;  ///< Apart, so that they add no coverage.
  std::optional<RtlBlock> understudy_;
  std::int64_t understudy_cycle_ = 0;
  RingQueue<AllocatorBlock::Result> foretold_;
  bool foretells_ = true;
  std::int64_t refusals_seen_ = 0;
};

}  // namespace inflight
