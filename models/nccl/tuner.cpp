// The figures are those of NCCL's src/graph/tuning.cc and search.cc. Times are in microseconds, and
// rates in 10^9 bytes a second.

#include "models/nccl/tuner.h"

#include <cmath>

namespace inflight {
namespace {

using ByProtocol = std::array<double, 3>;
using ByNodes = std::array<double, 3>;  ///< For one node, two, and more.

/// The most that it expects of one channel.
struct ChannelLimits {
  ByNodes ring_ll128;
  ByNodes tree_ll128;
  ByNodes tree;
  ByNodes nvls_tree = {};
};

ChannelLimits limits_of(GpuModel::Generation generation, int release) {
  switch (generation) {
    case GpuModel::kVolta:
      return {{20, 20, 20}, {20, 20, 20}, {26.5, 18.5, 10}};
    case GpuModel::kAmpere:
      return {{20, 20, 20},
              {20, 20, 20},
              release <= 8 ? ByNodes{24, 22.5, 16} : ByNodes{24, 23.6, 17.8}};
    case GpuModel::kHopper:
      return {{36.7, 36.7, 36.7}, {36.7, 36.7, 29}, {38.7, 41.4, 36}, {0, 57.7, 45.5}};
    case GpuModel::kBlackwell:
      break;
  }
  if (release <= 26) return {{73.4, 73.4, 73.4}, {73.4, 73.4, 58}, {77.4, 82.8, 72}};
  return {release == 28   ? ByNodes{73.4, 34.6, 73.4}
          : release == 29 ? ByNodes{34.5, 34.6, 34.5}
                          : ByNodes{40, 40, 40},
          {55.6, 31.67, 20},
          {70, 42.8, 24},
          {0, 96, release < 30 ? 43.8 : 80}};
}

/// By protocol, how much of a tree's rate it expects at each power of two from 64 B to 256 MiB.
constexpr std::array<std::array<int, 23>, 3> kTreeTenths{
    {{10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
     {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
     {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9}}};
constexpr std::array<int, 23> kEarlyLL128Tenths{10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6,
                                                6,  5,  6,  6,  7,  7, 8, 9, 9, 9, 9};

struct Estimate {
  double latency = 0;
  double rate = 0;  ///< Of the whole buffer; 0 if it would not choose this.
};

class Tuner {
 public:
  Tuner(Protocol protocol, const CollectiveCall& call, const GroupLayout& layout)
      : protocol_(protocol),
        call_(call),
        layout_(layout),
        generation_(layout.config().model().generation),
        release_(layout.config().nccl_minor()),
        limits_(limits_of(generation_, release_)),
        is_amd_(layout.config().cpu == "amd"),
        is_all_reduce_(call.kind == CollectiveKind::AllReduce),
        is_sharded_(call.kind == CollectiveKind::AllGather ||
                    call.kind == CollectiveKind::ReduceScatter),
        ranks_(layout.size()),
        nodes_(layout.nodes()),
        local_(ranks_ / nodes_),
        channels_(layout.channels() / 2.0),
        nvlink_(layout.planned_nvlink_gbytes()),
        rail_(0.96 * layout.rail_gbytes()),
        // A GPU passes on over NVLink all but what leaves the node from it.
        within_(nodes_ == 1   ? nvlink_
                : local_ == 1 ? kNoLimit
                              : nvlink_ * local_ / (local_ - 1)),
        graph_(nodes_ == 1 ? nvlink_ : std::min(within_, layout.rails() * rail_)) {}

  Estimate ring() const {
    const double laps = is_all_reduce_ ? 2 : 1;
    const bool is_chain = !is_all_reduce_ && !is_sharded_;
    const double steps = is_chain ? ranks_ : laps * (ranks_ - 1);
    const bool reduces_all = is_all_reduce_ || call_.kind == CollectiveKind::Reduce;
    const double ll_share = release_ > 18 ? 0.5 : nodes_ > 1 || reduces_all ? 0.25 : 1 / 3.0;
    const double ll128_share = release_ <= 18 && local_ < 2 ? 0.7 : 0.92;
    const double bus = of({std::min(max_ll(), ll_share * graph_),
                           std::min(ll128_share * graph_, max_ll128(limits_.ring_ll128)), graph_});
    double inside = of({release_ <= 8 ? early_ll_hop(0.47) : 0.6, 1.9, 3.4});
    const double on_network = of({2.7, 4, release_ <= 8 ? 9.6 : 14});
    double latency = release_ <= 8 ? of({3.6, 10, 8.4}) : of({6.6, 14, 8.4});
    if (is_chain) {
      // Within a node all channels take one order, for which it counts a single hop.
      const bool has_one_order = nodes_ == 1 || layout_.rails() == 1;
      latency += (has_one_order ? 1 : steps) * (nodes_ == 1 ? inside : on_network);
    } else {
      if (nodes_ > 1 && release_ > 8) inside = std::max(inside, (is_amd_ ? 2 : 1) * of({1, 1, 3}));
      const double crossings =
          release_ == 18 && is_all_reduce_ && nodes_ > 1 ? 2 * nodes_ : laps * (nodes_ - 1);
      latency += (steps - crossings) * inside + crossings * between_nodes(on_network);
    }
    const Bytes plateau = layout_.size() * Bytes{release_ <= 8 ? 4096 : 64 * layout_.channels()};
    if (protocol_ == Protocol::Simple && nodes_ > 1 && is_all_reduce_ && call_.bytes >= plateau)
      latency *= generation_ == GpuModel::kVolta || release_ <= 8 ? 1.9 : 1.4;
    return {latency, bus * ranks_ / steps};
  }

  Estimate tree() const {
    // Between two nodes each link carries half as much, so it plans on the rate inside the node.
    const double simple =
        std::min(0.92 * (nodes_ == 2 ? raised_graph() : graph_), channels_ * here(limits_.tree));
    const double bus =
        of({std::min(simple / 3.8, max_ll()),
            std::min(simple * (nodes_ == 1 ? 7.0 / 9 : 120.0 / 128), max_ll128(limits_.tree_ll128)),
            simple});
    // It expects less where one GPU serves both of a node's children.
    const bool has_one_head =
        release_ > 8 && nodes_ > 1 && (local_ == 1 || generation_ >= GpuModel::kHopper);
    const double base = release_ <= 8 ? of({4.4, 4.4, 0}) : of({6.8, 14, release_ <= 18 ? 0 : 8.4});
    const double inside = release_ <= 8 ? of({early_ll_hop(0.52), 1.25, 28}) : of({0.6, 1.25, 4});
    return {base + 2 * ((local_ - 1) * inside + levels() * tree_hop()),
            bus / 2 * (has_one_head ? 0.85 : 1) * tree_derating()};
  }

  Estimate pat() const {
    if (!is_sharded_ || release_ <= 18 || local_ > 1) return {};
    return {8 + levels() * 14 / 3.5 + ranks_ * 2.8, 0.75 * graph_};
  }

  Estimate collnet_chain() const {
    if (!is_all_reduce_) return {};
    const double inside = release_ <= 8 ? 4 : release_ == 18 ? 4.75 : 2.8;
    const double between = release_ <= 8 ? 10.7 : release_ == 18 ? 14 : between_nodes(30);
    return {2 * (local_ - 1) * inside + between, raised_graph() / 2 * (release_ <= 8 ? 0.9 : 1)};
  }

  Estimate collnet_direct() const {
    if (release_ <= 8) return {};
    const double others = local_ - 1;
    const double latency =
        release_ == 18 ? 2 * (std::min(others, 1.0) * 8 + others * 0.5) + 10.7
                       : 2 * (std::min(others, 1.0) * 3.7 + others * 0.4) + between_nodes(31);
    if (is_sharded_)
      return {latency, offloads_shards() ? std::min(raised_graph(), 0.9 * graph_) : 0};
    const double sharing = (local_ / layout_.rails() + 1) / 2;
    const double efficiency = generation_ >= GpuModel::kHopper ? 0.85 : 1;
    return {latency, is_all_reduce_ ? raised_graph() / 2 / sharing * efficiency : 0};
  }

  Estimate nvls(bool over_tree) const {
    if (release_ <= 8 || (release_ <= 26 && local_ <= 2)) return {};
    if (!is_all_reduce_ &&
        (over_tree || !is_sharded_ || release_ == 18 || (nodes_ > 1 && !offloads_shards())))
      return {};
    const double heads = nodes_ == 1 ? std::min(local_, 32.0) : layout_.rails();
    // Each head takes its share of every GPU's link, and of its own twice.
    const double inside = searched_rate(1.03 * nvlink_ / (heads + 1));
    const double between = nodes_ == 1 ? searched_rate(2 * inside) : std::min(rail_, 2 * inside);
    if (release_ <= 26) {
      const double bus = heads * std::min(inside, over_tree && nodes_ > 2 ? between / 2 : between);
      if (release_ == 18 && over_tree)
        return {23 + 2 * (nodes_ - 1) * 19,
                heads * std::min(inside, between) * 0.35 * nodes_ / (nodes_ - 1)};
      return {(release_ == 18 ? 23 : 25) + (over_tree    ? 2 * levels() * 14
                                            : nodes_ > 1 ? 18
                                                         : 0),
              is_all_reduce_ ? bus * 5 / 6 : bus};
    }
    if (heads < 2) return {};
    const double efficiency = generation_ == GpuModel::kHopper ? 0.85 : 0.74;
    const double each = std::min(
        {inside * efficiency * (heads - 1) / heads * (is_all_reduce_ ? 2 : (local_ - 1) / local_),
         between * (over_tree && nodes_ == 2 ? 2 : 1),
         over_tree ? here(limits_.nvls_tree) : kNoLimit});
    const bool is_derated = over_tree && release_ >= 29 && generation_ == GpuModel::kBlackwell &&
                            layout_.config().cpu != "arm";
    return {25 + (over_tree    ? 2 * levels() * 20.9
                  : nodes_ > 1 ? 18
                               : 0),
            heads * each * (is_all_reduce_ ? ranks_ / (2 * (ranks_ - 1)) : 1) *
                (is_derated ? tree_derating() : 1)};
  }

 private:
  static constexpr double kNoLimit = 1e9;

  double of(const ByProtocol& values) const { return values[static_cast<std::size_t>(protocol_)]; }
  double here(const ByNodes& values) const { return values[std::min(layout_.nodes(), 3) - 1]; }
  double levels() const { return std::floor(std::log2(nodes_)); }
  double early_ll_hop(double alone) const { return nodes_ > 1 ? 1.8 * alone : alone; }
  double tree_hop() const { return of({5, 8.5, release_ <= 8 ? 28.0 : 14.0}); }
  /// With one GPU a node, nothing hides the network's latency.
  double between_nodes(double usual) const {
    return local_ == 1 && release_ > 18 ? tree_hop() : usual;
  }
  bool offloads_shards() const { return release_ > 18 && local_ <= layout_.rails(); }
  /// The search raises a channel's rate inside the node to as much as twice its rail's.
  double raised_graph() const { return std::min(within_, 2 * graph_); }

  /// The search tries only round rates, up to a limit by the GPU.
  double searched_rate(double most) const {
    const double top =
        generation_ == GpuModel::kHopper ? (nodes_ == 1 ? 60 : 48) : (nodes_ == 1 ? 90 : 96);
    return most >= top ? top : most >= 20 ? std::floor(most / 10) * 10 : most;
  }

  double max_ll() const {
    if (nodes_ > 1) return here(is_amd_ ? ByNodes{0, 22.5, 19} : ByNodes{0, 39, 20.4});
    constexpr std::array<double, 4> kByGeneration{39, 87.7, 141, 282};
    return kByGeneration[release_ <= 18 ? std::min(generation_, GpuModel::kAmpere) : generation_];
  }

  double max_ll128(const ByNodes& each) const {
    if (release_ > 8) return channels_ * here(each);
    switch (call_.kind) {
      case CollectiveKind::Broadcast:
        return channels_ * 18.8;
      case CollectiveKind::Reduce:
        return channels_ * 12;
      case CollectiveKind::AllGather:
        return channels_ * 18.3;
      case CollectiveKind::ReduceScatter:
        return channels_ * 15.2;
      default:
        return channels_ * 16.9;
    }
  }

  double tree_derating() const {
    const auto octave = static_cast<std::size_t>(63 - __builtin_clzll(call_.bytes / 64 | 1));
    const auto& tenths = release_ <= 8 && protocol_ == Protocol::LL128
                             ? kEarlyLL128Tenths
                             : kTreeTenths[static_cast<std::size_t>(protocol_)];
    return octave < tenths.size() ? tenths[octave] / 10.0 : 1;
  }

  Protocol protocol_;
  const CollectiveCall& call_;
  const GroupLayout& layout_;
  GpuModel::Generation generation_;
  int release_;
  ChannelLimits limits_;
  bool is_amd_;
  bool is_all_reduce_;
  bool is_sharded_;
  double ranks_;
  double nodes_;
  double local_;
  double channels_;
  double nvlink_;
  double rail_;
  double within_;  ///< The most that NVLink lets all channels of a ring or a chain carry.
  double graph_;   ///< The rate that NCCL's search finds for all channels together.
};

}  // namespace

std::optional<double> tuner_estimate(const std::string& algorithm, Protocol protocol,
                                     const CollectiveCall& call, const GroupLayout& layout) {
  const Tuner tuner(protocol, call, layout);
  Estimate estimate;
  if (algorithm == "ring") estimate = tuner.ring();
  if (algorithm == "tree") estimate = tuner.tree();
  if (algorithm == "pairwise") estimate = {0, 1};
  if (algorithm == "collnet_chain") estimate = tuner.collnet_chain();
  if (algorithm == "collnet_direct") estimate = tuner.collnet_direct();
  if (algorithm == "nvls" || algorithm == "nvls_tree")
    estimate = tuner.nvls(algorithm == "nvls_tree");
  if (algorithm == "pat") estimate = tuner.pat();
  if (estimate.rate == 0) return {};
  // A long ring rounds an fp8 sum at every rank, so it comes after every other choice.
  const bool is_lossy = algorithm == "ring" && reduces(call.kind) && is_float(call.type) &&
                        size_of(call.type) == 1 && call.members > 8;
  return (estimate.latency + static_cast<double>(call.whole_bytes()) / (1000 * estimate.rate)) *
         (is_lossy ? 1024 : 1);
}

}  // namespace inflight
