#pragma once

#include <cstdint>

#include "models/base/twin.h"
#include "models/link/drop_log.h"
#include "models/stats/latency_histogram.h"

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
  /// Whether to keep occupancies and stall causes, and packet_latency. Each costs CPU time, and
  /// changes no result.
  bool statistics = false;
  bool latencies = false;
  bool occupancies = false;  ///< Only that part of the statistics.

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
  /// Of data packets between HCAs, from the head leaving to the tail arriving.
  LatencyHistogram packet_latency;
  /// It takes those that left from the first of these times until the second.
  Time latencies_from = 0;
  Time latencies_until = kNever;
};

}  // namespace inflight
