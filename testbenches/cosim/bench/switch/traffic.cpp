#include "testbenches/cosim/bench/switch/traffic.h"

#include <fmt/core.h>

#include <algorithm>

namespace inflight::switch_bench {
namespace {

/// Draws a scenario's routes, tables and packets.
class Builder {
 public:
  /// Lane 0 is in the high table, and each lane has a weight of its own.
  Builder(const Build& build, RandomStream& random) : build_(build), random_(random) {
    const int shift = below(kPorts);
    for (int lid = 0; lid < kDestinations; ++lid) {
      traffic.routes[lid] = (lid + lid / kPorts + shift) % kPorts;
    }
    const int high_lanes = std::max(1, build.lanes - build.entries);
    for (int lane = 0; lane < build.lanes; ++lane) {
      std::string& table = lane < high_lanes ? traffic.high_table : traffic.low_table;
      table += fmt::format("{}{}:{}", table.empty() ? "" : ",", lane, 1 + below(16));
    }
    traffic.high_limit = below(2);
    traffic.carry = below(4) != 0;
    traffic.sink = {(kCreditMask + 1) / 2, 0};
  }

  int below(int bound) { return static_cast<int>(random_.below(bound)); }

  /// Mostly short, so that decisions are frequent, and now and then up to the largest.
  int any_length() {
    const int kind = below(64);
    const int longest = kind == 0 ? build_.largest_flits : kind < 32 ? 16 : 48;
    return kMinFlits + below(std::min(longest, build_.largest_flits) - kMinFlits + 1);
  }

  TestPacket& add(Cycle due, int input, int output, int lane, int flits) {
    int lid = 0;
    while (lid == 0 || traffic.routes[lid] != output) lid = below(kDestinations);
    return traffic.packets.emplace_back(TestPacket{due, input, output, static_cast<Lid>(lid),
                                                   static_cast<VirtualLane>(lane), flits});
  }

  /// Has `input` offer `percent` of its rate, to outputs from `first_output` to `last_output`.
  void offer(int input, int packets, int percent, int first_output, int last_output, int lanes) {
    Cycle due = below(kSlotCycles);
    for (; packets > 0; --packets) {
      const int flits = any_length();
      const int output = first_output + below(last_output - first_output + 1);
      add(due, input, output, below(lanes), flits);
      due += flits + below(2 * flits * (100 - percent) / percent + 1);
    }
  }

  /// Sinks that hold little more than the largest packet, and take half the wire's rate.
  void slow_down_sinks() {
    const auto largest = static_cast<std::uint32_t>(build_.largest_flits / kFlitsPerBlock + 1);
    traffic.sink = {largest + random_.below(8), 2 * kFlitsPerBlock, 2000};
  }

  Traffic traffic;

 private:
  const Build& build_;
  RandomStream& random_;
};

/// One packet at a time, between each pair of ports, from each cycle of a slot.
Traffic unloaded(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  Cycle due = kQuietCycles;
  for (int pair = 0; pair < kPorts * kPorts; ++pair) {
    for (int phase = 0; phase < kSlotCycles; ++phase) {
      const int flits = phase == pair ? build.largest_flits : builder.any_length();
      builder.add(due + phase, pair / kPorts, pair % kPorts, builder.below(build.lanes), flits);
      due += divide_up(flits, kSlotCycles) * kSlotCycles + kQuietCycles;
    }
  }
  return builder.traffic;
}

/// More is lost than a buffer holds, so the packets between get through only if FCTBS repairs it.
Traffic lost_packets(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  Cycle due = kQuietCycles;
  for (int lost = 0; lost <= build.lane_blocks; lost += build.largest_flits / kFlitsPerBlock) {
    for (int input = 0; input < kPorts; ++input) {
      builder.add(due, input, 0, 0, build.largest_flits).is_lost = true;
      due += build.largest_flits + kQuietCycles;
      const int flits = builder.any_length();
      builder.add(due, input, builder.below(kPorts), 0, flits);
      due += flits + kQuietCycles;
    }
  }
  return builder.traffic;
}

/// One flow into a small buffer sends more than the counters can count.
Traffic credit_wrap(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  builder.slow_down_sinks();
  builder.traffic.sink.cycles_per_block = 0;
  builder.traffic.sink.longest_pause = 0;
  const int input = builder.below(kPorts);
  const int lane = builder.below(build.lanes);
  for (std::uint32_t blocks = 0; blocks <= kCreditMask + build.lane_blocks;) {
    // A flit over whole blocks spends credit fastest.
    const int flits = std::min(1 + kFlitsPerBlock * (1 + builder.below(3)), build.largest_flits);
    blocks += builder.add(0, input, (input + 1) % kPorts, lane, flits).blocks();
  }
  return builder.traffic;
}

/// Three inputs saturate the fourth port.
template <bool OnEveryLane>
Traffic incast(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  const int output = builder.below(kPorts);
  for (int input = 0; input < kPorts; ++input) {
    if (input == output) continue;
    builder.offer(input, 200, 100, output, output, OnEveryLane ? build.lanes : 1);
  }
  return builder.traffic;
}

/// Two inputs send to the other two ports.
template <int Percent, bool SlowSinks>
Traffic two_to_two(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  if (SlowSinks) builder.slow_down_sinks();
  const int first_output = 2 * builder.below(2);
  for (const int input : {2 - first_output, 3 - first_output}) {
    builder.offer(input, 500, Percent, first_output, first_output + 1, build.lanes);
  }
  return builder.traffic;
}

/// Every port sends to every port, so flow control shares each wire with data.
template <int Percent, bool SlowSinks>
Traffic all_to_all(const Build& build, RandomStream& random) {
  Builder builder(build, random);
  if (SlowSinks) builder.slow_down_sinks();
  for (int input = 0; input < kPorts; ++input) {
    builder.offer(input, 500, Percent, 0, kPorts - 1, build.lanes);
  }
  return builder.traffic;
}

}  // namespace

Build::Build(const Parameters& parameters) {
  for (const auto& [name, value] : {std::pair("Lanes", &lanes),
                                    {"Entries", &entries},
                                    {"LaneBlocks", &lane_blocks},
                                    {"OutputFlits", &output_flits},
                                    {"LargestFlits", &largest_flits}}) {
    if (parameters.count(name) != 0) *value = static_cast<int>(parameters.at(name));
  }
}

std::vector<Scenario> scenarios() {
  return {
      {"unloaded", unloaded},
      {"lost_packets", lost_packets},
      {"credit_wrap", credit_wrap},
      {"incast", incast<false>},
      {"lanes", incast<true>},
      {"crossing", two_to_two<90, false>},
      {"back_pressure", two_to_two<100, true>},
      {"half_load", all_to_all<50, false>},
      {"saturated", all_to_all<100, false>},
      {"congested", all_to_all<100, true>},
  };
}

}  // namespace inflight::switch_bench
