#pragma once

#include "models/fabric/fabric_plan.h"
#include "models/link/wire.h"
#include "models/switch/switch_device.h"
#include "testbenches/cosim/devices/clocked_switch.h"
#include "testbenches/cosim/devices/device_site.h"
#include "testbenches/cosim/devices/switch_waits.h"
#include "testbenches/cosim/devices/transit_ledger.h"

namespace inflight {

/// RTL in the place of a switch: the bridge between a fabric's sockets and a ClockedSwitch.
///
/// The RTL's time is the calendar's plus a fixed lead, for which see switch_lead(). The aggregation
/// node keeps the calendar's, so its times are moved by the lead, and its delays stay as they are.
class RtlSwitch final : public sc_core::sc_module, public SwitchDevice, private LocalAgent::Ports {
 public:
  /// `rtl` must outlive it, and its build must fit the site.
  RtlSwitch(const sc_core::sc_module_name& name, const DeviceSite& site, RtlDeviceSite& rtl);

  LinkEnd& port(int index) override { return *ports_.at(index); }
  ForwardingTable& table() override;
  LocalAgent::Ports* agent_ports() override { return chip_.local().exist() ? this : nullptr; }
  void report(Statistics& node) const override;
  void describe_unfinished(std::vector<std::string>& lines) const override;

 private:
  struct Port final : LinkEnd {
    Port(RtlSwitch& its_chip, int its_index);

    tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                       sc_core::sc_time& delay) override;
    bool calls_at_tail() const override { return true; }
    void refresh();

    RtlSwitch& chip;
    int index;
    std::string path;
    Wire wire;
    std::vector<Packet> first_credits;
    std::int64_t receive_errors = 0;
    std::int64_t remote_errors = 0;
    MemberEvent<Port, &Port::refresh> refresh_event{*this};
  };

  void start_of_simulation() override;
  void start_up();
  void load_table();
  LinkConfig link_of(int port) const { return site_.plan.config.link_at(site_.device.ports[port]); }
  Time rtl_now() const { return calendar_.now() + lead_; }

  void receive(Port& port, Packet& packet, LinkPhase phase);
  void plan();
  void on_edge();
  void run_cycle(std::int64_t cycle);
  void pass_on(const ClockedSwitch::Output& output);
  bool ends_at_other_hca(int port, Lid destination) const;
  void transmit(Port& port, Packet& packet, LinkPhase phase, Time start);
  void hand_to_agent(int port, Packet& packet);
  void account_for_losses();

  void attach(Lid /*lid*/, LocalAgent& agent) override { agent_ = &agent; }
  void send(int port, Packet& packet, Source source) override;
  void release(int port, const Packet& packet, Time at) override;
  void note_wait(int /*port*/, VirtualLane /*lane*/, Time /*at*/, int /*step*/) override {}
  bool is_backed_up(int port, VirtualLane lane) const override {
    return chip_.local().is_backed_up(port, lane, rtl_now());
  }

  DeviceSite site_;
  RtlDeviceSite& rtl_;
  Runtime& runtime_;
  Calendar& calendar_;
  Time lead_;
  Clock clock_;
  Time period_;
  ClockedSwitch chip_;
  TransitLedger ledger_;
  SwitchWaits waits_;
  std::vector<std::unique_ptr<Port>> ports_;
  LocalAgent* agent_ = nullptr;
  ForwardingTable table_;
  std::vector<int> loaded_;  ///< The RTL's table, by LID.
  bool has_new_routes_ = false;
  MemberEvent<RtlSwitch, &RtlSwitch::on_edge> edge_{*this, Event::Kind::Arbitration};
};

}  // namespace inflight
