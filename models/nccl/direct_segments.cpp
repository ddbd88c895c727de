// Reduce-scatter and all-gather by CollNet direct and NVLS. Every member is a head, and handles its
// rail's buffer: the segments of that rail's members, node after node.

#include <fmt/core.h>

#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

using Path = Peer::Path;
using Flow = AggregationHeader::Flow;

/// How NCCL divides a block's 20 warps.
struct SegmentWarps {
  int all_rails;  ///< Those that scatter to every head, or gather from them.
  int own_rail;   ///< Those that reduce or spread the rail's buffer.
  int segment;    ///< Those that move the member's own segment from or to the tree.
};

SegmentWarps segment_warps_of(const GroupLayout& layout, bool in_nvswitch) {
  if (in_nvswitch) return layout.nodes() == 1 ? SegmentWarps{8, 12, 0} : SegmentWarps{8, 6, 6};
  return layout.size() == layout.nodes() ? SegmentWarps{0, 10, 10} : SegmentWarps{8, 8, 4};
}

/// In a group of warps that sends, one only raises the flags.
constexpr int sending(int warps) { return warps - 1; }

/// One member in one channel. The channels take the chunks of a rail's buffer in turn, so those of
/// one loop lie end to end, and the proxy can join them.
class SegmentMember {
 public:
  SegmentMember(const CollectiveCall& call, const GroupLayout& layout, const Tuning& tuning,
                bool in_nvswitch, int channel, int member)
      : layout_(layout),
        members_(layout.node(layout.node_of(member)).members),
        member_(member),
        rail_(static_cast<int>(std::find(members_.begin(), members_.end(), member) -
                               members_.begin())),
        in_nvswitch_(in_nvswitch),
        gathers_(call.kind == CollectiveKind::AllGather),
        channel_(channel),
        channels_(tuning.channels),
        share_(call.segment(0).bytes),
        element_(call.element()),
        loops_(std::max<Bytes>(divide_up(rail_bytes(), channels_ * tuning.chunk), 1)) {}

  void add_workers(std::vector<Worker>& workers) const {
    const auto add = [&](int warps, void (SegmentMember::*describe)(std::int64_t, Step&) const) {
      workers.push_back({channel_, loops_,
                         [own = *this, describe](std::int64_t index, Step& step) {
                           (own.*describe)(index, step);
                         },
                         warps});
    };
    const SegmentWarps warps = segment_warps_of(layout_, in_nvswitch_);
    if (gathers_) {
      if (has_tree()) add(sending(warps.segment), &SegmentMember::send_segment);
      add(peers() > 0 ? sending(warps.own_rail) : warps.own_rail, &SegmentMember::spread);
      if (peers() > 0) add(warps.all_rails, &SegmentMember::gather);
    } else {
      if (peers() > 0) add(sending(warps.all_rails), &SegmentMember::scatter);
      add(has_tree() ? sending(warps.own_rail) : warps.own_rail, &SegmentMember::reduce);
      if (has_tree()) add(warps.segment, &SegmentMember::receive_segment);
    }
  }

 private:
  bool has_tree() const { return layout_.nodes() > 1; }
  int rails() const { return static_cast<int>(members_.size()); }
  /// Through NVSwitch, a head is its own peer too.
  int peers() const { return in_nvswitch_ ? rails() : rails() - 1; }
  Bytes rail_bytes() const { return layout_.nodes() * share_; }

  ByteRange chunk(std::int64_t loop) const {
    return part_of({0, rail_bytes()}, element_, loop * channels_ + channel_, loops_ * channels_);
  }

  /// What a chunk has of the member's own segment.
  ByteRange own_part(ByteRange range) const {
    const Bytes first = layout_.node_of(member_) * share_;
    const Bytes begin = std::clamp(range.offset, first, first + share_);
    return {begin, std::clamp(range.offset + range.bytes, first, first + share_) - begin};
  }

  void add_peers(Path path, Peers& to) const {
    for (int peer = 0; peer < peers(); ++peer)
      to.push_back({members_[(rail_ + 1 + peer) % rails()], path});
  }

  void ask_tree(Flow flow, ByteRange range, Step& step) const {
    step.targets.push_back({member_, Path::Tree});
    step.request = {flow, 0, range.bytes, share_, range.offset};
  }

  void scatter(std::int64_t loop, Step& step) const {
    const ByteRange range = chunk(loop);
    step.bytes = range.bytes;
    step.rail = {&layout_, 0, true};
    step.input = range.offset;
    add_peers(in_nvswitch_ ? Path::SwitchReduce : Path::Up, step.targets);
  }

  void reduce(std::int64_t loop, Step& step) const {
    const ByteRange range = chunk(loop);
    step.bytes = range.bytes;
    step.rail = {&layout_, rail_};
    if (!in_nvswitch_) step.input = range.offset;
    add_peers(in_nvswitch_ ? Path::SwitchReduce : Path::Up, step.sources);
    if (has_tree()) return ask_tree(Flow::ToRoot, range, step);
    step.output = range.offset;
    step.completes = true;
  }

  void receive_segment(std::int64_t loop, Step& step) const {
    const ByteRange range = own_part(chunk(loop));
    step.bytes = range.bytes;
    step.rail = {&layout_, rail_};
    step.sources.push_back({member_, Path::Tree});
    step.output = range.offset;
  }

  void send_segment(std::int64_t loop, Step& step) const {
    const ByteRange range = chunk(loop);
    const ByteRange own = own_part(range);
    step.bytes = own.bytes;
    step.input = own.offset - layout_.node_of(member_) * share_;
    ask_tree(Flow::FromRoot, range, step);
  }

  void spread(std::int64_t loop, Step& step) const {
    const ByteRange range = chunk(loop);
    step.bytes = range.bytes;
    if (has_tree()) {
      step.sources.push_back({member_, Path::Tree});
    } else {
      step.input = range.offset;
    }
    if (!in_nvswitch_) {
      step.rail = {&layout_, rail_};
      step.output = range.offset;
    }
    add_peers(in_nvswitch_ ? Path::SwitchMulticast : Path::Down, step.targets);
  }

  void gather(std::int64_t loop, Step& step) const {
    const ByteRange range = chunk(loop);
    step.bytes = range.bytes;
    step.rail = {&layout_, 0, true};
    add_peers(in_nvswitch_ ? Path::SwitchMulticast : Path::Down, step.sources);
    step.output = range.offset;
  }

  const GroupLayout& layout_;
  const std::vector<int>& members_;
  int member_;
  int rail_;
  bool in_nvswitch_;
  bool gathers_;
  int channel_;
  int channels_;
  Bytes share_;
  Bytes element_;
  std::int64_t loops_;
};

/// NCCL allows and cuts up these calls as it does an all-reduce of the same buffer. An all-gather
/// only copies, so its type does not matter.
CollectiveCall as_all_reduce(CollectiveCall call) {
  if (!call.has_segments()) return call;
  if (call.kind == CollectiveKind::AllGather) call.type = DataType::Int32;
  call.bytes = call.whole_bytes();
  call.kind = CollectiveKind::AllReduce;
  return call;
}

class WithSegments final : public CollectiveAlgorithm {
 public:
  WithSegments(std::shared_ptr<const CollectiveAlgorithm> all_reduce, bool in_nvswitch)
      : all_reduce_(std::move(all_reduce)), in_nvswitch_(in_nvswitch) {}

  std::string name() const override { return all_reduce_->name(); }
  bool needs_trees(const GroupLayout& layout) const override {
    return all_reduce_->needs_trees(layout);
  }

  std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const override {
    constexpr int kMaxNvlsPeers = 32;
    if (call.kind != CollectiveKind::AllReduce && !call.has_segments())
      return name() + " is only for all_reduce, reduce_scatter and all_gather";
    std::string refusal = all_reduce_->refusal(as_all_reduce(call), layout);
    if (!refusal.empty() || !call.has_segments()) return refusal;
    const int local = layout.size() / layout.nodes();
    if (local > kMaxNvlsPeers) {
      return fmt::format("NCCL's {} by {} takes at most {} GPUs of an NVLink domain",
                         name_of(call.kind), name(), kMaxNvlsPeers);
    }
    if (layout.nodes() > 1 && layout.rails() < local)
      return fmt::format("NCCL's {} through SHARP needs an HCA for each GPU", name_of(call.kind));
    return "";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout,
              Protocol protocol) const override {
    Tuning tuning = all_reduce_->tune(as_all_reduce(call), layout, protocol);
    // Within a node a channel gets at least 32 KiB of traffic, which here is the whole buffer.
    if (call.has_segments() && layout.nodes() == 1)
      tuning.channels = channels_for(call, layout, tuning.channels, 32 * kKiB);
    return tuning;
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    if (!call.has_segments()) return all_reduce_->workers(call, layout, tuning, member);
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel)
      SegmentMember(call, layout, tuning, in_nvswitch_, channel, member).add_workers(workers);
    repeat_each_step(workers);
    for (Worker& worker : workers) worker.rhythm.segments = layout.nodes();
    return workers;
  }

 private:
  std::shared_ptr<const CollectiveAlgorithm> all_reduce_;
  bool in_nvswitch_;
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> with_segments(
    std::shared_ptr<const CollectiveAlgorithm> all_reduce, bool in_nvswitch) {
  return std::make_shared<WithSegments>(std::move(all_reduce), in_nvswitch);
}

}  // namespace inflight
