// What a call needs of a GPU and of its collective library.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;
using Kind = Resource::Kind;

/// From filling a slot of a connection until it is free again, over the longest way in the fabric.
Time slot_round_trip(const Evidence& evidence) {
  std::set<Tier> tiers;
  Time time = 2 * evidence.gpu.proxy_latency;
  for (const CableEnd& end : evidence.topology().all_ports()) {
    // There and back, a packet crosses each tier four times.
    if (tiers.insert(evidence.cable(end).tier).second)
      time += 4 * evidence.config().link_at(evidence.cable(end)).latency();
  }
  return time;
}

/// Otherwise a connection's slots already hold all that a rank has to pass on at a time.
bool has_several_chunks(const CallRecord& call) {
  const bool is_whole = call.kind == CollectiveKind::SendRecv ||
                        call.kind == CollectiveKind::Broadcast ||
                        call.kind == CollectiveKind::Reduce;
  const Bytes hops = Bytes{call.ranks} * (is_whole ? 1 : 2 * call.ranks);
  return call.bytes / hops > 2 * call.tuning.chunk * call.tuning.channels;
}

Advice faster_steps(const Evidence& evidence) {
  const Adviser& adviser = evidence.adviser;
  const Protocol protocol = evidence.activity.longest_call->tuning.protocol;
  const std::string name(name_of(protocol));
  const Advice loads =
      protocol == Protocol::Simple
          ? together(adviser.raise("node.warp_load_rate"), adviser.raise("node.warp_add_rate"))
          : adviser.lower("collective.round_time." + name);
  return together(loads, adviser.lower("collective.step_time." + name));
}

std::string place_of(const std::string& node) {
  return "GPU " + node.substr(std::string_view("gpu").size());
}

/// Calls that overlap have thread blocks and connections of their own.
double of_its_calls(const Evidence& evidence, const Statistics& gpu, Time time) {
  return share_of(time, std::max(evidence.activity.of_one_rank, gpu[kInCalls]));
}

Resource thread_blocks(const Evidence& evidence) {
  const auto at_work = [&](const auto& gpu) {
    return std::max(of_its_calls(evidence, gpu.second, gpu.second[kCopying]),
                    of_its_calls(evidence, gpu.second, gpu.second[kWorking]));
  };
  const auto busiest = max_by(evidence.activity.gpus.children(), at_work);
  const Statistics& gpu = busiest->second;
  const double taken = at_work(*busiest);
  const double copying = of_its_calls(evidence, gpu, gpu[kCopying]);
  const double stepping = of_its_calls(evidence, gpu, gpu[kStepping]);
  const Advice faster_copies = evidence.adviser.raise("node.channel_rate");
  const Advice first = copying >= stepping ? faster_copies : faster_steps(evidence);
  const Advice second = copying >= stepping ? faster_steps(evidence) : faster_copies;
  const std::string place = place_of(busiest->first);
  const Finding finding{
      "gpu",
      place,
      0,
      fmt::format("{}'s thread blocks were at work {} of the time", place, percent(taken)),
      2 * std::min(copying, stepping) > taken ? together(first, second) : first,
      {fmt::format("they loaded and stored for {}, and waited for loads and barriers for {}",
                   percent(copying), percent(stepping))}};
  Resource resource{"thread blocks", Kind::Server, taken, saying(finding)};
  resource.should_keep_line_rate = false;
  resource.is_part_of_latency = stepping > copying;
  return resource;
}

}  // namespace

void add_gpus(const Evidence& evidence, Resources& resources) {
  const Statistics::Children& gpus = evidence.activity.gpus.children();
  if (gpus.empty() || evidence.activity.longest_call == nullptr) return;
  const Adviser& adviser = evidence.adviser;
  const int in_fabric = resources.most_taken();
  // `what` completes "GPU 3's ... 40% of the time". With a `unit`, `use` counts things that take
  // that long on one connection.
  const auto resource = [&](std::string_view part, const char* kind, const Metric& use,
                            const char* what, Advice advice, std::optional<Time> unit = {}) {
    const auto share = [&](const auto& gpu) {
      const Time time = gpu.second[use] * unit.value_or(1);
      return unit ? of_its_calls(evidence, gpu.second, time) : evidence.of_a_rank(time);
    };
    const auto busiest = max_by(gpus, share);
    const std::string place = place_of(busiest->first);
    const double taken = share(*busiest);
    const Finding finding{kind, place, 0,
                          fmt::format("{}'s {} {} of the time", place, what, percent(taken)),
                          std::move(advice)};
    Resource made{part, Kind::Server, taken, saying(finding)};
    made.should_keep_line_rate = false;
    return made;
  };
  for (const Metric& direction : {kNvlinkSending, kNvlinkReceiving}) {
    resources.add(resource("nvlink", "nvlink", direction, "NVLink was busy",
                           adviser.raise("node.nvlink.rate")));
  }
  resources.add(thread_blocks(evidence));
  const Advice proxy = because("send fewer and larger messages, or use a faster CPU",
                               adviser.lower("collective.proxy_time"));
  resources.add(resource("proxy", "proxy", kInProxy, "proxy thread was busy",
                         evidence.activity.longest_call->tuning.protocol == Protocol::LL
                             ? together(proxy, adviser.raise("collective.proxy_scan_rate"))
                             : proxy));
  resources.add(resource("proxy", "proxy", kPassingSlices,
                         "slices on one connection were with a proxy thread", proxy, 1));
  resources.add(resource(
      "library", "proxy", kInLibrary, "host was in the collective library",
      together(adviser.lower("sharp.host.operation_time"), adviser.lower("sharp.host.call_time"))));

  if (const CallRecord& call = *evidence.activity.longest_call; has_several_chunks(call)) {
    Resource slots = resource(
        "connection", "window", kConnectionLaps, "connections had all their slots in flight",
        adviser.raise("collective.chunk", 2 * static_cast<double>(call.tuning.chunk)),
        slot_round_trip(evidence));
    slots.kind = Kind::Holder;
    slots.need = slots.taken;
    resources.add(std::move(slots));
  }
  Resource operations = resource("operations", "window", kAwaitingOperation,
                                 "messages waited for an outstanding operation of their tree",
                                 adviser.raise("sharp.llt.group_operations"));
  operations.kind = Kind::Holder;
  operations.next = {in_fabric};
  resources.add(std::move(operations));
}

}  // namespace inflight
