#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <vector>

#include "models/base/containers.h"
#include "models/base/percentile.h"
#include "testbenches/output/html/page.h"

namespace inflight::html {
namespace {

constexpr std::size_t kMaxGroupLanes = 16;
constexpr std::size_t kMaxPathLanes = 4;
constexpr std::size_t kMaxSpansInALane = 400;
constexpr std::size_t kIntervals = 400;

struct Span {
  double start;
  double end;
  const json::value* source;  ///< A call, or a segment of a critical path.
};

struct Lane {
  std::string job;
  std::string name;
  std::set<std::string> groups = {};
  std::vector<Span> spans = {};
  double busy = 0;  ///< The sum of its calls' times.
};

Span span_of(const json::value& item) {
  return {number_at(item, "start_ns"), number_at(item, "end_ns"), &item};
}

/// "dp" of "dp/3". A message's group is "0 to 4".
std::string family_of(const json::value& call) {
  const std::string group = text_at(call, "group");
  if (call.at("kind") == "sendrecv" && group.find(" to ") != std::string::npos) return "messages";
  return group.substr(0, group.find('/'));
}

/// In the order of their first calls.
template <class NameOf>
std::vector<Lane> lanes_by(const json::array& calls, const NameOf& name_of) {
  std::vector<Lane> lanes;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const json::value& call : calls) {
    const auto [place, is_new] =
        places.try_emplace({text_if_any(call, "job"), name_of(call)}, lanes.size());
    if (is_new) lanes.push_back({place->first.first, place->first.second});
    Lane& lane = lanes[place->second];
    lane.groups.insert(text_if_any(call, "job") + "/" + text_at(call, "group"));
    const Span& span = lane.spans.emplace_back(span_of(call));
    lane.busy = lane.busy + span.end - span.start;
  }
  return lanes;
}

std::vector<Lane> group_lanes(const json::array& calls) {
  std::vector<Lane> lanes =
      lanes_by(calls, [](const json::value& call) { return text_at(call, "group"); });
  if (lanes.size() > kMaxGroupLanes) lanes = lanes_by(calls, family_of);
  if (lanes.size() <= kMaxGroupLanes) return lanes;

  stable_sort_by(lanes, [](const Lane& lane) { return -lane.busy; });
  Lane others{"", "all others"};
  for (auto lane = lanes.begin() + kMaxGroupLanes - 1; lane != lanes.end(); ++lane) {
    others.groups.merge(lane->groups);
    append(others.spans, lane->spans);
  }
  lanes.resize(kMaxGroupLanes);
  lanes.back() = std::move(others);
  return lanes;
}

/// The share of each interval in which at least one span is under way.
std::vector<double> covered_shares(std::vector<Span> spans, double interval) {
  sort_by(spans, &Span::start);
  std::vector<double> shares(kIntervals);
  double reached = 0;
  for (const Span& span : spans) {
    const double from = std::max(span.start / interval, reached);
    reached = std::max(reached, std::min<double>(span.end / interval, kIntervals));
    for (double at = from; at < reached;) {
      const double next = std::min(std::floor(at) + 1, reached);
      shares[static_cast<std::size_t>(at)] += next - at;
      at = next;
    }
  }
  return shares;
}

/// Where kinds run at once they split the interval in proportion, so that they add up to the share
/// in which anything ran.
json::object fills_json(const std::vector<Span>& spans, double interval) {
  std::map<std::string, std::vector<Span>> by_kind;
  for (const Span& span : spans) by_kind[text_at(*span.source, "kind")].push_back(span);
  std::map<std::string, std::vector<double>> shares;
  std::vector<double> sums(kIntervals);
  for (const auto& [kind, own] : by_kind) {
    const std::vector<double>& each = shares[kind] = covered_shares(own, interval);
    std::transform(each.begin(), each.end(), sums.begin(), sums.begin(), std::plus<>());
  }
  const std::vector<double> any = covered_shares(spans, interval);
  json::object fills;
  for (const auto& [kind, each] : shares) {
    json::array values;
    for (std::size_t at = 0; at < kIntervals; ++at)
      values.emplace_back(sums[at] == 0 ? 0 : each[at] * any[at] / sums[at]);
    fills[kind] = std::move(values);
  }
  return fills;
}

json::object lane_json(const Lane& lane, double interval) {
  json::object item{{"job", lane.job},
                    {"name", lane.name},
                    {"groups", lane.groups.size()},
                    {"count", lane.spans.size()}};
  if (lane.spans.size() > kMaxSpansInALane) {
    item["fills"] = fills_json(lane.spans, interval);
    return item;
  }
  json::array spans;
  for (const Span& span : lane.spans) {
    json::object fields;
    for (const char* key :
         {"kind", "start_ns", "end_ns", "rank", "call", "bytes", "ranks", "algorithm"}) {
      if (const json::value* value = span.source->as_object().if_contains(key))
        fields[key] = *value;
    }
    spans.push_back(std::move(fields));
  }
  item["spans"] = std::move(spans);
  return item;
}

}  // namespace

json::object call_lanes(const json::value& result) {
  std::vector<Lane> lanes;
  const auto add_path = [&](const json::value& job) {
    Lane& lane = lanes.emplace_back(Lane{text_if_any(job, "name"), "critical path"});
    for (const json::value& segment : job.at("critical_path").at("segments").as_array())
      lane.spans.push_back(span_of(segment));
  };
  std::size_t paths_left_out = 0;
  if (const json::value* jobs = result.as_object().if_contains("jobs")) {
    for (const json::value& job : jobs->as_array()) {
      if (lanes.size() < kMaxPathLanes) add_path(job);
    }
    paths_left_out = jobs->as_array().size() - lanes.size();
  } else {
    add_path(result);
  }
  append(lanes, group_lanes(result.at("collectives").as_array()));
  std::stable_sort(lanes.begin(), lanes.end(), [](const Lane& a, const Lane& b) {
    return !a.job.empty() && (b.job.empty() || a.job < b.job);
  });

  double end = 1;
  for (const Lane& lane : lanes) {
    for (const Span& span : lane.spans) end = std::max(end, span.end);
  }
  const double interval = end / kIntervals;
  json::array list;
  for (const Lane& lane : lanes) list.push_back(lane_json(lane, interval));
  return {{"lanes", std::move(list)},
          {"interval_ns", interval},
          {"end_ns", end},
          {"paths_left_out", paths_left_out}};
}

json::array call_classes(const json::array& calls) {
  using Key = std::tuple<std::string, std::string, std::string, std::size_t, std::size_t>;
  std::map<Key, std::vector<double>> times;
  for (const json::value& call : calls) {
    times[{text_if_any(call, "job"), text_at(call, "kind"), text_at(call, "algorithm"),
           index_at(call, "ranks"), index_at(call, "bytes")}]
        .push_back(number_at(call, "end_ns") - number_at(call, "start_ns"));
  }
  std::multimap<double, json::object, std::greater<>> by_total;
  for (auto& [key, each] : times) {
    const auto& [job, kind, algorithm, ranks, bytes] = key;
    std::sort(each.begin(), each.end());
    by_total.emplace(std::accumulate(each.begin(), each.end(), 0.0),
                     json::object{{"job", job},
                                  {"kind", kind},
                                  {"algorithm", algorithm},
                                  {"ranks", ranks},
                                  {"bytes", bytes},
                                  {"calls", each.size()},
                                  {"min_ns", each.front()},
                                  {"p50_ns", percentile(each, 0.5)},
                                  {"p99_ns", percentile(each, 0.99)},
                                  {"max_ns", each.back()}});
  }
  json::array classes;
  for (auto& [total, each] : by_total) classes.push_back(std::move(each));
  return classes;
}

}  // namespace inflight::html
