#include "models/link/lane_tables.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/link/link_config.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxEntries = 64;
constexpr int kOpenSmWeight = 4;

int number_up_to(const std::string& text, int highest, const char* what) {
  const std::int64_t number = parse_quantity(text, Unit::Count);
  if (number > highest) throw InputError(fmt::format("{} {} is over {}", what, number, highest));
  return static_cast<int>(number);
}

void require_lane(VirtualLane lane, const LinkConfig& link, const char* key) {
  if (lane < link.lanes) return;
  throw InputError(fmt::format("{} names lane {}, but link.lanes is {}; raise that to {}", key,
                               lane, link.lanes, lane + 1));
}

}  // namespace

ArbitrationTable parse_arbitration_table(const std::string& text) {
  ArbitrationTable table;
  if (lower_case(text) == "none") return table;
  for (const std::string& entry : split(text, ",; ")) {
    const std::vector<std::string> parts = split(entry, ":");
    if (parts.size() != 2) {
      throw InputError(
          fmt::format("'{}' is not LANE:WEIGHT; write a table like 0:64,1:192", entry));
    }
    const auto lane = static_cast<VirtualLane>(number_up_to(parts[0], kMaxLanes - 1, "lane"));
    if (const int weight = number_up_to(parts[1], 255, "weight"); weight > 0) {
      table.push_back({lane, weight});
    }
  }
  if (table.size() > kMaxEntries) throw InputError("a table has at most 64 entries");
  return table;
}

unsigned parse_lane_set(const std::string& text) {
  unsigned lanes = 0;
  if (lower_case(text) == "none") return lanes;
  for (const std::string& lane : split(text, ",; "))
    lanes |= 1U << number_up_to(lane, kMaxLanes - 1, "lane");
  if (lanes == 0) throw InputError("it names no lane; write it like 3,4, or none");
  return lanes;
}

LaneMap parse_lane_map(const std::string& text) {
  const std::vector<std::string> lanes = split(text, ",; ");
  if (lanes.empty() || lanes.size() > kServiceLevels) {
    throw InputError(fmt::format("'{}' is not a list of 1 to 16 lanes; write it like 0,1,1", text));
  }
  LaneMap map{};
  for (std::size_t level = 0; level < map.size(); ++level) {
    map[level] =
        static_cast<VirtualLane>(number_up_to(lanes[level % lanes.size()], kMaxLanes - 1, "lane"));
  }
  return map;
}

LaneTables::LaneTables(ArbitrationTable its_high, ArbitrationTable its_low, int limit, bool carries)
    : high(std::move(its_high)), low(std::move(its_low)), high_limit(limit), carry_weight(carries) {
  for (const ArbitrationTable* table : {&high, &low}) {
    for (const ArbitrationEntry& entry : *table) served |= 1U << entry.lane;
  }
}

LaneTables::LaneTables(const LinkConfig& link)
    : high_limit(static_cast<int>(link.high_limit)), carry_weight(link.carry_weight) {
  for (int level = 0; level < kServiceLevels; ++level)
    lane_of[level] = static_cast<VirtualLane>(level % link.lanes);
  if (link.sl_to_vl != "auto") lane_of = parse_lane_map(link.sl_to_vl);
  for (const VirtualLane lane : lane_of) require_lane(lane, link, "link.sl_to_vl");

  if (link.high_table != "auto") {
    high = parse_arbitration_table(link.high_table);
  } else if (link.low_table == "auto") {
    high = {{0, kOpenSmWeight}};
  }
  for (const ArbitrationEntry& entry : high) {
    require_lane(entry.lane, link, "link.arbitration.high");
    served |= 1U << entry.lane;
  }
  if (link.low_table != "auto") low = parse_arbitration_table(link.low_table);
  for (VirtualLane lane = 0; link.low_table == "auto" && lane < link.lanes; ++lane) {
    if (!serves(lane)) low.push_back({lane, kOpenSmWeight});
  }
  for (const ArbitrationEntry& entry : low) {
    require_lane(entry.lane, link, "link.arbitration.low");
    served |= 1U << entry.lane;
  }
  strict = parse_lane_set(link.strict_lanes);
  if (const unsigned weightless = strict & ~served; weightless != 0) {
    throw InputError(
        fmt::format("link.arbitration.strict names lane {}, which is in no table; add it to "
                    "link.arbitration.low, and see link.lanes",
                    __builtin_ctz(weightless)));
  }
  const unsigned lossless = link.is_ethernet() ? parse_lane_set(link.pfc.priorities) : 0;
  if (lossless != 0)
    require_lane(static_cast<VirtualLane>(31 - __builtin_clz(lossless)), link,
                 "link.pfc.priorities");
}

}  // namespace inflight
