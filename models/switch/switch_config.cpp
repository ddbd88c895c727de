#include "models/switch/switch_config.h"

#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/link/ethernet.h"
#include "models/switch/shared_buffer/admission_block.h"

namespace inflight {
namespace {

bool is_ethernet(const Settings& all) { return all.entry("link.layer").text() == "ethernet"; }

bool has_pfc(const Settings& all) {
  return is_ethernet(all) && parse_lane_set(all.entry("link.pfc.priorities").text()) != 0;
}

bool routing_ignores_load(const Settings& all) {
  const std::string routing = all.entry("fabric.routing").text();
  return routing == "static" || routing == "ecmp";
}

}  // namespace

SwitchConfig::SwitchConfig() { apply_defaults(*this); }

void SwitchConfig::declare(Settings& settings) {
  const IdleRules on_ethernet = needs("link.layer", {"infiniband"}, Feature::LinkLayer);
  const IdleRules without_fecn = idle_if([this](auto&) { return fecn.threshold == 0; },
                                         "switch.fecn.threshold is 0", Feature::InputQueues);
  settings.add_idle_rules("switch", needs(Feature::Switches) | needs(Feature::Hardware));
  settings.add_idle_rules("switch.stage", needs(Feature::InfinibandTiming));
  settings.add_idle_rules("switch.fecn", on_ethernet);
  settings.add(ports, Unit::Count,
               {"switch.ports", "64", "2", "256", Origin::Published, "Ports of each switch."});
  settings.add_power_of_two(
      split, Unit::Count,
      {"switch.split", "1", "1", "4", Origin::Scenario,
       "HCAs that share one switch port. Each gets that share of its rate and its input buffers."});
  settings.add(
      clock, Unit::Clock,
      {"switch.clock", "1GHz", "100MHz", "10GHz", Origin::Assumed,
       "Core clock. A port passes at most one packet a cycle.", needs(Feature::InfinibandTiming)});
  const auto stage = [&](std::int64_t& cycles, const std::string& name, const char* initial,
                         const std::string& work) {
    settings.add(cycles, Unit::Count,
                 {"switch.stage." + name, initial, "1", "10000", Origin::Assumed,
                  "Cycles to " + work + "."});
  };
  stage(stages.receive, "receive", "35", "take in and parse a packet's headers");
  stage(stages.route, "route", "20", "look up its output port");
  stage(stages.enqueue, "enqueue", "15", "link it into its input queue");
  stage(stages.allocate, "allocate", "10", "match its input to its output");
  stage(stages.crossbar, "crossbar", "20", "carry its head over the crossbar");
  stage(stages.transmit, "transmit", "30", "go from the output arbiter to the link");
  settings.add(
      vl_buffer, Unit::Size,
      {"switch.vl_buffer", "128KiB", "64B", "1GiB", Origin::Assumed,
       "Input buffer of one virtual lane of one port. With a shared buffer, the lane's reserve.",
       on_ethernet});
  settings.add(shared_buffer, Unit::Size,
               {"switch.shared_buffer", "0B", "0B", "1GiB", Origin::Assumed,
                "Input buffer of each port that all its lanes borrow from.", on_ethernet});
  settings.add(shared_alpha, {"switch.shared_alpha", "4", "0.01", "1000", Origin::Assumed,
                              "A lane borrows up to this many times what is then left free.",
                              idle_if([this](auto&) { return shared_buffer == 0; },
                                      "switch.shared_buffer is 0", Feature::InputQueues)});
  settings.add(
      buffer_policy, {},
      {"switch.buffer_policy", "dynamic", "", "", Origin::Assumed,
       "How a pool of buffer is shared out: an Ethernet switch's, or switch.shared_buffer. "
       "dynamic: by alpha times what is free. static: in equal parts.",
       idle_if([this](auto& all) { return !is_ethernet(all) && shared_buffer == 0; },
               "switch.shared_buffer is 0", Feature::InputQueues)});
  for (const char* alpha :
       {"switch.shared_alpha", "switch.buffer.alpha", "switch.buffer.lossy_alpha"})
    settings.add_idle_rules(alpha, needs("switch.buffer_policy", {"dynamic"}));
  settings.add(
      output_buffer, Unit::Size,
      {"switch.output_buffer", "16KiB", "64B", "1GiB", Origin::Assumed,
       "Room for packets of one lane that have crossed and wait for their port.", on_ethernet});
  settings.add(head_lifetime, Unit::Duration,
               {"switch.head_lifetime", "1073741824ns", "0ns", "100s", Origin::Published,
                "How long a packet may wait for credit at the head of an output lane before it is "
                "discarded. 0 is for ever; the default is OpenSM's.",
                on_ethernet});
  settings.add(forwarding, {"cut_through", "store_and_forward"},
               {"switch.forwarding", "cut_through", "", "", Origin::Published,
                "Whether the pipeline starts at a packet's head or at its tail."});
  settings.add(packet_rate, Unit::Pace,
               {"switch.packet_rate", "66500M/s", "1M/s", "1000G/s", Origin::Published,
                "Packets that the whole chip can look up each second.", needs(Feature::Timing)});
  settings.add(fecn.threshold, Unit::Size,
               {"switch.fecn.threshold", "auto", "0B", "1GiB", Origin::Assumed,
                "Backlog for an output above which its packets are marked. 0 marks none. auto: "
                "32KiB with congestion control, otherwise 0."});
  settings.add(fecn.gap, Unit::Count,
               {"switch.fecn.gap", "0", "0", "65535", Origin::Assumed,
                "Mean number of packets left unmarked between two marks.", without_fecn});
  settings.add(fecn.least_packet, Unit::Size,
               {"switch.fecn.least_packet", "256B", "0B", "4KiB", Origin::Assumed,
                "Shorter packets are never marked.", without_fecn});
  settings.add(queueing, {"voq", "fifo"},
               {"switch.queueing", "voq", "", "", Origin::Assumed,
                "A queue for each output in every input lane, or one queue for all.", on_ethernet});
  settings.add(speedup, {"switch.speedup", "2", "1", "64", Origin::Assumed,
                         "Crossbar speed over the speed of the fastest port.",
                         needs(Feature::InfinibandTiming) | on_ethernet});
  settings.add(cell, Unit::Size,
               {"switch.cell", "256B", "0B", "1KiB", Origin::Assumed,
                "A packet no longer than this can cross between the cells of a longer one. With 0B "
                "no packets interleave, and one can starve.",
                needs(Feature::InfinibandTiming) | on_ethernet});
  settings.add(
      allocator, {},
      {"switch.allocator", "islip", "", "", Origin::Assumed,
       "How inputs are matched to outputs: islip, round_robin or oldest_first.", on_ethernet});
  settings.add(allocator_iterations, Unit::Count,
               {"switch.allocator_iterations", "1", "1", "16", Origin::Assumed,
                "Rounds of matching in each cycle, for islip and round_robin.",
                on_ethernet | idle_if([this](auto&) { return allocator == "oldest_first"; },
                                      "switch.allocator is oldest_first", Feature::InputQueues)});
  settings.add(flowlet_gap, Unit::Duration,
               {"switch.flowlet_gap", "10us", "0ns", "1s", Origin::Assumed,
                "With flowlet routing, a flow that has been silent this long may change its path.",
                needs("fabric.routing", {"flowlet"}, Feature::FlowletRouting)});
  settings.add(
      load_grade, Unit::Duration,
      {"switch.load_grade", "0ns", "0ns", "1s", Origin::Assumed,
       "Adaptive routing grades ports by their wait in steps of this, and deals each destination's "
       "packets round those of the best grade. 0 takes the very least, by a hash among equals.",
       needs("fabric.routing", {"adaptive"}, Feature::AdaptiveRouting)});
  settings.add(
      notification_interval, Unit::Duration,
      {"switch.notification_interval", "0ns", "0ns", "1s", Origin::Assumed,
       "How often a switch tells its neighbours of its ports' queues and failures, for "
       "adaptive and flowlet routing, but never so often as to take over 2% of a link. 0 is never.",
       idle_if(routing_ignores_load, "fabric.routing is {fabric.routing}", Feature::LoadReports)});
  declare_ethernet(settings);
}

void SwitchConfig::declare_ethernet(Settings& settings) {
  const IdleRules on_infiniband = needs("link.layer", {"ethernet"}, Feature::LinkLayer);
  const IdleRules without_ecn =
      idle_if([this](auto& all) { return is_ethernet(all) && !ecn.marks; },
              "switch.ecn.marks is false", Feature::Ecn);
  settings.add_idle_rules("switch.buffer", on_infiniband);
  settings.add_idle_rules("switch.ecn", on_infiniband);
  settings.add_idle_rules("switch.pfc", on_infiniband | needs(Feature::Pfc));
  settings.add(buffer.size, Unit::Size,
               {"switch.buffer.size", "160MB", "16KiB", "1GiB", Origin::Published,
                "An Ethernet switch's shared buffer. The pools get what the cabled ports' reserves "
                "and headroom leave."});
  settings.add(buffer.cell, Unit::Size,
               {"switch.buffer.cell", "192B", "64B", "1KiB", Origin::Published,
                "Its unit. A frame takes whole cells."});
  settings.add(buffer.reserve, Unit::Size,
               {"switch.buffer.reserve", "6KiB", "0B", "16MiB", Origin::Assumed,
                "What each priority of each port has to itself: at its input if lossless, and "
                "otherwise at its output."});
  settings.add(buffer.headroom, Unit::Size,
               {"switch.buffer.headroom", "auto", "0B", "512MiB", Origin::Scenario,
                "Room for what arrives after a pause is due, for each lossless priority of each "
                "port. auto: the most that its cable and rate can need.",
                needs(Feature::Pfc)});
  const auto check_alpha = [](const std::string& text) { parse_alpha(text); };
  const std::string alphas = "a power of two from 1/128 to 64, or inf";
  settings.add_text(buffer.alpha, alphas, check_alpha,
                    {"switch.buffer.alpha", "1", "", "", Origin::Assumed,
                     "An input's lossless priority is paused when it has this many times what is "
                     "free of its pool.",
                     needs(Feature::Pfc)});
  settings.add_text(buffer.lossy_alpha, alphas, check_alpha,
                    {"switch.buffer.lossy_alpha", "8", "", "", Origin::Assumed,
                     "The same for a lossy output queue, which then drops."});
  settings.add(buffer.lossy_share,
               {"switch.buffer.lossy_share", "0.25", "0", "1", Origin::Assumed,
                "The lossy pool's share of both pools, where there are priorities of both kinds.",
                needs(Feature::Pfc)});
  settings.add(
      buffer.xon_offset, Unit::Size,
      {"switch.buffer.xon_offset", "19KiB", "0B", "64MiB", Origin::Assumed,
       "A pause ends when the headroom is empty and the input is this far under its threshold.",
       needs(Feature::Pfc)});
  settings.add(buffer.clock, Unit::Clock,
               {"switch.buffer.clock", "auto", "100MHz", "500GHz", Origin::Assumed,
                "The buffer admits or releases one packet a cycle. auto: twice switch.packet_rate, "
                "which stands for a design that does many at once. The admission RTL is one "
                "block, and then runs on switch.clock.",
                needs(Feature::EthernetTiming)});
  settings.add(ecn.marks, {"switch.ecn.marks", "true", "", "", Origin::Scenario,
                           "Whether data is marked by the depth of the queue that it joins."});
  settings.add(ecn.kmin, Unit::Size,
               {"switch.ecn.kmin", "150kB", "0B", "512MiB", Origin::Published,
                "Up to this depth nothing is marked.", without_ecn});
  settings.add(ecn.kmax, Unit::Size,
               {"switch.ecn.kmax", "1500kB", "0B", "512MiB", Origin::Published,
                "Beyond this depth everything is.", without_ecn});
  settings.add(ecn.pmax,
               {"switch.ecn.pmax", "1", "0", "1", Origin::Assumed,
                "The share that is marked at kmax, rising evenly from kmin.", without_ecn});
  settings.add(watchdog, Unit::Duration,
               {"switch.pfc.watchdog", "0ns", "0ns", "100s", Origin::Scenario,
                "A queue that has been paused this long is discarded. 0 is never; a PFC deadlock "
                "then stops the run."});
  settings.add(watchdog_restore, Unit::Duration,
               {"switch.pfc.restore", "200ms", "0ns", "100s", Origin::Published,
                "How long it then goes on discarding.",
                idle_if([this](auto& all) { return has_pfc(all) && watchdog == 0; },
                        "switch.pfc.watchdog is 0", Feature::Pfc)});
}

int parse_alpha(const std::string& text) {
  if (lower_case(text) == "inf") return AdmissionBlock::kEndlessAlpha;
  const std::vector<std::string> parts = split(text, "/");
  const double alpha =
      parts.size() == 2 ? parse_ratio(parts[0]) / parse_ratio(parts[1]) : parse_ratio(text);
  for (int code = 0; code < AdmissionBlock::kEndlessAlpha; ++code) {
    if (alpha == std::ldexp(1.0, code - AdmissionBlock::kAlphaOne)) return code;
  }
  throw InputError("'" + text +
                   "' is not a power of two from 1/128 to 64, or inf; write it like 1/8 or 4");
}

}  // namespace inflight
