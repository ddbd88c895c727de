#pragma once

#include "models/switch/datapath.h"
#include "models/switch/shared_buffer/cell_buffer.h"

namespace inflight {

/// An Ethernet switch's datapath. Its queues stand at the outputs, in one shared buffer that any
/// number of inputs can write at once, so there is no crossbar to contend for.
class SharedBufferDatapath final : public Datapath, private CellBuffer::Owner {
 public:
  /// `policy` may be null. Throws InputError if headroom and reserves leave no pool.
  SharedBufferDatapath(const SwitchParts& parts, BufferPolicy* policy);

  CellBuffer& buffer() { return buffer_; }

  Time input_latency(int) const override { return to_admission_; }
  bool wants_port_order() const override { return true; }
  void enqueue(Packet& packet, int input, Time now) override;
  Bytes backlog(int output) override { return buffer_.queued(output); }
  std::vector<int> outputs_holding(int input, VirtualLane lane) const override;
  void report(Statistics& node) const override;
  void sample(Statistics& node, Sample part) override;
  void describe_unfinished(std::vector<std::string>& lines) const override {
    buffer_.describe_unfinished(lines);
  }

 private:
  void on_admitted(Packet& packet, int input) override { to_output(packet, input, buffer_.now()); }
  void on_depart(int output, const Packet& packet, Time end) override;
  void to_output(Packet& packet, int input, Time now) const;

  std::vector<LinkPort*> ports_;
  Scheduler& scheduler_;
  Time after_admission_ = 0;
  std::vector<double> waited_;  ///< By input, and within that by output.
  CellBuffer buffer_;
  Bytes set_aside_;
  Time to_admission_ = 0;
};

/// In cells: switch.buffer.headroom, or what the link needs.
std::uint32_t headroom_of(const SwitchConfig& config, const LinkConfig& link);

}  // namespace inflight
