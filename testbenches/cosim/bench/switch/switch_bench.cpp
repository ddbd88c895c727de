// Gives ifl_switch and inflight::Switch the same frames, and compares when each packet leaves.

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <fmt/core.h>

#include "models/base/percentile.h"
#include "testbenches/cosim/bench/bench.h"
#include "testbenches/cosim/bench/switch/model_switch.h"
#include "testbenches/cosim/bench/switch/rtl_switch.h"

namespace inflight::switch_bench {
namespace {

/// Far longer than any sink pauses.
constexpr Cycle kStallCycles = 10000;

bool same(const Frame& one, const Frame& other) {
  return std::tie(one.head, one.tail, one.packet, one.lane, one.fctbs, one.fccl) ==
         std::tie(other.head, other.tail, other.packet, other.lane, other.fctbs, other.fccl);
}

std::string describe(const Frame* frame) {
  if (frame == nullptr) return "nothing more";
  const std::string what = frame->packet == Frame::kUpdate
                               ? fmt::format("FCCL {}", frame->fccl)
                               : fmt::format("packet {}", frame->packet);
  return fmt::format("{} of lane {} in cycles {} to {}", what, frame->lane, frame->head,
                     frame->tail - 1);
}

/// The earliest difference in any frame on any wire, flow control included.
std::optional<std::string> first_difference(const std::vector<Peer>& peers) {
  std::optional<std::string> first;
  Cycle first_at = kNever;
  for (int port = 0; port < kPorts; ++port) {
    const std::vector<Frame>& rtl = peers[port].rtl.frames();
    const std::vector<Frame>& model = peers[port].model.frames();
    const auto places = std::mismatch(rtl.begin(), rtl.end(), model.begin(), model.end(), same);
    const Frame* const actual = places.first == rtl.end() ? nullptr : &*places.first;
    const Frame* const expected = places.second == model.end() ? nullptr : &*places.second;
    for (const Frame* frame : {actual, expected}) {
      if (frame == nullptr || first_at <= frame->head) continue;
      first_at = frame->head;
      first = fmt::format("on port {} the RTL sent {}, and the model {}", port, describe(actual),
                          describe(expected));
    }
  }
  return first;
}

std::string percentiles_of(std::vector<Cycle> errors) {
  std::sort(errors.begin(), errors.end());
  return fmt::format("{}/{}/{}/{}", percentile(errors, 0.5), percentile(errors, 0.9),
                     percentile(errors, 0.99), errors.back());
}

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

  /// Once both switches have delivered every packet.
  void compare() {
    std::vector<const Frame*> in_model(traffic_.packets.size());
    std::vector<Cycle> head_errors;
    std::vector<Cycle> tail_errors;
    for (const Peer& peer : peers_) {
      for (const Frame& frame : peer.model.frames()) {
        if (frame.packet != Frame::kUpdate) in_model[frame.packet] = &frame;
      }
      for (const Frame& frame : peer.rtl.frames()) {
        if (frame.packet == Frame::kUpdate) continue;
        head_errors.push_back(std::abs(frame.head - in_model[frame.packet]->head));
        tail_errors.push_back(std::abs(frame.tail - in_model[frame.packet]->tail));
      }
    }
    outcome_.transactions = static_cast<std::int64_t>(head_errors.size());
    outcome_.remark = "every head, tail and flow-control packet is cycle-exact";
    if (const std::optional<std::string> difference = first_difference(peers_)) {
      outcome_.remark = fmt::format("cycle error at p50/p90/p99/max: head {}, tail {}",
                                    percentiles_of(head_errors), percentiles_of(tail_errors));
      outcome_.failure = fmt::format("{}; first, {}", outcome_.remark, *difference);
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
