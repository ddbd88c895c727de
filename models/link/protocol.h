#pragma once

#include <memory>
#include <string>
#include <tlm>

#include "models/link/packet.h"

// The TLM-2.0 protocol of one direction of a link; a cable is two of these.
//
//  1. The sender calls nb_transport_fw as a packet starts, and the receiver returns TLM_COMPLETED.
//     It cannot refuse: flow control is the sender's duty. No other call is used.
//  2. sc_time_stamp() plus the delay is when the first byte reaches the receiver. The sender puts
//     that time in packet.head too, and that of the last byte in packet.tail. Packets do not
//     overlap.
//  3. With the phase Head the receiver becomes the packet's holder. The whole packet had credit.
//  4. With the other phases the packet is only lent for the call.
//  5. FlowControl has one lane's FCTBS, which counts the blocks sent in this direction, and its
//     FCCL, which is the limit for the opposite direction.
//  6. Each lane starts with one Initialise, which gives its first FCCL. That is sent before time
//     zero, and takes no time on the wire.
//  7. Ethernet has neither of those. Its phase Pause gives one lane's quanta.
//  8. LoadReport goes only between switches, and needs no credit. A receiver may ignore it.
//     load_report.h has its format.
//  9. A packet that a bit error hit is passed on all the same, with its damage marked.
// 10. A port that stands before RTL knows a packet only when its last byte has left. It calls then,
//     which must be before the first byte reaches the receiver.

namespace inflight {

struct LinkProtocol {
  using tlm_payload_type = Packet;
  using tlm_phase_type = LinkPhase;
};

using LinkInitiatorSocket = tlm::tlm_initiator_socket<32, LinkProtocol>;
using LinkTargetSocket = tlm::tlm_target_socket<32, LinkProtocol>;

/// The two sockets at one end of a cable. A subclass supplies nb_transport_fw.
class LinkEnd : public tlm::tlm_fw_transport_if<LinkProtocol>,
                public tlm::tlm_bw_transport_if<LinkProtocol> {
  // Sockets are large, so they lie elsewhere. A subclass's state then shares a cache line with the
  // start of the object, which every call reads.
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;

 public:
  LinkInitiatorSocket& tx;
  LinkTargetSocket& rx;

  /// Construct it inside a module. The sockets are called NAME_tx and NAME_rx.
  explicit LinkEnd(const std::string& name);
  ~LinkEnd() override;

  /// Binds both directions.
  void connect(LinkEnd& peer);
  /// See rule 10.
  virtual bool calls_at_tail() const { return false; }

 private:
  tlm::tlm_sync_enum nb_transport_bw(Packet& packet, LinkPhase& phase,
                                     sc_core::sc_time& delay) final;
  void b_transport(Packet& packet, sc_core::sc_time& delay) final;
  bool get_direct_mem_ptr(Packet&, tlm::tlm_dmi&) final { return false; }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) final {}
  unsigned transport_dbg(Packet&) final { return 0; }
};

}  // namespace inflight
