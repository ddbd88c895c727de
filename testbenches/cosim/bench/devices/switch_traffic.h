#pragma once

#include "models/link/wire_codec.h"
#include "testbenches/cosim/bench/devices/device_bench.h"
#include "testbenches/cosim/devices/clocked_switch.h"

namespace inflight {

constexpr Time kCycle = kNanosecond;

enum class FlowKind : std::uint8_t {
  Plain,
  ToAgent,    ///< It has no output.
  FromAgent,  ///< It has no input.
  Unrouted,   ///< The switch must drop it.
  Rerouted,   ///< Each packet's route changes as it arrives.
};

/// Packets from one port to another.
struct BenchFlow {
  int from;
  int to;
  VirtualLane lane;
  int packets;
  Bytes payload;  ///< The most, if `varies`.
  Time start = 0;
  Time interval = 0;  ///< From one packet's start to the next, at least.
  bool varies = false;
  FlowKind kind = FlowKind::Plain;
};

struct SwitchScript {
  std::vector<BenchFlow> flows;
  double load = 400.0 / 512;  ///< The links' rate, as a share of what a port can move.
  int lanes = 0;              ///< In use; 0 for all.
  Bytes lane_blocks = 512;
  Bytes output_blocks = 190;
  Bytes peer_blocks = 2048;
  Time first_credit = 0;  ///< The peers give none before.
  /// How long a peer keeps a packet, by port and lane.
  std::function<Time(int, VirtualLane)> hold = {};
  bool has_errors = false;
  std::int64_t cut_at = kNever;  ///< The cycle in which it stops, for a reset.
};

/// A packet, and when it started on each wire.
struct Passage {
  std::size_t flow;
  int output;
  Frame frame;
  Time left = kNever;
  Time held = 0;  ///< See Frame.

  Time came() const { return frame.start; }
  Bytes blocks() const {
    return divide_up(static_cast<Bytes>(frame.bytes.size()) + kVcrcBytes,
                     ClockedSwitch::kBlockBytes);
  }
};

struct CreditReturned {
  int port;
  VirtualLane lane;
  Time at;
  Bytes blocks;
};

/// Resets the switch, and plays the peer on each of its ports and the aggregation node. It checks
/// every packet's bytes, port, order and credit, and that all credit comes back. Throws RtlFault.
class SwitchTraffic {
 public:
  SwitchTraffic(DeviceTest& test, SwitchScript script);

  /// Those that came out, in that order.
  const std::vector<const Passage*>& delivered() const { return delivered_; }
  const std::vector<CreditReturned>& credits() const { return credits_; }
  Time wire_time(const Passage& passage) const;

 private:
  struct Lane {
    Bytes sent = 0;
    Bytes limit = 0;
    Bytes window = 0;  ///< Its first limit.
    Bytes in_agent = 0;
    Bytes received = 0;
    Bytes freed = 0;
    Bytes advertised = 0;
    std::deque<std::pair<Time, Bytes>> leaving;
    std::deque<std::pair<Time, Bytes>> leaving_agent;
    bool has_news = true;
    std::int64_t updates_heard = 0;
  };

  struct Peer {
    std::vector<Lane> lanes;
    Time wire_free = 0;
    std::size_t turn = 0;
  };

  struct FlowState {
    int sent = 0;
    Time next = 0;
    Bytes payload = 0;
    std::map<int, std::deque<Passage*>> inside;  ///< By output.
  };

  void load_routes();
  void play();
  void step(std::int64_t cycle);
  void free_buffers(int port, Time now);
  bool send_update(int port, Time start);
  bool send_packet(int port, Time start);
  Passage& make_packet(std::size_t number, Time start);
  void take(const ClockedSwitch::Output& output);
  void take_update(int port, const Packet& update, Time at);
  void take_packet(const ClockedSwitch::Output& output, const Packet& packet);
  std::string what_is_owed() const;
  bool one_in(std::uint32_t count) { return script_.has_errors && test_.random.below(count) == 0; }

  static SwitchScript fit(const DeviceTest& test, SwitchScript script);

  DeviceTest& test_;
  SwitchScript script_;
  bool is_ethernet_;
  BitRate rate_;
  WireCodec codec_;
  std::vector<Lid> lids_;  ///< Of each port's peer, and then the special ones.
  ClockedSwitch chip_;
  std::vector<Peer> peers_;
  std::vector<FlowState> flows_;
  std::deque<Passage> passages_;
  std::vector<const Passage*> delivered_;
  std::vector<CreditReturned> credits_;
  std::int64_t unfinished_ = 0;  ///< Packets.
  std::int64_t idle_cycles_ = 0;
};

/// Those that a bench uses.
int bench_lanes(const DeviceTest& test);

}  // namespace inflight
