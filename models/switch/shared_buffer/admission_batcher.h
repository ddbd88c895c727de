#pragma once

#include "models/switch/pipeline.h"
#include "models/switch/shared_buffer/shared_buffer_datapath.h"

namespace inflight {

/// Saves an Ethernet switch most of its pipeline's events, and changes no result. A switch works
/// the same without it.
///
/// An admitted packet still has the later stages to wait out, and until then only a pause or a drop
/// would show that it had come. So while the buffer can prove that neither will happen, this runs
/// the pipeline's cycles in batches, a little late, each as of its own time.
class AdmissionBatcher final : public LinkPort::Receiver {
 public:
  AdmissionBatcher(const SwitchParts& parts, Pipeline& pipeline, SharedBufferDatapath& datapath);

 private:
  void on_packet(int port, Packet& packet) override;
  void run_batch();
  void run_cycles_until(Time end);
  void plan_batch();
  /// How late the next cycle may run.
  Time deadline() const {
    return std::max(next_cycle_, std::min(next_cycle_ + max_lateness_, no_pause_until_));
  }
  void prefetch(int depth) const { pipeline_.prefetch_until(deadline(), depth); }

  alignas(64) MemberEvent<AdmissionBatcher, &AdmissionBatcher::run_batch,
                          &AdmissionBatcher::prefetch> batch_{*this};
  Pipeline& pipeline_;
  CellBuffer& buffer_;
  Scheduler& scheduler_;
  Time next_cycle_ = kNever;  ///< It may be in the past.
  Time on_time_until_ = 0;    ///< For a packet that might be dropped or copied.
  Time max_lateness_;
  Time no_pause_until_ = 0;
  Time next_forecast_ = 0;
  Clock clock_;
  unsigned lossless_;
  Time to_admission_;
  std::uint64_t max_by_one_ = 0;  ///< The cells that one input can bring while a forecast lasts.
  std::uint64_t max_by_all_ = 0;
};

}  // namespace inflight
