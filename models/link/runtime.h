#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "models/base/twin.h"
#include "models/link/drop_log.h"

namespace inflight {

class Calendar;

/// What all the components of one simulation share. It must outlive them.
struct Runtime {
  explicit Runtime(Calendar& shared_calendar) : calendar(shared_calendar) {}

  Calendar& calendar;
  PacketPool packets;
  TwinFactory twins;
  std::uint64_t seed = 1;
  bool payload = false;  ///< Whether packets carry real bytes. Timing is the same either way.
  // What to measure beyond the plain counters. Each costs CPU time, and changes no result.
  bool statistics = false;   ///< Each lane's occupancy, and why it waited.
  bool latencies = false;    ///< Of packets, and the depths of Ethernet queues.
  bool occupancies = false;  ///< Only how full the buffers are.

  /// Ends a packet that the fabric has lost.
  void drop(Packet& packet, DropReason reason, const std::string& place) {
    note_drop(packet, reason, place);
    packets.give_back(packet);
  }
  void note_drop(const Packet& packet, DropReason reason, const std::string& place);

  /// Called whenever a pause has lasted so long that it is renewed.
  std::function<void()> on_standing_pause;

  DropLog drops;
  std::int64_t dropped_packets = 0;
  /// Only packets that leave between these times count in the latencies.
  Time latencies_from = 0;
  Time latencies_until = kNever;

 private:
  std::array<bool, kDropReasons> has_dropped_{};
};

}  // namespace inflight
