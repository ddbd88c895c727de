// The algorithms that reduce along a chain in each node: the double binary tree, and CollNet chain.

#include <array>
#include <cmath>

#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

using Path = Peer::Path;
using Flow = AggregationHeader::Flow;

/// How NCCL divides a block's 20 warps between the way up and the way down. A tree's root goes both
/// ways at once. With Simple, each worker that sends keeps one more warp for its fences.
struct ChainWarps {
  int up;
  int down;
  int root;
};
constexpr ChainWarps kSimpleWarps{11, 7, 19};
constexpr ChainWarps kLowLatencyWarps{14, 6, 20};

/// A member's neighbours in a tree of members.
struct Links {
  std::optional<int> parent;
  std::array<int, 3> children{};  ///< One in its node, and two beyond.
  std::size_t child_count = 0;

  void add_child(int member) { children.at(child_count++) = member; }
};

Links links_in_chain(const std::vector<int>& chain, int member) {
  const auto at = std::find(chain.begin(), chain.end(), member);
  Links links;
  if (at != chain.begin()) links.parent = at[-1];
  if (at + 1 != chain.end()) links.add_child(at[1]);
  return links;
}

void add_children(const Links& links, Path path, Peers& peers) {
  for (std::size_t i = 0; i < links.child_count; ++i) peers.push_back({links.children[i], path});
}

class Tree final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "tree"; }
  bool has_low_latency_protocols() const override { return true; }

  std::string refusal(const CollectiveCall& call, const GroupLayout&) const override {
    return call.kind == CollectiveKind::AllReduce ? "" : "NCCL's tree is only for all_reduce";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout,
              Protocol protocol) const override {
    const Bytes least = protocol == Protocol::Simple  ? 512 * 64
                        : protocol == Protocol::LL128 ? 640 * 8
                                                      : 512 * 8;
    const int channels = channels_by_traffic(call, layout, protocol,
                                             channels_for(call, layout, layout.channels(), least));
    const double local = static_cast<double>(layout.size()) / layout.nodes();
    const double depth = protocol == Protocol::LL128
                             ? (1 + std::floor(std::log2(layout.nodes())) + 0.1 * local) / local
                             : 0;
    return {protocol, channels,
            chunk_for(layout, step_payload(protocol), call.bytes / channels,
                      {{64 * depth, 128 * kKiB}, {16 * depth, 32 * kKiB}})};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    const ChainWarps warps = tuning.protocol == Protocol::Simple ? kSimpleWarps : kLowLatencyWarps;
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      const Links links = links_of(layout, channel, member);
      const Loops loops(call, tuning, channel, call.bytes, tuning.chunk);
      workers.push_back({channel, loops.count(),
                         [=, &call](std::int64_t loop, Step& step) {
                           const ByteRange range = loops.of({0, call.bytes}, loop);
                           step.bytes = range.bytes;
                           step.input = range.offset;
                           add_children(links, Path::Up, step.sources);
                           if (links.parent) return step.targets.push_back({*links.parent});
                           step.completes = true;
                           step.output = range.offset;
                           add_children(links, Path::Down, step.targets);
                         },
                         links.parent ? warps.up : warps.root});
      if (!links.parent) continue;
      workers.push_back({channel, loops.count(),
                         [=, &call](std::int64_t loop, Step& step) {
                           const ByteRange range = loops.of({0, call.bytes}, loop);
                           step.bytes = range.bytes;
                           step.sources.push_back({*links.parent, Path::Down});
                           step.output = range.offset;
                           add_children(links, Path::Down, step.targets);
                         },
                         warps.down});
    }
    repeat_each_step(workers);
    return workers;
  }

 private:
  /// Each rail carries both trees, one on each of its channels in turn.
  static Links links_of(const GroupLayout& layout, int channel, int member) {
    const int node = layout.node_of(member);
    Links links = links_in_chain(layout.chain(node, channel), member);
    if (links.parent) return links;
    const TreePlace place =
        place_in_double_tree(layout.nodes(), node, channel / layout.searched_channels() % 2 == 1);
    if (place.parent) links.parent = layout.chain(*place.parent, channel).front();
    for (const int child : place.children) links.add_child(layout.chain(child, channel).front());
    return links;
  }
};

/// One member in one channel of CollNet chain.
class CollNetMember {
 public:
  CollNetMember(const CollectiveCall& call, const GroupLayout& layout, const Tuning& tuning,
                int channel, int member)
      : call_(call),
        layout_(layout),
        channel_(channel),
        member_(member),
        head_(layout.chain(layout.node_of(member), channel).front()),
        links_(links_in_chain(layout.chain(layout.node_of(member), channel), member)),
        flow_(call.kind == CollectiveKind::AllReduce ? Flow::ToAll
              : reduces(call.kind)                   ? Flow::ToRoot
                                                     : Flow::FromRoot),
        loops_(call, tuning, channel, call.bytes, tuning.chunk) {}

  std::int64_t steps() const { return loops_.count(); }

  void send_up(std::int64_t index, Step& step) const {
    const int root = call_.root;
    const ByteRange range = loops_.of({0, call_.bytes}, index);
    if (flow_ != Flow::FromRoot) {
      step.input = range.offset;
      add_children(links_, Path::Up, step.sources);
      if (links_.parent) step.targets.push_back({*links_.parent});
    } else if (member_ == root) {
      step.input = range.offset;
      if (member_ != head_) step.targets.push_back({head_});
    } else if (member_ == head_ && is_root_local()) {
      step.sources.push_back({root});
    }
    step.synchronises = step.input || !step.sources.empty();
    if (step.synchronises) step.bytes = range.bytes;
    if (member_ != head_) return;
    step.targets.push_back({member_, Path::Tree});
    const int root_node = layout_.node_of(root);
    step.request = {flow_, flow_ == Flow::ToAll ? 0 : layout_.chain(root_node, channel_).front(),
                    range.bytes};
  }

  void send_down(std::int64_t index, Step& step) const {
    const int root = call_.root;
    const ByteRange range = loops_.of({0, call_.bytes}, index);
    if (member_ == head_) step.sources.push_back({member_, Path::Tree});
    if (flow_ != Flow::ToRoot) {
      if (links_.parent) step.sources.push_back({*links_.parent, Path::Down});
      step.output = range.offset;
      add_children(links_, Path::Down, step.targets);
    } else if (member_ == root) {
      if (member_ != head_) step.sources.push_back({head_, Path::Down});
      step.output = range.offset;
    } else if (member_ == head_ && is_root_local()) {
      step.targets.push_back({root, Path::Down});
    }
    step.synchronises = step.output || !step.targets.empty();
    if (step.synchronises) step.bytes = range.bytes;
  }

 private:
  bool is_root_local() const { return layout_.node_of(call_.root) == layout_.node_of(member_); }

  const CollectiveCall& call_;
  const GroupLayout& layout_;
  int channel_;
  int member_;
  int head_;
  Links links_;
  Flow flow_;
  Loops loops_;
};

class CollNetChain final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "collnet_chain"; }
  bool needs_trees(const GroupLayout&) const override { return true; }

  std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const override {
    if (call.is_exchange()) return "a switch has nothing to reduce or copy in it";
    if (call.has_segments()) return "NCCL's collnet_chain has no reduce_scatter or all_gather";
    return why_no_chain_or_direct(layout);
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout, Protocol) const override {
    const int channels = channels_for(call, layout, collnet_channels(layout), 512 * 512);
    const double depth = static_cast<double>(layout.size()) / layout.nodes();
    return {Protocol::Simple, channels,
            chunk_for(layout, 256 * kKiB, call.whole_bytes() / channels,
                      {{64 * depth, 128 * kKiB}, {8 * depth, 64 * kKiB}, {depth, 32 * kKiB}})};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      const CollNetMember own(call, layout, tuning, channel, member);
      workers.push_back({channel, own.steps(),
                         [own](std::int64_t index, Step& step) { own.send_up(index, step); },
                         kSimpleWarps.up});
      workers.push_back({channel, own.steps(),
                         [own](std::int64_t index, Step& step) { own.send_down(index, step); },
                         kSimpleWarps.down});
    }
    repeat_each_step(workers);
    return workers;
  }
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_tree() { return std::make_shared<Tree>(); }
std::shared_ptr<const CollectiveAlgorithm> make_collnet_chain() {
  return std::make_shared<CollNetChain>();
}

}  // namespace inflight
