#pragma once

#include <cstddef>
#include <vector>

#include "models/base/ring_queue.h"
#include "models/switch/datapath.h"

namespace inflight {

/// What a switch knows of the load behind each output: its own queues, and what its neighbours have
/// reported of theirs.
///
/// With switch.notification_interval, it samples its ports at that interval while it has traffic.
/// When a sample differs from the last, it goes as a load report to each neighbouring switch. An
/// idle switch has no events.
class OutputLoads final : public OutputView {
 public:
  OutputLoads(const SwitchParts& parts, const ForwardingTable& table);
  ~OutputLoads() { scheduler_.cancel(sample_); }

  void watch(Datapath& datapath) { datapath_ = &datapath; }
  /// A queue may have grown, or a link has gone down or come up.
  void note_change() {
    if (rarely(interval_ > 0)) scheduler_.schedule(sample_, std::max(next_sample_, now()));
  }
  /// A neighbour's report is on its way to `port`.
  void hear(int port, const Packet& report);

  bool is_up(int port) const override { return ports_[port].link->wire().is_up(); }
  bool leads_on(int port, const Packet& packet) override {
    return is_up(port) && reported_load(port, packet.destination) < kNever;
  }
  Time load(int port, const Packet& packet) override;
  Time now() const override { return scheduler_.now(); }

 private:
  struct Report {
    Time at;
    std::vector<std::byte> loads;
  };

  struct Port {
    LinkPort* link;
    bool faces_hca;
    std::vector<std::byte> heard = {};  ///< The latest report that has wholly arrived.
    RingQueue<Report> coming = {};
    int repeats_left = 0;  ///< Of the latest sample.
    Time next_report = 0;  ///< The earliest that it may send another.
  };

  Time own_load(int port, Bytes beyond) const;
  Time reported_load(int port, Lid destination);
  void take_arrived(Port& port) const;
  void sample();
  void send_report(Port& port);

  Time interval_ = 0;
  Scheduler& scheduler_;
  std::vector<Port> ports_;
  Datapath* datapath_ = nullptr;
  const ForwardingTable& table_;
  Bytes report_bytes_ = 0;
  Time next_sample_ = 0;
  PacketBody latest_;  ///< Its data is the latest sample.
  std::vector<std::byte> sampled_;
  MemberEvent<OutputLoads, &OutputLoads::sample> sample_{*this, Event::Kind::Background};
};

}  // namespace inflight
