#pragma once

#include "testbenches/cosim/devices/local_streams.h"
#include "testbenches/cosim/devices/mac.h"

namespace inflight {

/// An RTL switch with a MAC on each port, clocked only while it has work. It deals in frames, and
/// knows nothing of a fabric. Whatever clocks it may throw RtlFault.
class ClockedSwitch {
 public:
  static constexpr Bytes kBlockBytes = 64;
  static constexpr int kNoRoute = 0xffff;
  /// A switch that has moved nothing for so long waits for its peers, and is not clocked until they
  /// act. That outlasts the longest pause from 100 Gb/s up.
  static constexpr std::int64_t kDormantCycles = 400000;

  struct Config {
    std::vector<BitRate> rates;  ///< Of the ports in use.
    bool is_ethernet;
    int lanes;
    Bytes lane_blocks;
    Bytes output_blocks;
    Lid lid;  ///< Of the aggregation node.
  };

  struct Output {
    int port;
    bool is_local;  ///< It is for the aggregation node.
    Frame frame;
  };

  /// Resets it. `pins` must outlive it.
  ClockedSwitch(ClockedPins& pins, Bytes width, const Config& config);

  /// Before time begins: clocks it until it is idle and has all its routes. Returns what it sent,
  /// which on InfiniBand is each lane's first credit.
  std::vector<Output> start_up();

  /// It takes one route a cycle.
  void set_route(Lid destination, int port) { routes_.emplace_back(destination, port); }
  bool is_loading() const { return !routes_.empty(); }
  /// The frame's start is when its first byte arrives.
  void receive(int port, Frame frame);
  /// Asks the port to repeat its flow control.
  void refresh(int port) { refreshes_.push_back(port); }
  /// For giving it work, which wakes a dormant switch.
  LocalStreams& local() {
    quiet_cycles_ = 0;
    return local_;
  }
  const LocalStreams& local() const { return local_; }

  /// The first cycle that has not been clocked or skipped.
  std::int64_t unclocked() const { return unclocked_; }
  /// The next that must be clocked, or kNever.
  std::int64_t next_cycle() const;
  /// The frames that end in that cycle. They stay until the next call.
  std::vector<Output>& clock(std::int64_t cycle);
  /// For how many clocked cycles no beat has come or gone.
  std::int64_t quiet_cycles() const { return quiet_cycles_; }
  /// Whether it holds nothing, and nothing is on its way in.
  bool is_empty() const { return pins_.is_idle() && next_cycle() == kNever; }
  bool is_dormant() const { return quiet_cycles_ >= kDormantCycles && !pins_.is_idle(); }

 private:
  void show_route();

  ClockedPins& pins_;
  FrameStreams rx_;
  FrameStreams tx_;
  Pin tx_ready_;
  Pin refresh_;
  Pin table_write_;
  Pin table_lid_;
  Pin table_port_;
  LocalStreams local_;
  std::vector<Mac> macs_;
  std::deque<std::pair<Lid, int>> routes_;
  std::vector<int> refreshes_;
  std::vector<Output> outputs_;
  bool is_sending_in_reset_ = false;
  std::int64_t unclocked_ = 0;
  std::int64_t quiet_cycles_ = 0;
  std::int64_t& one_beat_frames_ = pins_.cover_point("sp_frame_of_one_beat");
  std::int64_t& full_last_beats_ = pins_.cover_point("sp_last_beat_full");
  std::int64_t& damaged_frames_ = pins_.cover_point("sp_damaged_frame");
  std::int64_t& all_receive_ = pins_.cover_point("sp_all_ports_receive");
  std::int64_t& held_beats_ = pins_.cover_point("sp_output_held_back");
  std::int64_t& late_routes_ = pins_.cover_point("sp_route_changes_in_traffic");
};

}  // namespace inflight
