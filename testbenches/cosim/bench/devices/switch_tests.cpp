// What a switch is given by "inflight verify". SwitchTraffic holds any design to the link's rules.
// The expectations here are the timing that docs/rtl-switch.md claims for ours.

#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/cosim/bench/devices/switch_traffic.h"
#include "testbenches/cosim/devices/device_contract.h"

namespace inflight {
namespace {

using Passages = std::vector<const Passage*>;

constexpr Bytes kFull = 4096;
constexpr Bytes kFullBlocks = 65;
constexpr double kHeadCycles = 10;
/// From one connection's last word to the first of the next.
constexpr double kTurnaround = 3;
constexpr double kBurstWords = 16;

double cycles(Time time) { return static_cast<double>(time) / kCycle; }

double words_of(const DeviceTest& test, const Passage& passage) {
  return static_cast<double>(
      divide_up(static_cast<Bytes>(passage.frame.bytes.size()), test.parameter("Bytes")));
}

template <class Predicate>
Passages those(const SwitchTraffic& traffic, const Predicate& is_chosen) {
  Passages chosen;
  for (const Passage* passage : traffic.delivered()) {
    if (is_chosen(*passage)) chosen.push_back(passage);
  }
  return chosen;
}

Passages of_flow(const SwitchTraffic& traffic, std::size_t flow) {
  return those(traffic, [&](const Passage& passage) { return passage.flow == flow; });
}

/// The mean, from one packet's start to the next.
double period_of(const Passages& passages) {
  return cycles(passages.back()->left - passages.front()->left) /
         static_cast<double>(passages.size() - 1);
}

double longest_wait(const Passages& passages) {
  double longest = 0;
  for (const Passage* each : passages)
    longest = std::max(longest, cycles(each->left - each->came()));
  return longest;
}

void expect_line_rate(const SwitchTraffic& traffic, const Passages& passages) {
  const double on_wire = cycles(traffic.wire_time(*passages.front()));
  expect_within("the cycles from one packet to the next", period_of(passages), on_wire - 0.1,
                1.01 * on_wire);
}

/// Any `count` packets in a row, from the second lap to the last but one, are of different flows.
void expect_turns(const Passages& passages, std::size_t count) {
  for (std::size_t index = 2 * count; index + 2 * count < passages.size(); ++index) {
    for (std::size_t back = 1; back < count; ++back) {
      if (passages[index]->flow == passages[index - back]->flow)
        throw RtlFault(
            fmt::format("flow {} had two turns before a rival had one", passages[index]->flow));
    }
  }
}

int rivals_of(const DeviceTest& test) { return std::min(test.parameter("Ports"), 8); }

void unloaded(DeviceTest& test) {
  SwitchScript script;
  const int ports = test.parameter("Ports");
  constexpr std::array<Bytes, 7> kPayloads{0, 36, 40, 41, 104, 1000, kFull};
  for (int pair = 0; pair < ports * std::min(ports, 256 / ports); ++pair) {
    const Bytes payload = kPayloads[pair % kPayloads.size()];
    script.flows.push_back({pair % ports, (pair / ports + pair) % ports,
                            static_cast<VirtualLane>(pair % bench_lanes(test)), 1, payload,
                            (pair + 1) * 150 * kCycle});
  }
  const SwitchTraffic traffic(test, script);
  test.outcome.remark = fmt::format("a head takes {} cycles", longest_wait(traffic.delivered()));
  for (std::size_t index = 0; test.is_ours() && index < script.flows.size(); ++index) {
    const Passage& passage = *traffic.delivered()[index];
    expect_within("the latency in cycles", cycles(passage.left - passage.came()), kHeadCycles,
                  kHeadCycles);
    const CreditReturned& credit = traffic.credits().at(index);
    const double after_tail = cycles(credit.at - passage.came() - traffic.wire_time(passage));
    // On the packet's own output, the credit follows it.
    expect_within("the cycles from a tail to its credit", after_tail, 3, kHeadCycles + 1);
  }
}

SwitchScript permutation(const DeviceTest& test, int packets, Bytes payload, double load) {
  SwitchScript script;
  script.load = load;
  const int ports = test.parameter("Ports");
  for (int port = 0; port < ports; ++port)
    script.flows.push_back({port, (port + 1) % ports, 0, packets, payload, 20 * kCycle});
  return script;
}

void line_rate(DeviceTest& test) {
  const SwitchTraffic traffic(test, permutation(test, 80, kFull, SwitchScript().load));
  if (test.is_ours()) expect_line_rate(traffic, of_flow(traffic, 0));
}

/// The links are as fast as the ports, so the crossbar is the limit.
void datapath(DeviceTest& test) {
  const SwitchTraffic traffic(test, permutation(test, 30, kFull, 1));
  const Passages passages = of_flow(traffic, 0);
  const double words = words_of(test, *passages.front());
  if (test.is_ours())
    expect_within("the cycles for each packet", period_of(passages), words + kTurnaround - 0.1,
                  words + kTurnaround + 0.1);
}

void short_packets(DeviceTest& test) {
  SwitchScript script = permutation(test, 600, 0, 1);
  script.flows.resize(1);
  const SwitchTraffic alone(test, script);
  const double burst = (kBurstWords + kTurnaround) / kBurstWords;
  if (test.is_ours())
    expect_within("the cycles for each packet", period_of(alone.delivered()), burst - 0.02,
                  burst + 0.02);

  // Each wire now carries flow control too.
  const SwitchTraffic both_ways(test, permutation(test, 600, 36, 1));
  if (test.is_ours())
    expect_within("the cycles for each packet", period_of(of_flow(both_ways, 0)), 1.1, 2.1);
}

void incast(DeviceTest& test) {
  for (const int lanes : {1, bench_lanes(test)}) {
    SwitchScript script;
    script.lanes = test.pins["lanes_i"].exists() ? lanes : 0;
    for (int port = 0; port < rivals_of(test); ++port)
      script.flows.push_back(
          {port, 0, static_cast<VirtualLane>(lanes - 1), 16, kFull, 20 * kCycle});
    const SwitchTraffic traffic(test, script);
    if (!test.is_ours()) continue;
    expect_line_rate(traffic, traffic.delivered());
    expect_turns(traffic.delivered(), script.flows.size());
  }
}

/// One input feeds outputs that each take only part of what it brings.
void outcast(DeviceTest& test) {
  SwitchScript script;
  script.peer_blocks = kFullBlocks;
  script.output_blocks = 0;
  script.lane_blocks = 2048;
  script.hold = [](int, VirtualLane) { return 2 * kCycle; };
  for (int port = 0; port < rivals_of(test); ++port)
    script.flows.push_back({0, port, 0, 12, kFull, 20 * kCycle});
  const SwitchTraffic traffic(test, script);
  if (test.is_ours()) expect_line_rate(traffic, traffic.delivered());

  // The outputs get no credit at first. Then they all want the input at once, again and again.
  std::vector<bool> has_waited(script.flows.size());
  script.load = 1;
  script.hold = [&](int port, VirtualLane) {
    return has_waited[port] ? 0 : (has_waited[port] = true, 2500 * kCycle);
  };
  script.flows.resize(std::min<std::size_t>(script.flows.size(), 3));
  for (BenchFlow& flow : script.flows) flow.packets = 2048 / kFullBlocks / 4;
  const SwitchTraffic backlog(test, script);
  const Passages& all = backlog.delivered();
  for (std::size_t flow = 0; test.is_ours() && flow < script.flows.size(); ++flow) {
    expect_within("the cycles from an output's last packet to the last of all",
                  cycles(all.back()->left - of_flow(backlog, flow).back()->left), 0,
                  4 * (words_of(test, *all.back()) + kTurnaround));
  }
}

/// Flow control has less of the wire than it could use, so its lanes must take turns.
void credit_turns(DeviceTest& test) {
  SwitchScript script;
  script.load = 1;
  const int lanes = std::min(bench_lanes(test), 3);
  script.flows.push_back({1, 0, 0, 900, 0, 20 * kCycle});
  for (int lane = 0; lane < lanes; ++lane)
    script.flows.push_back({0, 1, static_cast<VirtualLane>(lane), 200, 0, 20 * kCycle});
  const SwitchTraffic traffic(test, script);
  if (!test.is_ours()) return;
  // It also has the beats that the crossbar leaves idle.
  const auto updates = std::count_if(traffic.credits().begin(), traffic.credits().end(),
                                     [](const CreditReturned& credit) { return credit.port == 0; });
  expect_within("the updates among 900 packets", static_cast<double>(updates), lanes,
                900 * (1.0 / 8 + kTurnaround / kBurstWords));
  for (int lane = 0; lane < lanes; ++lane) {
    double most = 0;
    for (const CreditReturned& credit : traffic.credits()) {
      if (credit.port == 0 && credit.lane == lane)
        most = std::max(most, static_cast<double>(credit.blocks));
    }
    // One beat in nine is flow control's, and the lane may have a burst between two of its turns.
    expect_within("the most blocks in one update", most, 2, 9 * lanes + kBurstWords);
  }
}

void lanes(DeviceTest& test) {
  const int count = std::min(bench_lanes(test), rivals_of(test));
  SwitchScript script;
  for (int lane = 0; lane < count; ++lane)
    script.flows.push_back({lane, 0, static_cast<VirtualLane>(lane), 20, kFull, 20 * kCycle});
  // Where the wire is the limit the transmitter chooses, and otherwise the allocator.
  for (const double load : {0.5, 1.0}) {
    script.load = load;
    const SwitchTraffic traffic(test, script);
    if (test.is_ours()) expect_turns(traffic.delivered(), count);
  }
}

/// Lane 0 gets no credit for a long time. It must fill just its buffers, and hold no other back.
void back_pressure(DeviceTest& test) {
  constexpr Time kHold = 3000 * kCycle;
  const auto other = static_cast<VirtualLane>(bench_lanes(test) - 1);
  for (const Bytes output_blocks : {2 * kFullBlocks - 1, 2 * kFullBlocks}) {
    SwitchScript script;
    script.flows = {{0, 1, 0, 9, kFull, 20 * kCycle}, {0, 1, other, 12, kFull, 1200 * kCycle}};
    script.lane_blocks = 4 * kFullBlocks;
    script.output_blocks = output_blocks;
    script.peer_blocks = 2 * kFullBlocks;
    script.first_credit = 300 * kCycle;
    script.hold = [&](int, VirtualLane lane) { return lane == 0 ? kHold : 0; };
    const SwitchTraffic traffic(test, script);
    if (!test.is_ours()) continue;
    expect_line_rate(traffic, of_flow(traffic, 1));
    double crossed = 0;
    for (const CreditReturned& credit : traffic.credits())
      crossed += credit.lane == 0 && credit.at < kHold
                     ? static_cast<double>(credit.blocks) / kFullBlocks
                     : 0;
    const double room = output_blocks < 2 * kFullBlocks ? 4 : 5;
    expect_within("the packets that cross while two have credit", crossed, room, room);
  }
}

/// Two streams keep an input and an output busy in turn, and other packets need both.
void overdue(DeviceTest& test) {
  for (const Bytes payload : {Bytes{0}, kFull}) {
    SwitchScript script;
    script.flows = {{0, 0, 0, 50, kFull, 20 * kCycle},
                    {1, 1, 0, 50, kFull, 60 * kCycle},
                    {0, 1, 0, payload == 0 ? 4 : 2, payload, 300 * kCycle, 900 * kCycle}};
    const SwitchTraffic traffic(test, script);
    if (!test.is_ours()) continue;
    const double packet = cycles(traffic.wire_time(*traffic.delivered().front()));
    expect_within("the longest latency between two streams", longest_wait(of_flow(traffic, 2)),
                  kHeadCycles, kHeadCycles + (payload == 0 ? 2.2 : 3.2) * packet);
    for (const Passage* each : traffic.delivered())
      expect_within("the cycles by which a frame ran dry", cycles(each->held), 0, 1);
    if (payload > 0) continue;
    for (const std::size_t stream : {0, 1})
      expect_within("the longest latency of a stream", longest_wait(of_flow(traffic, stream)),
                    kHeadCycles, kHeadCycles + 12);
  }
}

void routes(DeviceTest& test) {
  SwitchScript script;
  script.flows = {{0, 0, 0, 30, 100, 20 * kCycle, 40 * kCycle, true, FlowKind::Rerouted},
                  {1, 0, 0, 30, 300, 20 * kCycle, 0, true, FlowKind::Unrouted},
                  {1, 1, 0, 30, 300, 20 * kCycle, 0, true},
                  {1, 0, 0, 30, 0, 20 * kCycle, 40 * kCycle}};
  // Only ours is known to follow a route in the cycle in which it is written.
  if (!test.is_ours()) script.flows.front().kind = FlowKind::Plain;
  const SwitchTraffic traffic(test, script);
}

void aggregation(DeviceTest& test) {
  SwitchScript script;
  script.flows = {{1, 0, 0, 20, kFull, 20 * kCycle},
                  {0, 0, 0, 20, kFull, 20 * kCycle, 0, false, FlowKind::FromAgent},
                  {0, 0, 0, 20, kFull, 20 * kCycle, 0, false, FlowKind::ToAgent}};
  const SwitchTraffic traffic(test, script);
  if (!test.is_ours()) return;
  const Passages out = those(traffic, [](const Passage& passage) { return passage.flow < 2; });
  expect_line_rate(traffic, out);
  expect_turns(out, 2);
  expect_within("the cycles of the node's first packet",
                cycles(out.front()->left - out.front()->came()), 6, 6);

  script.flows = {script.flows[1]};
  const SwitchTraffic alone(test, script);
  expect_line_rate(alone, alone.delivered());
}

SwitchScript random_script(DeviceTest& test, int packets) {
  RandomStream& random = test.random;
  const auto below = [&](int bound) {
    return static_cast<int>(random.below(static_cast<std::uint32_t>(bound)));
  };
  const int ports = test.parameter("Ports");
  SwitchScript script;
  script.load = below(2) == 0 ? 1 : 0.7;
  script.lane_blocks = 72 + below(300);
  script.output_blocks = below(190);
  script.peer_blocks = 72 + below(200);
  script.hold = [slowest = below(ports)](int port, VirtualLane lane) {
    return (port == slowest ? 150 + 70 * lane : 0) * kCycle;
  };
  script.has_errors = test.pins["refresh_i"].exists();
  const bool has_agent = test.pins["lid_i"].exists();
  for (int each = 0; each < 8 * ports; ++each) {
    const int kind = below(10);
    script.flows.push_back(
        {each % ports, below(ports), static_cast<VirtualLane>(below(bench_lanes(test))), packets,
         below(2) == 0 ? kFull : 100, below(100) * kCycle, below(3) * below(100) * kCycle, true,
         kind == 0                ? FlowKind::Unrouted
         : kind > 2 || !has_agent ? FlowKind::Plain
                                  : static_cast<FlowKind>(kind)});
  }
  return script;
}

void random_traffic(DeviceTest& test) {
  for (int episode = 0; episode < 3; ++episode)
    const SwitchTraffic traffic(
        test, random_script(test, std::max(400 / test.parameter("Ports") / 2, 2)));
}

void reset_in_flight(DeviceTest& test) {
  expect_reset_forgets(test, [&](std::int64_t until) {
    SwitchScript script = random_script(test, 6);
    script.cut_at = until;
    // Where all start at once, every arbiter's first choice shows.
    for (BenchFlow& flow : script.flows) flow.start = 0;
    const SwitchTraffic traffic(test, script);
    std::vector<std::int64_t> times = transformed(traffic.delivered(), [](const Passage* each) {
      return each->left + static_cast<Time>(each->flow);
    });
    for (const CreditReturned& credit : traffic.credits()) times.push_back(credit.at + credit.lane);
    return times;
  });
}

}  // namespace

std::vector<BenchTest> switch_tests(const CatalogueEntry& entry, const std::vector<RtlPin>& pins) {
  std::vector<BenchTest> tests{device_test("unloaded", "", unloaded),
                               device_test("line_rate", "", line_rate),
                               device_test("routes", "", routes)};
  // The peers have no PFC, so they do not congest an Ethernet switch.
  if (optional_parameter(entry, "Ethernet") == 1) return tests;
  for (const auto& [name, play] : {std::pair("datapath", &datapath),
                                   {"short_packets", short_packets},
                                   {"incast", incast},
                                   {"outcast", outcast},
                                   {"credit_turns", credit_turns},
                                   {"lanes", lanes},
                                   {"back_pressure", back_pressure},
                                   {"overdue", overdue},
                                   {"random", random_traffic}}) {
    tests.push_back(device_test(name, "", play));
  }
  if (any_of(pins, [](const RtlPin& pin) { return std::string_view(pin.name) == "lid_i"; }))
    tests.push_back(device_test("aggregation", "", aggregation));
  tests.push_back(device_test("random", kResetInFlight, reset_in_flight));
  return tests;
}

}  // namespace inflight
