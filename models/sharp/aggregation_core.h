#pragma once

#include "models/sharp/aggregation_memory.h"
#include "models/sharp/alu_twins.h"
#include "models/sharp/reducer.h"
#include "models/stats/busy_time.h"
#include "models/switch/local_agent.h"
#include "models/transport/transport_config.h"

namespace inflight {

struct Runtime;
class Scheduler;

/// What an aggregation node counts. models/stats/metrics.h says what each figure means.
struct AggregationCounts {
  std::string name;
  std::int64_t contributions = 0;
  Bytes bytes_contributed = 0;
  Bytes bytes_sent_up = 0;
  std::int64_t slots_filled = 0;
  std::int64_t peak_slots = 0;
  Bytes peak_bytes = 0;
  Time slot_time = 0;
  Time active = 0;
  BusyTime awaiting_slot = {};
  BusyTime awaiting_timeout = {};
  Time slot_laps = 0;
  Time lost_to_slowest_child = 0;
  Time lost_to_buffer = 0;
  Time lost_to_link = 0;
  Time lost_to_alu = 0;
  Time lost_to_memory = 0;
};

/// What the trees in one switch share.
struct AggregationCore {
  void note_opened(Time now, Bytes bytes) {
    if (open_slots++ == 0) active_since = now;
    open_bytes += bytes;
    use.peak_slots = std::max(use.peak_slots, open_slots);
    recent_peak = std::max(recent_peak, open_slots);
    use.peak_bytes = std::max(use.peak_bytes, open_bytes);
  }

  void note_freed(Time now, Bytes bytes, Time opened) {
    if (--open_slots == 0) use.active += now - active_since;
    open_bytes -= bytes;
    use.slot_time += now - opened;
  }

  const Lid lid;
  const SharpConfig config;
  const TransportConfig transport;
  const Bytes mtu;
  LocalAgent::Ports& ports;
  Runtime& runtime;
  Scheduler& scheduler;
  AluPool alus;
  AggregationMemory memory;
  AggregationCounts use;
  std::int64_t open_slots = 0;
  std::int64_t recent_peak = 0;  ///< Of those.
  Bytes open_bytes = 0;
  Time active_since = 0;
  std::unique_ptr<AluTwins> alu_twins{};  ///< Null where the models work alone.
  std::unique_ptr<Reducer> reducer{};     ///< Likewise.
};

}  // namespace inflight
