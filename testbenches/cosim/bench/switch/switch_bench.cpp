// Gives ifl_switch and inflight::Switch the same frames, and compares when each packet leaves.

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <fmt/core.h>

#include "testbenches/cosim/bench/bench.h"
#include "testbenches/cosim/bench/switch/model_switch.h"
#include "testbenches/cosim/bench/switch/rtl_switch.h"
#include "testbenches/cosim/bench/switch/timing_comparison.h"

namespace inflight::switch_bench {
namespace {

/// Far longer than any sink pauses.
constexpr Cycle kStallCycles = 10000;

class SwitchBench final : public sc_core::sc_module, public Bench {
 public:
  SwitchBench(const sc_core::sc_module_name& name, const BenchSetup& setup,
              const Scenario& scenario)
      : sc_module(name),
        build_(setup.entry.parameters),
        random_(setup.seed, scenario.name),
        traffic_(scenario.make(build_, random_)),
        rtl_(setup.instance, build_, traffic_, random_.next()),
        model_(build_, traffic_) {
    for (int port = 0; port < kPorts; ++port) {
      peers_.emplace_back(port, build_, traffic_, RandomStream(random_.next(), "peer"));
    }
    sc_core::sc_spawn([this] { run(); }, "run");
  }

  TestOutcome outcome() override { return outcome_; }

 private:
  void run() {
    try {
      reset_in_flight();
      model_.start();
      play();
      compare();
    } catch (const std::exception& error) {
      outcome_.failure = fmt::format("at cycle {}: {}", outcome_.cycles, error.what());
    }
  }

  /// The model has no reset, so the RTL alone is first given some traffic to forget.
  void reset_in_flight() {
    rtl_.reset();
    std::array<Cycle, kPorts> wire_free{};
    std::array<std::int64_t, kPorts> blocks{};
    for (Cycle now = 0, cut = 100 + random_.below(200); now < cut; ++now) {
      for (int port = 0; port < kPorts; ++port) {
        const auto number = random_.below(static_cast<std::uint32_t>(traffic_.packets.size()));
        const TestPacket& packet = traffic_.packets[number];
        if (now < build_.lanes) {
          rtl_.send(port, {now, now + 1, Frame::kUpdate, static_cast<VirtualLane>(now), 0,
                           traffic_.sink.blocks});
        } else if (now >= wire_free[port] && blocks[port] + packet.blocks() <= build_.lane_blocks) {
          blocks[port] += packet.blocks();
          wire_free[port] = now + packet.flits;
          rtl_.send(port, {now, wire_free[port], static_cast<int>(number), packet.lane});
        }
      }
      rtl_.run_cycle();
    }
    rtl_.reset();
  }

  void play() {
    Cycle last_packet = 0;
    for (Cycle& now = outcome_.cycles;; ++now) {
      for (int port = 0; port < kPorts; ++port) {
        while (const auto frame = model_.receive(port, now)) peers_[port].model.receive(*frame);
        if (const auto frame = peers_[port].step(now)) {
          rtl_.send(port, *frame);
          model_.send(port, *frame);
        }
      }
      const auto ended = rtl_.run_cycle();
      for (int port = 0; port < kPorts; ++port) {
        if (!ended[port]) continue;
        peers_[port].rtl.receive(*ended[port]);
        if (ended[port]->packet != Frame::kUpdate) last_packet = now;
      }
      if (now - last_packet < kQuietCycles || now % kSlotCycles != 0) continue;
      const std::optional<std::string> owed = unfinished();
      if (!owed) return;
      if (now - last_packet > kStallCycles) throw Violation("nothing moves, and " + *owed);
    }
  }

  std::optional<std::string> unfinished() const {
    for (const Peer& peer : peers_) {
      if (auto owed = peer.rtl.unfinished()) return owed;
      if (auto owed = peer.model.unfinished()) return owed;
    }
    return std::nullopt;
  }

  void compare() {
    const TimingComparison timing(traffic_, peers_);
    outcome_.transactions = timing.packets();
    outcome_.remark = timing.summary();
    if (timing.first_difference()) {
      outcome_.failure = fmt::format("{}; first, {}", timing.summary(), *timing.first_difference());
    }
  }

  Build build_;
  RandomStream random_;
  Traffic traffic_;
  RtlSwitch rtl_;
  ModelSwitch model_;
  std::vector<Peer> peers_;
  TestOutcome outcome_;
};

}  // namespace
}  // namespace inflight::switch_bench

namespace inflight {

std::vector<BenchTest> switch_tests() {
  std::vector<BenchTest> tests;
  for (const switch_bench::Scenario& scenario : switch_bench::scenarios()) {
    tests.push_back({scenario.name, "", [scenario](const BenchSetup& setup) {
                       return std::make_unique<switch_bench::SwitchBench>(setup.name.c_str(), setup,
                                                                          scenario);
                     }});
  }
  return tests;
}

}  // namespace inflight
