#include "testbenches/analysis/explore/trace_window.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace inflight::explore {
namespace {

/// About a second of simulation.
constexpr double kMinHops = 5e6;
constexpr std::int64_t kMinCalls = 16;
constexpr std::int64_t kMinWidth = 4;
/// A window that costs more than this share of the whole saves too little.
constexpr double kMaxShare = 0.4;

/// Transfer time, by kind and power of two of the size.
using Mix = std::map<std::pair<std::string, int>, double>;

double total_of(const Mix& mix) {
  return std::accumulate(mix.begin(), mix.end(), 0.0,
                         [](double sum, const auto& part) { return sum + part.second; });
}

Mix mix_of(const std::vector<Mix>& calls, std::int64_t first, std::int64_t count) {
  Mix mix;
  for (std::int64_t call = first; call < first + count; ++call) {
    for (const auto& [sort, time] : calls[call]) mix[sort] += time;
  }
  return mix;
}

std::vector<Mix> calls_in(const json::object& result) {
  std::vector<Mix> calls;
  for (const json::value& row : result.at("collectives").as_array()) {
    const auto number = index_at(row, "call");
    if (number == 0) continue;
    calls.resize(std::max(calls.size(), number));
    const int magnitude = std::ilogb(number_at(row, "bytes") + 1);
    calls[number - 1][{text_at(row, "kind"), magnitude}] +=
        number_at(row, "end_ns") - number_at(row, "start_ns");
  }
  return calls;
}

bool is_long_and_whole(const json::object& result) {
  if (!result.contains("collectives") || result.contains("jobs")) return false;
  const json::value& config = result.at("config");
  return config.at("replay.calls") == "all" && config.at("replay.window") == "all" &&
         config.at("replay.repeat") == 1 &&
         result.at("totals").at("data_packet_hops").to_number<double>() >= kMinHops;
}

}  // namespace

std::optional<TraceWindow> representative_window(const json::object& result) {
  if (!is_long_and_whole(result)) return {};
  const std::vector<Mix> calls = calls_in(result);
  const auto count = static_cast<std::int64_t>(calls.size());
  if (count < kMinCalls) return {};
  const Mix whole = mix_of(calls, 0, count);
  const double whole_time = total_of(whole);
  const std::int64_t width = std::max(kMinWidth, count / 10);

  std::optional<TraceWindow> best;
  double best_likeness = 0;
  for (std::int64_t first = 0; first + width <= count;
       first += std::max<std::int64_t>(1, width / 16)) {
    const Mix mix = mix_of(calls, first, width);
    const double time = total_of(mix);
    if (time <= 0 || time > kMaxShare * whole_time) continue;
    double likeness = 0;
    for (const auto& [sort, part] : mix)
      likeness += std::min(part / time, whole.at(sort) / whole_time);
    if (likeness <= best_likeness) continue;
    best_likeness = likeness;
    best = {first + 1, first + width, count};
  }
  return best;
}

}  // namespace inflight::explore
