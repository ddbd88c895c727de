#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "models/link/link_config.h"
#include "models/link/pfc/pause_state.h"
#include "models/link/protocol.h"
#include "models/link/wire_monitor.h"

namespace inflight {

class Calendar;

/// Sits in a cable and throws InternalError when either end breaks a rule of protocol.h. It adds
/// no delay, and keeps its own credit accounts from what it sees on the wire.
class ProtocolChecker final : public sc_core::sc_module {
 public:
  /// `link.credit_bits` must be a number. `label` names the cable in messages.
  ProtocolChecker(const sc_core::sc_module_name& name, std::string label, const LinkConfig& link,
                  Bytes extension_bytes, Calendar& calendar);

  /// For when the link is slowed.
  void set_rate(BitRate rate) { link_.rate = rate; }

  /// For when it goes down or up.
  void forget_pauses();

  /// Use this in place of a.connect(b).
  void connect(LinkEnd& a, LinkEnd& b);

  /// Counts what a (0) or b (1) sends.
  WireMonitor& monitor(int end) { return (end == 0 ? a_ : b_).monitor; }
  /// How long the wire from that end has been in use so far.
  Time busy_time(int end) const { return (end == 0 ? a_ : b_).busy_time(); }

 private:
  /// Faces one end of the cable, and checks what that end sends.
  class Side final : public LinkEnd {
   public:
    Side(const std::string& name, ProtocolChecker& checker, Side& opposite)
        : LinkEnd(name), checker_(checker), opposite_(opposite) {}

    void forget_pauses();
    Time busy_time() const;

    WireMonitor monitor;
    bool is_called_at_tail = false;

   private:
    struct Limit {
      Time at;
      std::int64_t blocks;
    };

    /// RTL may take any time up to the longest to react. It must be silent only where that has
    /// passed, and no later frame has ended the pause.
    struct BindingPause {
      VirtualLane lane;
      Time from;
      Time until;
    };

    /// Totals since the start, for what this side's end sends.
    struct Account {
      bool initialised = false;
      std::int64_t sent = 0;
      std::int64_t limit = 0;
      std::int64_t latest_limit = 0;
      std::deque<Limit> coming;
    };

    tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                       sc_core::sc_time& delay) override;
    void check_timing(const Packet& packet, const sc_core::sc_time& delay);
    void check_data(const Packet& packet);
    void check_flow_control(const Packet& packet);
    bool is_paused(VirtualLane lane, Time start);
    void note_pause(const Packet& packet);
    void require(bool holds, const Packet& packet, const char* rule) const;

    ProtocolChecker& checker_;
    Side& opposite_;
    Time wire_free_ = 0;
    PauseState pauses_;
    std::vector<BindingPause> binding_pauses_;  ///< In place of those, for RTL.
    std::array<Account, kMaxLanes> accounts_;
  };

  std::string label_;
  LinkConfig link_;
  Bytes extension_bytes_;  ///< What a packet may carry beyond InfiniBand's own headers.
  Time reaction_;
  Calendar& calendar_;
  Side a_{"a", *this, b_};
  Side b_{"b", *this, a_};
};

}  // namespace inflight
