#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/link/egress_scheduler.h"

namespace inflight {

/// One port of a switch or an HCA: an egress scheduler, the wire that it fills, and the flow
/// control that it obeys. What arrives at the socket goes to flow control or to the device.
class LinkPort final : public LinkEnd {
 public:
  /// The part of the device that takes packets in.
  class Receiver {
   public:
    /// The packet is on its way, and is the device's from now: see its head and tail times.
    virtual void on_packet(int port, Packet& packet) = 0;
    /// The packet is only lent.
    virtual void on_load_report(int /*port*/, const Packet& /*report*/) {}
    virtual void on_link_change() {}

   protected:
    ~Receiver() = default;
  };

  /// Its path is DEVICE.portNUMBER.
  LinkPort(const std::string& device, int index, const PortConfig& config, Runtime& runtime);

  /// Call it before anything else. The port's index comes back in the calls to both.
  void attach(Receiver& receiver, EgressScheduler::Client& client) {
    receiver_ = &receiver;
    egress_.attach(*flow_control_, client);
  }
  /// The device calls it from start_of_simulation.
  void start();

  EgressScheduler& egress() { return egress_; }
  const EgressScheduler& egress() const { return egress_; }
  Wire& wire() { return wire_; }
  const Wire& wire() const { return wire_; }
  FlowControl& flow_control() const { return *flow_control_; }
  /// Null unless the run keeps statistics.
  PortMeters* meters() const { return meters_.get(); }
  const std::string& path() const { return path_; }

  /// It acts on this direction, so do the same to the peer. What is already on the wire arrives.
  void set_up(bool up);

  /// For a packet that came in here, and that the device had no route or no buffer for.
  void count_relay_error() { ++relay_errors_; }
  void count_no_buffer(VirtualLane lane) { ++no_buffer_[lane]; }
  /// Its node in its device's statistics.
  Statistics& node_in(Statistics& device) const {
    return device.child(std::string_view(path_).substr(path_.rfind('.') + 1));
  }
  void report(Statistics& device) const;
  void sample(Statistics& device, Sample part);
  /// Adds a line for each lane that holds packets, or lacks credit that the peer has free. At rest
  /// there is none. `peer` is null for a port of another kind than ours.
  void describe_unfinished(const std::string& peer_path, const LinkPort* peer,
                           std::vector<std::string>& lines) const;

 private:
  tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                     sc_core::sc_time& delay) override;
  /// Whether it has never sent anything, and has nothing to send.
  bool is_unused() const { return wire_.free() == 0 && egress_.is_empty(); }
  /// Returns whether the packet goes on.
  bool receive_damaged(Packet& packet, LinkPhase phase);

  // What every arrival touches comes first.
  Calendar& calendar_;
  Receiver* receiver_ = nullptr;
  std::unique_ptr<FlowControl> flow_control_;
  std::int64_t packets_received_ = 0;
  Bytes bytes_received_ = 0;
  int index_;
  bool counts_arrivals_ = false;

  VirtualLane lane_count_;
  bool is_ethernet_;
  Runtime& runtime_;
  std::string path_;
  std::unique_ptr<PortMeters> meters_;
  std::int64_t receive_errors_ = 0;
  std::int64_t remote_errors_ = 0;
  std::int64_t relay_errors_ = 0;
  std::array<std::int64_t, kMaxLanes> no_buffer_{};
  EgressScheduler egress_;
  Wire wire_;
};

}  // namespace inflight
