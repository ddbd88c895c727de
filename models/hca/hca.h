#pragma once

#include "models/hca/receive_buffer.h"

namespace inflight {

/// A host channel adapter with one port. docs/hca.md has the diagram, and says what is timed and
/// what is left out.
///
/// Bind `port()` to a link and `dma` to a memory, such as a MemoryModule. Post work only once
/// the simulation has been elaborated.
class Hca final : public sc_core::sc_module,
                  public Verbs,
                  private LinkPort::Owner,
                  private tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> dma{"dma"};
  /// Optional. Writing a queue pair's number, as 4 bytes to any address, rings its doorbell.
  tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>
      doorbell{"doorbell"};

  Hca(const sc_core::sc_module_name& name, const HcaConfig& config, const LinkConfig& link, Lid lid,
      Runtime& runtime, CongestionControlMaker make_congestion_control = {});

  LinkPort& port() { return port_; }

  std::uint32_t register_memory(const RegionRequest& region) override {
    return core_.add_region(region);
  }
  void deregister_memory(std::uint32_t key) override { core_.remove_region(key); }
  Endpoint create_queue_pair(CompletionHandler& handler, const QueuePairOptions& options) override;
  void connect(std::uint32_t queue_pair, const Endpoint& remote) override;
  void join_multicast(std::uint32_t queue_pair, Lid group) override;
  void post_list(std::uint32_t queue_pair, const WorkRequest* requests, std::size_t count,
                 Poster poster) override;
  void post_receive(std::uint32_t queue_pair, const ReceiveRequest& request) override;

  /// The request packets that peers have acknowledged. Background queue pairs are not measured.
  std::int64_t acknowledged_packets(bool only_measured) const;
  void report(Statistics& node) const;
  /// Sample::Levels or Sample::Peaks.
  void sample(Statistics& node, Sample part) { port_.sample(node, part); }
  /// Adds a line for each queue pair with work outstanding.
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  void start_of_simulation() override { port_.initialise(); }
  void on_packet(int, Packet& packet) override;
  void on_release(const Packet& packet, Time at) override {
    buffer_->release(packet, at, core_.calendar.now());
  }
  void expect_departure(int, VirtualLane lane, int depth) const override;
  void expect_arrival() const override;
  void on_room(int, VirtualLane lane, Bytes wire_bytes) override {
    sender_.on_room(lane, wire_bytes);
  }
  void on_leave(Packet& packet) override { sender_.on_leave(packet); }
  [[noreturn]] void throw_failure(std::uint32_t queue_pair) const override;

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) override;
  bool get_direct_mem_ptr(tlm::tlm_generic_payload&, tlm::tlm_dmi&) override { return false; }
  unsigned transport_dbg(tlm::tlm_generic_payload&) override { return 0; }

  QueuePair& require(std::uint32_t number) const;
  [[noreturn]] void refuse(const QueuePair& queue_pair, const std::string& fault) const;
  void check(const QueuePair& queue_pair, const WorkRequest& request) const;
  std::string describe(const QueuePair& queue_pair) const;

  Lid lid_;
  Bytes framing_;
  std::shared_ptr<const LaneTables> lanes_;
  CongestionControlMaker make_congestion_control_;
  LinkPort port_;
  HcaCore core_;
  SendEngine sender_;
  ReceiveEngine receiver_;
  alignas(64) std::optional<ReceiveBuffer> buffer_;  ///< Only on Ethernet.
};

}  // namespace inflight
