#include "models/switch/shared_buffer/admission_batcher.h"

#include "models/link/runtime.h"

namespace inflight {
namespace {

/// How far ahead the buffer is asked to promise that it will pause no port.
constexpr Time kForecast = kMicrosecond;

}  // namespace

AdmissionBatcher::AdmissionBatcher(const SwitchParts& parts, Pipeline& pipeline,
                                   SharedBufferDatapath& datapath)
    : pipeline_(pipeline),
      buffer_(datapath.buffer()),
      scheduler_(parts.runtime.calendar),
      clock_(parts.config.clock),
      lossless_(parse_lane_set(parts.plan.ports[0].link.pfc.priorities)),
      to_admission_(datapath.input_latency(0)) {
  const SwitchConfig& config = parts.config;
  // A little less than the later stages, so that a batch need not wake a port within its own tick.
  max_lateness_ = std::clamp<Time>(clock_.cycles(config.stages.after_admission()) - 2 * kNanosecond,
                                   0, kForecast / 2);
  for (const SwitchPortPlan& port : parts.plan.ports) {
    // Headroom allows for the worst frames, and for those that straddle the ends of the time.
    const std::uint64_t cells =
        headroom_cells(port.link, config.buffer.cell, kForecast + clock_.period(), 0);
    max_by_one_ = std::max(max_by_one_, cells);
    max_by_all_ += cells;
  }
  buffer_.admit_late([this] { run_cycles_until(scheduler_.now() - 1); });
}

[[gnu::flatten]] void AdmissionBatcher::on_packet(int port, Packet& packet) {
  const bool is_first = pipeline_.accept(packet, port);
  const bool is_plain = (lossless_ >> packet.lane & 1) != 0 && packet.damage == Damage::None &&
                        packet.destination < kFirstMulticastLid;
  if (rarely(!is_plain))
    on_time_until_ = std::max(on_time_until_, packet.tail + to_admission_ + clock_.period());
  if (is_first) next_cycle_ = std::min(next_cycle_, clock_.edge_from(packet.ready));
  if (is_first || rarely(!is_plain)) plan_batch();
}

[[gnu::flatten]] void AdmissionBatcher::run_batch() {
  const Time now = scheduler_.now();
  run_cycles_until(now);
  if (rarely(now >= next_forecast_) && pipeline_.next_due() > now) {
    next_forecast_ = now + kForecast - max_lateness_;
    if (buffer_.cannot_pause(max_by_one_, max_by_all_)) no_pause_until_ = now + kForecast;
  }
  plan_batch();
}

void AdmissionBatcher::run_cycles_until(Time end) {
  const Time now = scheduler_.now();
  while (next_cycle_ <= end) {
    buffer_.set_time(next_cycle_, now);
    next_cycle_ = pipeline_.route_due(next_cycle_);
  }
  buffer_.set_time(now, now);
}

void AdmissionBatcher::plan_batch() {
  const bool may_wait =
      next_cycle_ > on_time_until_ && next_cycle_ < pipeline_.next_due() + clock_.period();
  scheduler_.schedule(batch_, std::max(may_wait ? deadline() : next_cycle_, scheduler_.now()));
}

}  // namespace inflight
