#include "testbenches/cosim/bench/switch/peer.h"

#include <fmt/core.h>

#include <algorithm>

namespace inflight::switch_bench {
namespace {

/// Unwraps `counter`: the smallest total, not below `before`, that has those low bits.
std::int64_t unwrap(std::int64_t before, std::uint32_t counter) {
  return before + ((counter - before) & kCreditMask);
}

std::uint32_t wrap(std::int64_t total) { return static_cast<std::uint32_t>(total & kCreditMask); }

}  // namespace

PortMonitor::PortMonitor(std::string name, int port, const Build& build, const Traffic& traffic)
    : name_(fmt::format("port {} of {}", port, name)),
      window_(build.lane_blocks),
      traffic_(traffic),
      lanes_(build.lanes) {
  for (int index = 0; index < static_cast<int>(traffic.packets.size()); ++index) {
    const TestPacket& packet = traffic.packets[index];
    if (packet.output != port || packet.is_lost) continue;
    lanes_[packet.lane].expected[packet.input].push_back(index);
  }
}

void PortMonitor::note_sent(const Frame& frame) {
  LaneState& lane = lanes_[frame.lane];
  if (frame.packet == Frame::kUpdate) {
    lane.allowed = unwrap(lane.allowed, frame.fccl);
    lane.sent = unwrap(lane.sent, frame.fctbs);
  } else {
    lane.sent += traffic_.packets[frame.packet].blocks();
  }
}

void PortMonitor::receive(const Frame& frame) {
  if (frame.lane >= lanes_.size()) refuse(frame, "there is no such lane");
  LaneState& lane = lanes_[frame.lane];
  if (frame.packet == Frame::kUpdate) {
    const bool is_first = lane.limit == 0;
    lane.limit = unwrap(lane.limit, frame.fccl);
    if (frame.fctbs != wrap(lane.received)) {
      refuse(frame, fmt::format("its FCTBS is {}, not {}", frame.fctbs, wrap(lane.received)));
    }
    if (lane.limit > lane.sent + window_) {
      refuse(frame, fmt::format("its FCCL of {} goes back, or beyond the buffer", frame.fccl));
    }
    // The model's first limits take no time on the wire, so they cannot be compared.
    if (is_first) return;
  } else {
    const TestPacket& packet = traffic_.packets[frame.packet];
    std::deque<int>& expected = lane.expected[packet.input];
    if (expected.empty() || expected.front() != frame.packet) {
      refuse(frame, "it is at the wrong port, on the wrong lane, repeated or out of order");
    }
    expected.pop_front();
    lane.received += packet.blocks();
    if (lane.received > lane.allowed) refuse(frame, "it had no credit");
  }
  frames_.push_back(frame);
}

std::optional<std::string> PortMonitor::unfinished() const {
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const LaneState& lane = lanes_[index];
    if (lane.limit != lane.sent + window_) {
      return fmt::format("{} owes {} blocks of credit on lane {}", name_,
                         lane.sent + window_ - lane.limit, index);
    }
    for (const std::deque<int>& expected : lane.expected) {
      if (!expected.empty()) return fmt::format("{} owes packet {}", name_, expected.front());
    }
  }
  return std::nullopt;
}

void PortMonitor::refuse(const Frame& frame, const std::string& fault) const {
  const std::string what =
      frame.packet == Frame::kUpdate ? "flow control" : fmt::format("packet {}", frame.packet);
  throw Violation(fmt::format("{} sent {} on lane {}, but {}", name_, what, frame.lane, fault));
}

Peer::Peer(int port, const Build& build, const Traffic& traffic, RandomStream random)
    : rtl("the RTL", port, build, traffic),
      model("the model", port, build, traffic),
      traffic_(traffic),
      random_(random),
      lanes_(build.lanes) {
  for (int index = 0; index < static_cast<int>(traffic.packets.size()); ++index) {
    const TestPacket& packet = traffic.packets[index];
    if (packet.input == port) lanes_[packet.lane].waiting.push_back(index);
  }
}

std::optional<Frame> Peer::step(Cycle now) {
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane)
    drain(static_cast<VirtualLane>(lane), now);
  if (now < wire_free_) return std::nullopt;
  std::optional<Frame> frame = next_update(now);
  if (!frame) frame = next_packet(now);
  if (!frame) return frame;
  wire_free_ = frame->tail;
  if (frame->packet != Frame::kUpdate && traffic_.packets[frame->packet].is_lost) {
    lanes_[frame->lane].reports_loss = true;
    return std::nullopt;
  }
  rtl.note_sent(*frame);
  model.note_sent(*frame);
  return frame;
}

void Peer::drain(VirtualLane lane, Cycle now) {
  constexpr std::uint32_t kBlocksBetweenPauses = 200;
  const Sink& sink = traffic_.sink;
  LaneState& state = lanes_[lane];
  const std::int64_t delivered = std::min(rtl.received(lane), model.received(lane));
  if (state.freed == delivered || now < state.next_free) return;
  state.freed = sink.cycles_per_block == 0 ? delivered : state.freed + 1;
  state.next_free = now + sink.cycles_per_block;
  if (random_.below(kBlocksBetweenPauses) == 0) {
    state.next_free += random_.below(static_cast<std::uint32_t>(sink.longest_pause) + 1);
  }
}

std::optional<Frame> Peer::next_update(Cycle now) {
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    LaneState& lane = lanes_[index];
    const std::int64_t limit = lane.freed + traffic_.sink.blocks;
    if (limit == lane.advertised && !lane.reports_loss) continue;
    lane.advertised = limit;
    lane.reports_loss = false;
    return Frame{
        now,        now + 1, Frame::kUpdate, static_cast<VirtualLane>(index), wrap(lane.sent),
        wrap(limit)};
  }
  return std::nullopt;
}

/// The oldest that is due and has credit.
std::optional<Frame> Peer::next_packet(Cycle now) {
  std::optional<Frame> oldest;
  for (const LaneState& lane : lanes_) {
    if (lane.waiting.empty() || (oldest && oldest->packet < lane.waiting.front())) continue;
    const TestPacket& packet = traffic_.packets[lane.waiting.front()];
    const std::int64_t limit = std::min(rtl.limit(packet.lane), model.limit(packet.lane));
    if (packet.due > now || lane.sent + packet.blocks() > limit) continue;
    oldest = Frame{now, now + packet.flits, lane.waiting.front(), packet.lane};
  }
  if (oldest) {
    lanes_[oldest->lane].waiting.pop_front();
    lanes_[oldest->lane].sent += traffic_.packets[oldest->packet].blocks();
  }
  return oldest;
}

}  // namespace inflight::switch_bench
