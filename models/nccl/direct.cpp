// The all-reduces in which each head of a node reduces one part of every member's data: CollNet
// direct, NVLS and NVLS tree.

#include <fmt/core.h>

#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

using Path = Peer::Path;

constexpr std::size_t kMaxNvlsHeads = 32;

struct Shape {
  bool in_nvswitch;  ///< Otherwise members write to the heads, and the heads to them.
  bool over_tree;    ///< Between nodes: the double binary tree. Otherwise SHARP.
};

/// The warps that move each worker's data. A sending worker with three or more warps keeps one of
/// them for its fences, which is not counted here.
struct Warps {
  int scatter;
  int reduce;
  int pass_down;
  int gather;
};

/// How NCCL divides a block's 20 warps.
Warps warps_of(Shape shape, bool has_parent, bool is_head, int members_here) {
  if (!shape.in_nvswitch) {
    if (members_here == 1) return {0, 17, 2, 0};
    return is_head ? Warps{3, 8, 3, 3} : Warps{9, 0, 0, 6};
  }
  if (!has_parent)
    return members_here <= 6 && !shape.over_tree ? Warps{6, 6, 0, 6} : Warps{7, 4, 0, 7};
  return shape.over_tree ? Warps{5, 4, 3, 5} : Warps{7, 2, 2, 7};
}

/// Within one node no HCA is needed, so every member is a head.
const std::vector<int>& heads_of(const GroupLayout& layout, int node) {
  const GroupLayout::Node& own = layout.node(node);
  return layout.nodes() == 1 && own.members.size() <= kMaxNvlsHeads ? own.members : own.heads;
}

/// NCCL drops channels until each thread has 512 bytes for each head. It asks for half as much each
/// time that it comes down to 24, 12, 6 or 3 channels.
int direct_channels(const CollectiveCall& call, const GroupLayout& layout, int heads) {
  int channels = channels_for(call, layout, collnet_channels(layout), 1);
  for (Bytes each = Bytes{640} * 512 * heads; channels > 1 && call.bytes < channels * each;
       --channels) {
    if (channels == 24 || channels == 12 || channels == 6 || channels == 3) each /= 2;
  }
  return channels;
}

/// One member in one channel. It scatters its input to the heads and gathers their results, and a
/// head also reduces its part, and spreads the result.
class DirectMember {
 public:
  DirectMember(const CollectiveCall& call, const GroupLayout& layout, const Tuning& tuning,
               Shape shape, int channel, int member)
      : call_(call),
        members_(layout.node(layout.node_of(member)).members),
        heads_(heads_of(layout, layout.node_of(member))),
        member_(member),
        rail_(std::find(heads_.begin(), heads_.end(), member) - heads_.begin()),
        shape_(shape),
        is_within_node_(layout.nodes() == 1),
        in_nvswitch_(shape.in_nvswitch),
        loops_(call, tuning, channel, call.bytes, tuning.chunk * heads()) {
    if (layout.nodes() == 1 || !is_head()) return;
    if (!shape.over_tree) {
      above_ = {member, Path::Tree};
      return;
    }
    const TreePlace place =
        place_in_double_tree(layout.nodes(), layout.node_of(member), channel % 2 == 1);
    if (place.parent) above_ = {heads_of(layout, *place.parent)[rail_]};
    for (const int child : place.children) below_.push_back(heads_of(layout, child)[rail_]);
  }

  void add_workers(int channel, std::vector<Worker>& workers) const {
    const auto add = [&](std::int64_t steps_of_loop, int warps,
                         void (DirectMember::*describe)(std::int64_t, Step&) const) {
      if (warps == 0) return;
      workers.push_back({channel, loops_.count() * steps_of_loop,
                         [own = *this, describe](std::int64_t index, Step& step) {
                           (own.*describe)(index, step);
                         },
                         warps});
      workers.back().rhythm.steps = static_cast<int>(steps_of_loop);
    };
    const Warps warps =
        warps_of(shape_, above_.has_value(), is_head(), static_cast<int>(members_.size()));
    add(heads(), warps.scatter, &DirectMember::scatter);
    if (is_head()) add(1, warps.reduce, &DirectMember::reduce);
    if (above_) add(1, warps.pass_down, &DirectMember::pass_down);
    add(heads(), warps.gather, &DirectMember::gather);
  }

 private:
  std::int64_t heads() const { return static_cast<std::int64_t>(heads_.size()); }
  bool is_head() const { return rail_ < heads(); }
  ByteRange part(std::int64_t loop, std::int64_t rail) const {
    const ByteRange whole = loops_.of({0, call_.bytes}, loop);
    // Within one node NVLS gives each head at least this, so a small call needs few heads.
    constexpr Bytes kLeastPart = 16 * kKiB;
    if (!is_within_node_ || whole.bytes >= heads() * kLeastPart)
      return loops_.part(whole, rail, heads());
    const Bytes offset = std::min(rail * kLeastPart, whole.bytes);
    return {whole.offset + offset, std::min(kLeastPart, whole.bytes - offset)};
  }

  /// Each member starts with another head, so that they do not all crowd one port. A head without
  /// NVSwitch needs no copy of its own part.
  std::optional<std::int64_t> rail_for(std::int64_t index, Step& step) const {
    const std::int64_t rail = (index + member_) % heads();
    if (rail == rail_ && !in_nvswitch_) return {};
    const std::int64_t last =
        (heads() - 1 + member_) % heads() == rail_ && !in_nvswitch_ ? heads() - 2 : heads() - 1;
    step.synchronises = index % heads() == last;
    step.bytes = part(index / heads(), rail).bytes;
    return rail;
  }

  void scatter(std::int64_t index, Step& step) const {
    if (const auto rail = rail_for(index, step)) {
      step.input = part(index / heads(), *rail).offset;
      step.targets.push_back({heads_[*rail], in_nvswitch_ ? Path::SwitchReduce : Path::Up});
    }
  }

  void gather(std::int64_t index, Step& step) const {
    if (const auto rail = rail_for(index, step)) {
      step.sources.push_back({heads_[*rail], in_nvswitch_ ? Path::SwitchMulticast : Path::Down});
      step.output = part(index / heads(), *rail).offset;
    }
  }

  void reduce(std::int64_t loop, Step& step) const {
    const ByteRange range = part(loop, rail_);
    step.bytes = range.bytes;
    if (!in_nvswitch_) step.input = range.offset;
    for (const int member : members_) {
      if (in_nvswitch_ || member != member_)
        step.sources.push_back({member, in_nvswitch_ ? Path::SwitchReduce : Path::Up});
    }
    for (const int child : below_) step.sources.push_back({child});
    if (above_) {
      step.targets.push_back(*above_);
      step.request.length = range.bytes;
    } else {
      step.completes = true;
      spread(range, step);
    }
  }

  void pass_down(std::int64_t loop, Step& step) const {
    const ByteRange range = part(loop, rail_);
    step.bytes = range.bytes;
    step.sources.push_back({above_->member, above_->path == Path::Tree ? Path::Tree : Path::Down});
    spread(range, step);
  }

  void spread(ByteRange range, Step& step) const {
    if (!in_nvswitch_) step.output = range.offset;
    for (const int member : members_) {
      if (in_nvswitch_ || member != member_)
        step.targets.push_back({member, in_nvswitch_ ? Path::SwitchMulticast : Path::Down});
    }
    for (const int child : below_) step.targets.push_back({child, Path::Down});
  }

  const CollectiveCall& call_;
  const std::vector<int>& members_;
  const std::vector<int>& heads_;
  int member_;
  std::int64_t rail_;
  Shape shape_;
  bool is_within_node_;
  bool in_nvswitch_;
  Loops loops_;
  std::optional<Peer> above_;
  std::vector<int> below_;
};

class Direct final : public CollectiveAlgorithm {
 public:
  explicit Direct(Shape shape) : shape_(shape) {}

  std::string name() const override {
    return !shape_.in_nvswitch ? "collnet_direct" : shape_.over_tree ? "nvls_tree" : "nvls";
  }
  bool needs_trees(const GroupLayout& layout) const override {
    return !shape_.over_tree && layout.nodes() > 1;
  }

  std::string refusal(const CollectiveCall& call, const GroupLayout& layout) const override {
    if (call.kind != CollectiveKind::AllReduce) return name() + " is only for all_reduce";
    if (!shape_.in_nvswitch) return why_no_chain_or_direct(layout);
    if (layout.nodes() > 1) {
      if (std::string refusal = why_no_collnet(layout); !refusal.empty()) return refusal;
    }
    const GpuModel::Generation generation = layout.config().model().generation;
    if (generation < GpuModel::kHopper)
      return fmt::format("the NVSwitch of {} does not reduce", layout.config().gpu);
    if (layout.config().nccl_minor() <= 8)
      return fmt::format("NCCL {} has no NVLS", layout.config().nccl);
    if (layout.size() == layout.nodes()) return "NVLS needs several GPUs in a node";
    const bool has_type = size_of(call.type) >= (is_float(call.type) ? 2 : 4);
    if (!has_type) return fmt::format("NCCL's NVLS does not reduce {}", name_of(call.type));
    const bool compares = (call.op == ReduceOp::Min || call.op == ReduceOp::Max) &&
                          (!is_float(call.type) || size_of(call.type) < 4);
    return call.op == ReduceOp::Sum || compares
               ? ""
               : fmt::format("NVSwitch has no {} of {}", name_of(call.op), name_of(call.type));
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout, Protocol) const override {
    const auto heads = static_cast<int>(heads_of(layout, 0).size());
    if (!shape_.in_nvswitch) {
      const int channels = direct_channels(call, layout, heads);
      const double depth = layout.size() == layout.nodes() ? 1 : 2;
      return {Protocol::Simple, channels,
              chunk_for(layout, step_payload(Protocol::Simple), call.bytes / channels / heads,
                        {{64 * depth, 128 * kKiB}, {8 * depth, 32 * kKiB}})};
    }
    const NvlsTuning usual = nvls_tuning(layout);
    const int channels =
        needs_trees(layout)
            ? channels_for(call, layout, std::min(usual.channels, collnet_channels(layout)),
                           16 * kKiB * heads)
            : channels_by_traffic(call, layout, Protocol::Simple,
                                  channels_for(call, layout, usual.channels, 1));
    const Bytes each = call.bytes / channels / heads;
    return {Protocol::Simple, channels,
            shape_.over_tree ? chunk_for(layout, usual.tree_chunk, each,
                                         {{16, 128 * kKiB}, {4, 64 * kKiB}, {1, 32 * kKiB}})
                             : chunk_for(layout, usual.chunk, each,
                                         {{64, 64 * kKiB}, {8, 32 * kKiB}, {2, 16 * kKiB}})};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      DirectMember(call, layout, tuning, shape_, channel, member).add_workers(channel, workers);
    }
    return workers;
  }

 private:
  Shape shape_;
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_collnet_direct() {
  return std::make_shared<Direct>(Shape{false, false});
}
std::shared_ptr<const CollectiveAlgorithm> make_nvls(bool over_tree) {
  return std::make_shared<Direct>(Shape{true, over_tree});
}

}  // namespace inflight
