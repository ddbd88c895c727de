#include "testbenches/cosim/bench/switch/timing_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "models/base/percentile.h"

namespace inflight::switch_bench {
namespace {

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

}  // namespace

TimingComparison::TimingComparison(const Traffic& traffic, const std::vector<Peer>& peers) {
  std::vector<const Frame*> in_model(traffic.packets.size());
  for (int port = 0; port < kPorts; ++port) {
    compare_wire(port, peers[port]);
    for (const Frame& frame : peers[port].model.frames()) {
      if (frame.packet != Frame::kUpdate) in_model[frame.packet] = &frame;
    }
    for (const Frame& frame : peers[port].rtl.frames()) {
      if (frame.packet == Frame::kUpdate) continue;
      head_errors_.push_back(std::abs(frame.head - in_model[frame.packet]->head));
      tail_errors_.push_back(std::abs(frame.tail - in_model[frame.packet]->tail));
    }
  }
  std::sort(head_errors_.begin(), head_errors_.end());
  std::sort(tail_errors_.begin(), tail_errors_.end());
}

std::string TimingComparison::summary() const {
  if (!first_difference_) return "every head, tail and flow-control packet is cycle-exact";
  return fmt::format("cycle error at p50/p90/p99/max: head {}/{}/{}/{}, tail {}/{}/{}/{}",
                     percentile(head_errors_, 0.5), percentile(head_errors_, 0.9),
                     percentile(head_errors_, 0.99), head_errors_.back(),
                     percentile(tail_errors_, 0.5), percentile(tail_errors_, 0.9),
                     percentile(tail_errors_, 0.99), tail_errors_.back());
}

void TimingComparison::compare_wire(int port, const Peer& peer) {
  const std::vector<Frame>& rtl = peer.rtl.frames();
  const std::vector<Frame>& model = peer.model.frames();
  const auto places = std::mismatch(rtl.begin(), rtl.end(), model.begin(), model.end(), same);
  const Frame* const actual = places.first == rtl.end() ? nullptr : &*places.first;
  const Frame* const expected = places.second == model.end() ? nullptr : &*places.second;
  for (const Frame* frame : {actual, expected}) {
    if (frame == nullptr || (first_difference_ && first_differs_at_ <= frame->head)) continue;
    first_differs_at_ = frame->head;
    first_difference_ = fmt::format("on port {} the RTL sent {}, and the model {}", port,
                                    describe(actual), describe(expected));
  }
}

}  // namespace inflight::switch_bench
