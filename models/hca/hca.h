#pragma once

#include <memory>

#include "models/hca/hca_config.h"
#include "models/hca/hca_device.h"
#include "models/link/link_config.h"
#include "models/link/runtime.h"
#include "models/transport/congestion_control.h"

namespace inflight {

class HcaCore;

/// A host channel adapter with one port. docs/hca.md has the diagram, and says what is timed and
/// what is left out.
///
/// Bind `port()` to a link and `dma` to a memory, such as a MemoryModule. Post work only once
/// the simulation has been elaborated.
class Hca final : public sc_core::sc_module, public HcaDevice, private tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> dma{"dma"};
  /// Optional. Writing a queue pair's number, as 4 bytes to any address, rings its doorbell.
  tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>
      doorbell{"doorbell"};

  Hca(const sc_core::sc_module_name& name, const HcaConfig& config, const LinkConfig& link, Lid lid,
      Runtime& runtime, CongestionControlMaker make_congestion_control = {});
  ~Hca() override;

  LinkEnd& port(int index = 0) override;
  tlm::tlm_initiator_socket<>& dma_socket() override { return dma; }

  std::uint32_t register_memory(const RegionRequest& region) override;
  void deregister_memory(std::uint32_t key) override;
  Endpoint create_queue_pair(CompletionHandler& handler, const QueuePairOptions& options) override;
  void connect(std::uint32_t queue_pair, const Endpoint& remote) override;
  void join_multicast(std::uint32_t queue_pair, Lid group) override;
  void post_list(std::uint32_t queue_pair, const WorkRequest* requests, std::size_t count,
                 Poster poster) override;
  void post_receive(std::uint32_t queue_pair, const ReceiveRequest& request) override;

  std::int64_t acknowledged_packets(bool only_measured) const override;
  void report(Statistics& node) const override;
  void sample(Statistics& node, Sample part) override;
  /// Adds a line for each queue pair with work outstanding.
  void describe_unfinished(std::vector<std::string>& lines) const override;

 private:
  struct Pipeline;

  void start_of_simulation() override;
  [[noreturn]] void throw_failure(std::uint32_t queue_pair) const override;

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) override;
  bool get_direct_mem_ptr(tlm::tlm_generic_payload&, tlm::tlm_dmi&) override { return false; }
  unsigned transport_dbg(tlm::tlm_generic_payload&) override { return 0; }

  Lid lid_;
  Bytes framing_;
  CongestionControlMaker make_congestion_control_;
  std::unique_ptr<Pipeline> pipeline_;
  HcaCore& core_;
};

}  // namespace inflight
