#pragma once

#include "models/link/pfc/cell_buffer.h"
#include "models/switch/switch_config.h"

namespace inflight {

/// An Ethernet switch's queues. They stand at the outputs, in one shared buffer that any number of
/// inputs can write at once, so there is no crossbar to contend for.
class OutputQueues final : private CellBuffer::Owner {
 public:
  struct Port {
    LinkPort* link;
    LinkConfig config;
  };

  /// Throws InputError if headroom and reserves leave no pool.
  OutputQueues(const std::string& name, const SwitchConfig& config, const std::vector<Port>& ports,
               Runtime& runtime);

  CellBuffer& buffer() { return buffer_; }
  const CellBuffer& buffer() const { return buffer_; }
  /// Adds to its switch's statistics.
  void report(Statistics& device) const;

  /// The packet's output port and lane are set, and `output` is that port.
  void admit(Packet& packet, int input, LinkPort& output, Time now) {
    if (buffer_.admit(packet, input, now)) enqueue(packet, input, output, now);
  }

  /// An admitted packet waits out the stages that follow, and until then only a pause or a drop
  /// would show that it had come. So while neither can happen, packets may be admitted in batches,
  /// each as of its own time. `bring_overdue` is called before anything else looks at the buffer.
  void allow_batches(std::function<void()> bring_overdue) {
    bring_overdue_ = std::move(bring_overdue);
  }
  bool allows_batches() const { return static_cast<bool>(bring_overdue_); }
  /// Every packet that fell due by `now` has been admitted.
  void note_caught_up(Time now) {
    if (rarely(now >= next_forecast_)) forecast(now);
  }
  /// How late the lossless packets that fall due from `due` on may be admitted.
  Time deadline(Time due) const { return std::max(due, std::min(due + patience_, calm_until_)); }

  /// See LinkPort::Owner.
  void on_depart(int output, const Packet& packet, Time end, Time now) {
    if (now > packet.ready)
      waited_[packet.input_port * ports_ + output] += static_cast<double>(now - packet.ready);
    buffer_.release(packet, output, end);
  }
  void expect_departure(int output, const Packet& packet) const {
    prefetch_lines(&waited_[packet.input_port % ports_ * ports_ + output]);
  }

  /// The outputs whose queues hold all that the input has of that priority. Empty if it has
  /// nothing, or some of it is already leaving.
  std::vector<int> outputs_holding(int input, VirtualLane lane) const;

 private:
  void on_admitted(Packet& packet, int input) override;
  void bring_overdue() override {
    if (bring_overdue_) bring_overdue_();
  }
  void forecast(Time now);

  void enqueue(Packet& packet, int input, LinkPort& output, Time now) const {
    const VirtualLane input_lane = std::exchange(packet.lane, packet.output_lane);
    packet.input_lane = input_lane;
    packet.input_port = static_cast<std::uint8_t>(input);
    packet.ready = now + after_admission_;
    output.enqueue(packet, Source::Transit);
  }

  Time after_admission_;
  Time patience_;
  Time calm_until_ = 0;
  Time next_forecast_ = 0;
  std::size_t ports_;
  std::vector<double> waited_;  ///< By input, and within that by output.
  CellBuffer buffer_;
  std::function<void()> bring_overdue_;
  /// The most cells that one input, and that all, can bring while a forecast lasts.
  std::uint64_t most_by_one_ = 0;
  std::uint64_t most_by_all_ = 0;
  std::vector<LinkPort*> links_;
};

/// In cells: switch.buffer.headroom, or what the link needs.
std::uint32_t headroom_of(const SwitchConfig& config, const LinkConfig& link);

}  // namespace inflight
