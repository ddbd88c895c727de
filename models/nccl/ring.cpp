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

/// In hop h of a loop a member handles the part of the member h places before it, or for a
/// reduction one further, so that each sum ends at its owner.
Worker lap_worker(const CollectiveCall& call, const Tuning& tuning, int channel, const Ring& ring) {
  const bool is_all_reduce = call.kind == CollectiveKind::AllReduce;
  const bool reduces = call.kind != CollectiveKind::AllGather;
  const int lap = call.members - 1;
  const std::int64_t hops = is_all_reduce ? 2 * lap + 1 : lap + 1;
  const Loops loops(call, tuning, channel, call.segment(0).bytes, tuning.chunk);
  const std::int64_t slices = tuning.protocol == Protocol::Simple ? 2 : 1;
  return {channel, loops.count() * hops * slices, [=, &call](std::int64_t index, Step& step) {
            const std::int64_t hop = index / slices % hops;
            const ByteRange segment = call.segment(ring.before(hop + (reduces ? 1 : 0)));
            const ByteRange chunk = loops.of(segment, index / slices / hops);
            // With a flag in every line, nobody waits for a slice of no lines.
            if (slices == 1 && chunk.bytes == 0) return;
            const ByteRange range =
                slices == 1 ? chunk : slice_of(chunk, call.element(), index % slices);
            step.bytes = range.bytes;
            if (hop > 0) step.sources.push_back({ring.previous});
            if (reduces ? hop <= lap : hop == 0)
              step.input = range.offset - (reduces ? 0 : segment.offset);
            if (!reduces || hop >= lap) step.output = range.offset;
            if (hop < hops - 1) step.targets.push_back({ring.next});
            step.completes = reduces && hop == lap;
          }};
}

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
      workers.push_back(
          (is_chain(call.kind) ? chain_worker : lap_worker)(call, tuning, channel, ring));
      workers.back().warps = warps_for(tuning.protocol);
    }
    return workers;
  }
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_ring() { return std::make_shared<RingAlgorithm>(); }

}  // namespace inflight
