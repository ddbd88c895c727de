#pragma once

#include <inflight/models.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

/// A store-and-forward InfiniBand switch with a queue for each lane of each output. It shares
/// nothing with inflight's own but the link protocol, and runs on a SystemC process of its own.
class SimpleSwitch final : public sc_core::sc_module, public inflight::SwitchDevice {
 public:
  using Packet = inflight::Packet;
  using Phase = inflight::LinkPhase;
  using Time = inflight::Time;

  SimpleSwitch(const sc_core::sc_module_name& name, const inflight::DeviceSite& site, Time latency)
      : sc_module(name), calendar_(site.runtime.calendar), latency_(latency) {
    const inflight::FabricConfig& config = site.plan.config;
    if (config.link.is_ethernet() || config.link.bit_error_rate > 0 ||
        site.plan.topology.steps_lanes)
      throw inflight::InputError(
          "the simple switch needs InfiniBand, no bit errors and no dragonfly");
    for (const inflight::Topology::Port& cable : site.device.ports) {
      ports_.push_back(std::make_unique<Port>(*this, "port" + std::to_string(cable.number),
                                              config.link_at(cable), config.switches.vl_buffer));
    }
#if SC_VERSION_MAJOR < 3
    using SC_CURRENT_USER_MODULE = SimpleSwitch;
#endif
    SC_METHOD(run_due);
    sensitive << wake_;
  }

  inflight::LinkEnd& port(int index) override { return *ports_[index]; }
  inflight::ForwardingTable& table() override { return table_; }
  /// --counters lists what a device has under this node.
  void report(inflight::Statistics& node) const override {
    node.child(inflight::kCountersNode).set({"forwarded_packets"}, forwarded_);
  }

 private:
  class Port final : public inflight::LinkEnd {
   public:
    Port(SimpleSwitch& chip, const std::string& name, const inflight::LinkConfig& link,
         inflight::Bytes buffer)
        : LinkEnd(name), chip_(chip), link_(link), mask_((1U << link.credit_bits) - 1) {
      const auto blocks = static_cast<std::uint32_t>(buffer / link.credit_block);
      lanes_.resize(link.lanes, {std::min(blocks, mask_ / 2 + 1)});
    }

    /// Tells the peer how much each lane's buffer holds.
    void initialise() {
      for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
        Packet packet = flow_control(lane);
        Phase phase = Phase::Initialise;
        sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
        tx->nb_transport_fw(packet, phase, delay);
      }
    }

   private:
    struct Queued {
      Packet* packet;
      Port* input;
    };

    struct Lane {
      std::uint32_t own_limit;  ///< FCCL: the buffer's blocks, plus all that have left it.
      bool has_news = false;
      std::uint32_t sent = 0;  ///< FCTBS.
      std::uint32_t peer_limit = 0;
      std::deque<Queued> queue = {};
    };

    tlm::tlm_sync_enum nb_transport_fw(Packet& packet, Phase& phase,
                                       sc_core::sc_time& delay) override {
      const Time tail = chip_.calendar_.time_after(delay) + packet.tail - packet.head;
      Lane& lane = lanes_[packet.lane];
      if (phase == Phase::Initialise) lane.peer_limit = packet.fccl;
      if (phase == Phase::Head) chip_.at(tail + chip_.latency_, [this, &packet] { route(packet); });
      if (phase == Phase::FlowControl) {
        chip_.at(tail, [this, &lane, limit = packet.fccl] {
          lane.peer_limit = limit;
          serve();
        });
      }
      return tlm::TLM_COMPLETED;
    }

    void route(Packet& packet) {
      const int index = chip_.table_.port(packet.destination);
      if (index == inflight::ForwardingTable::kNoRoute)
        throw inflight::InputError("the simple switch cannot multicast, or drop a packet");
      Port& output = *chip_.ports_[index];
      output.lanes_[packet.lane].queue.push_back({&packet, this});
      output.serve();
    }

    /// Credits go first, and then the lanes take turns.
    void serve() {
      if (is_busy_) return;
      for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
        if (!std::exchange(lanes_[lane].has_news, false)) continue;
        Packet packet = flow_control(lane);
        return send(packet, Phase::FlowControl);
      }
      for (std::size_t tried = 0; tried < lanes_.size(); ++tried) {
        turn_ = (turn_ + 1) % lanes_.size();
        if (forward_from(turn_)) return;
      }
    }

    bool forward_from(std::size_t number) {
      Lane& lane = lanes_[number];
      if (lane.queue.empty()) return false;
      const Queued first = lane.queue.front();
      const auto blocks = static_cast<std::uint32_t>(
          inflight::divide_up(first.packet->wire_bytes, link_.credit_block));
      if (blocks > ((lane.peer_limit - lane.sent) & mask_)) return false;
      lane.queue.pop_front();
      lane.sent += blocks;
      ++chip_.forwarded_;
      send(*first.packet, Phase::Head);
      // Its space in the input buffer is free once its tail has left.
      chip_.at(wire_free_, [input = first.input, number, blocks] {
        input->lanes_[number].own_limit += blocks;
        input->lanes_[number].has_news = true;
        input->serve();
      });
      return true;
    }

    Packet flow_control(std::size_t lane) const {
      Packet packet;
      packet.lane = static_cast<inflight::VirtualLane>(lane);
      packet.wire_bytes = inflight::kFlowControlBytes;
      packet.fctbs = lanes_[lane].sent & mask_;
      packet.fccl = lanes_[lane].own_limit & mask_;
      return packet;
    }

    void send(Packet& packet, Phase phase) {
      const inflight::Serializer serializer(static_cast<double>(link_.rate));
      const Time start = std::max(chip_.calendar_.now(), wire_free_);
      wire_free_ = start + serializer.time_for(packet.wire_bytes);
      packet.head = start + link_.latency();
      packet.tail = wire_free_ + link_.latency();
      sc_core::sc_time delay = chip_.calendar_.delay_until(packet.head);
      tx->nb_transport_fw(packet, phase, delay);
      // The calendar runs up to a tick ahead, so the next packet is chosen a tick early.
      is_busy_ = true;
      chip_.at(wire_free_ - (Time{1} << inflight::Calendar::kTickBits), [this] {
        is_busy_ = false;
        serve();
      });
    }

    SimpleSwitch& chip_;
    inflight::LinkConfig link_;
    std::uint32_t mask_;  ///< Credit counters wrap.
    std::vector<Lane> lanes_;
    std::size_t turn_ = 0;
    Time wire_free_ = 0;
    bool is_busy_ = false;
  };

  void start_of_simulation() override {
    for (const auto& each : ports_) each->initialise();
  }

  Time now() const { return calendar_.time_after(sc_core::SC_ZERO_TIME); }

  /// While it has an action ahead, it holds the calendar, so that the run does not end.
  void at(Time time, std::function<void()> action) {
    calendar_.hold();
    agenda_.emplace(time, std::move(action));
    wake_.notify(calendar_.delay_until(std::max(time, now())));
  }

  void run_due() {
    while (!agenda_.empty() && agenda_.begin()->first <= now()) {
      agenda_.extract(agenda_.begin()).mapped()();
      calendar_.release();
    }
    if (!agenda_.empty()) wake_.notify(calendar_.delay_until(agenda_.begin()->first));
  }

  inflight::Calendar& calendar_;
  Time latency_;
  inflight::ForwardingTable table_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::multimap<Time, std::function<void()>> agenda_;
  sc_core::sc_event wake_;
  std::int64_t forwarded_ = 0;
};
