#include "models/link/protocol.h"

#include "models/base/errors.h"

namespace inflight {

struct LinkEnd::Sockets {
  explicit Sockets(const std::string& name)
      : tx((name + "_tx").c_str()), rx((name + "_rx").c_str()) {}

  LinkInitiatorSocket tx;
  LinkTargetSocket rx;
};

LinkEnd::LinkEnd(const std::string& name)
    : sockets_(std::make_unique<Sockets>(name)), tx(sockets_->tx), rx(sockets_->rx) {
  tx.bind(static_cast<tlm::tlm_bw_transport_if<LinkProtocol>&>(*this));
  rx.bind(static_cast<tlm::tlm_fw_transport_if<LinkProtocol>&>(*this));
}

LinkEnd::~LinkEnd() = default;

void LinkEnd::connect(LinkEnd& peer) {
  tx.bind(peer.rx);
  peer.tx.bind(rx);
}

tlm::tlm_sync_enum LinkEnd::nb_transport_bw(Packet&, LinkPhase&, sc_core::sc_time&) {
  throw InternalError(std::string(tx.name()) + ": the link protocol has no backward calls");
}

void LinkEnd::b_transport(Packet&, sc_core::sc_time&) {
  throw InternalError(std::string(rx.name()) + ": the link protocol has no blocking calls");
}

}  // namespace inflight
