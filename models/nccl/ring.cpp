#include <numeric>

#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

/// The Simple protocol passes a chunk on in two slices, of which the first gets at least this.
constexpr Bytes kMinSlice = 32 * kKiB;

ByteRange slice_of(ByteRange chunk, Bytes element, std::int64_t index) {
  const Bytes first =
      std::min(std::max(part_of(chunk, element, 0, 2).bytes, kMinSlice), chunk.bytes);
  return index == 0 ? ByteRange{chunk.offset, first}
                    : ByteRange{chunk.offset + first, chunk.bytes - first};
}

int warps_for(Protocol protocol) { return protocol == Protocol::LL128 ? 20 : 16; }

bool is_chain(CollectiveKind kind) {
  return kind == CollectiveKind::Broadcast || kind == CollectiveKind::Reduce;
}

int wrap(std::int64_t index, int count) {
  return static_cast<int>((index % count + count) % count);
}

/// A member's view of one channel's ring.
struct Ring {
  Ring(const GroupLayout& layout, int channel, int member)
      : order(&layout.ring(channel)),
        place(place_of(member)),
        previous(before(1)),
        next(before(-1)) {}

  int before(std::int64_t places) const {
    return order->members[wrap(place - places, static_cast<int>(order->members.size()))];
  }
  int place_of(int member) const { return order->places[member]; }

  const GroupLayout::Ring* order;
  int place;
  int previous;
  int next;
};

/// A broadcast's chain starts at the root, and a reduce's ends there.
Worker chain_worker(const CollectiveCall& call, const Tuning& tuning, int channel,
                    const Ring& ring) {
  const bool reduces = call.kind == CollectiveKind::Reduce;
  const int position =
      wrap(ring.place - ring.place_of(call.root) - (reduces ? 1 : 0), call.members);
  const Loops loops(call, tuning, channel, call.bytes, tuning.chunk);
  return {channel, loops.count(), [=, &call](std::int64_t loop, Step& step) {
            const ByteRange range = loops.of({0, call.bytes}, loop);
            const bool is_last = position == call.members - 1;
            step.bytes = range.bytes;
            if (position > 0) step.sources.push_back({ring.previous});
            if (position == 0 || reduces) step.input = range.offset;
            if (!is_last) step.targets.push_back({ring.next});
            if (is_last || !reduces) step.output = range.offset;
            step.completes = is_last && reduces;
          }};
}

/// What a chunk of an all-reduce is rounded up to. A small call fills only the first chunks.
Bytes grain_of(const GroupLayout& layout, Protocol protocol) {
  if (layout.config().nccl_minor() > 18) return 16;
  constexpr std::array<Bytes, 3> kEarlyGrains{512, 19'200, 4096};
  return kEarlyGrains[static_cast<std::size_t>(protocol)];
}

/// In hop h of a loop a member handles the part of the member h places before it, or for a
/// reduction one further, so that each sum ends at its owner.
class LapWorker {
 public:
  LapWorker(const CollectiveCall& call, const GroupLayout& layout, const Tuning& tuning,
            int channel, const Ring& ring)
      : call_(call),
        ring_(ring),
        channel_(channel),
        channels_(tuning.channels),
        hops_(call.kind == CollectiveKind::AllReduce ? 2 * call.members - 1 : call.members),
        slices_(tuning.protocol == Protocol::Simple ? 2 : 1) {
    if (call.kind == CollectiveKind::AllReduce) {
      const Bytes grain = std::lcm(grain_of(layout, tuning.protocol), call.element());
      even_share_ = divide_up(call.bytes, grain * channels_ * call.members) * grain;
    }
    const Bytes longest =
        std::max(even_share_, part_of(call.segment(0), call.element(), 0, channels_).bytes);
    loops_ = std::max<Bytes>(divide_up(longest, tuning.chunk), 1);
  }

  std::int64_t steps() const { return loops_ * hops_ * slices_; }

  /// A round is a hop, or in a small ring a whole lap.
  Rhythm rhythm() const {
    // LL and LL128 pass no slice for an empty chunk, so the hops would differ.
    if (slices_ == 1 && share_of(call_.members - 1).bytes < loops_ * call_.element()) return {};
    const Bytes largest = part_of(share_of(0), call_.element(), 0, loops_).bytes;
    constexpr int kMinMembersForHops = 12;
    if (call_.members < kMinMembersForHops)
      return {static_cast<int>(slices_ * hops_), 1, 0, largest};
    return {static_cast<int>(slices_), static_cast<int>(hops_),
            call_.kind == CollectiveKind::AllReduce ? call_.members - 1 : 0, largest};
  }

  void operator()(std::int64_t index, Step& step) const {
    const bool reduces = call_.kind != CollectiveKind::AllGather;
    const std::int64_t hop = index / slices_ % hops_;
    const int lap = call_.members - 1;
    const int owner = ring_.before(hop + (reduces ? 1 : 0));
    const ByteRange chunk =
        part_of(share_of(owner), call_.element(), index / slices_ / hops_, loops_);
    const ByteRange range =
        slices_ == 1 ? chunk : slice_of(chunk, call_.element(), index % slices_);
    step.bytes = range.bytes;
    if (hop > 0) step.sources.push_back({ring_.previous});
    if (reduces ? hop <= lap : hop == 0)
      step.input = range.offset - (reduces ? 0 : call_.segment(owner).offset);
    if (!reduces || hop >= lap) step.output = range.offset;
    if (hop < hops_ - 1) step.targets.push_back({ring_.next});
    step.completes = reduces && hop == lap;
  }

 private:
  /// What this channel carries of a member's part.
  ByteRange share_of(int owner) const {
    if (call_.kind != CollectiveKind::AllReduce)
      return part_of(call_.segment(owner), call_.element(), channel_, channels_);
    const Bytes offset = std::min((Bytes{owner} * channels_ + channel_) * even_share_, call_.bytes);
    return {offset, std::min(even_share_, call_.bytes - offset)};
  }

  const CollectiveCall& call_;
  Ring ring_;
  int channel_;
  int channels_;
  std::int64_t hops_;
  std::int64_t slices_;
  Bytes even_share_ = 0;  ///< Of an all-reduce.
  std::int64_t loops_;
};

class RingAlgorithm final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "ring"; }
  bool has_low_latency_protocols() const override { return true; }

  std::string refusal(const CollectiveCall& call, const GroupLayout&) const override {
    return call.is_exchange() ? "a ring does not carry it" : "";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout,
              Protocol protocol) const override {
    // NCCL's threads in a block, times the bytes that each should get.
    const Bytes least = protocol == Protocol::Simple  ? 512 * 64
                        : protocol == Protocol::LL128 ? 640 * 8
                                                      : 512 * 8 * call.members;
    const bool is_sliced = protocol == Protocol::Simple && !is_chain(call.kind);
    return {protocol,
            channels_by_traffic(call, layout, protocol,
                                channels_for(call, layout, layout.channels(), least)),
            chunk_for(layout, step_payload(protocol) * (is_sliced ? 4 : 1), 0, {}),
            is_sliced ? 4 : 8};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      const Ring ring(layout, channel, member);
      if (is_chain(call.kind)) {
        workers.push_back(chain_worker(call, tuning, channel, ring));
        workers.back().rhythm.steps = 1;
      } else {
        const LapWorker laps(call, layout, tuning, channel, ring);
        workers.push_back({channel, laps.steps(), laps});
        workers.back().rhythm = laps.rhythm();
      }
      workers.back().warps = warps_for(tuning.protocol);
    }
    return workers;
  }
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_ring() { return std::make_shared<RingAlgorithm>(); }

}  // namespace inflight
