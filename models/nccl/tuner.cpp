// The figures are those of NCCL's src/graph/tuning.cc. Times are in microseconds, and rates in 10^9
// bytes a second.

#include "models/nccl/tuner.h"

#include <cmath>

namespace inflight {
namespace {

using ByProtocol = std::array<double, 3>;
/// By GPU generation, then for one node, two, and more.
using ByMachine = std::array<std::array<double, 3>, 4>;

constexpr ByMachine kRingLL128Channel{
    {{20, 20, 20}, {20, 20, 20}, {36.7, 36.7, 36.7}, {40, 40, 40}}};
constexpr ByMachine kTreeLL128Channel{
    {{20, 20, 20}, {20, 20, 20}, {36.7, 36.7, 29}, {55.6, 31.67, 20}}};
constexpr ByMachine kTreeChannel{
    {{26.5, 18.5, 10}, {24, 23.6, 17.8}, {38.7, 41.4, 36}, {70, 42.8, 24}}};
constexpr ByMachine kNvlsTreeChannel{{{0, 0, 0}, {0, 0, 0}, {0, 57.7, 45.5}, {0, 96, 80}}};
constexpr ByMachine kMaxLL{{{39, 39, 20.4}, {87.7, 39, 20.4}, {141, 39, 20.4}, {282, 39, 20.4}}};

/// By protocol, how much of a tree's rate it expects at each power of two from 64 B to 256 MiB.
constexpr std::array<std::array<int, 23>, 3> kTreeTenths{
    {{10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
     {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
     {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9}}};

struct Estimate {
  double latency;
  double rate;  ///< Of the whole buffer.
};

class Tuner {
 public:
  Tuner(Protocol protocol, const CollectiveCall& call, const GroupLayout& layout)
      : protocol_(protocol),
        call_(call),
        layout_(layout),
        generation_(layout.config().model().generation),
        ranks_(layout.size()),
        nodes_(layout.nodes()),
        local_(ranks_ / nodes_),
        is_old_(layout.config().nccl == "2.18"),
        channels_(layout.channels() / 2.0),
        nvlink_(0.8 * static_cast<double>(layout.config().nvlink_rate) / 8e9),
        graph_(nodes_ == 1 ? nvlink_
                           : std::min(nvlink_, 0.96 * layout.rails() * layout.rail_gbytes())) {}

  Estimate ring() const {
    const bool is_all_reduce = call_.kind == CollectiveKind::AllReduce;
    const bool is_chain =
        call_.kind == CollectiveKind::Broadcast || call_.kind == CollectiveKind::Reduce;
    const double laps = is_all_reduce ? 2 : 1;
    const double steps = is_chain ? ranks_ : laps * (ranks_ - 1);
    const double ll128_share = is_old_ && local_ < 2 ? 0.7 : 0.92;
    const double bus =
        of({std::min(here(kMaxLL), graph_ / (is_old_ ? 4 : 2)),
            std::min(ll128_share * graph_, channels_ * here(kRingLL128Channel)), graph_});
    const double inside = of({0.6, 1.9, 3.4});
    const double between = local_ == 1 && !is_old_ ? of({5, 8.5, 14}) : of({2.7, 4, 14});
    const double crossings =
        is_old_ && is_all_reduce && nodes_ > 1 ? 2 * nodes_ : laps * (nodes_ - 1);
    double latency = of({6.6, 14, 8.4});
    if (is_chain) {
      latency += steps * (nodes_ == 1 ? inside : of({2.7, 4, 14}));
    } else {
      latency += (steps - crossings) * std::max(inside, nodes_ == 1 ? 0 : of({1, 1, 3})) +
                 crossings * between;
    }
    if (protocol_ == Protocol::Simple && nodes_ > 1 && is_all_reduce &&
        call_.bytes >= Bytes{64} * layout_.channels() * layout_.size()) {
      latency *= generation_ == GpuModel::kVolta ? 1.9 : 1.4;
    }
    return {latency, bus * ranks_ / steps};
  }

  Estimate tree() const {
    // Between two nodes each link carries half as much, so it plans on the rate inside the node.
    const double graph = nodes_ == 2 ? std::min(nvlink_, 2 * graph_) : graph_;
    // It expects less where one GPU serves both of a node's children.
    const bool has_one_head = nodes_ > 1 && (local_ == 1 || generation_ >= GpuModel::kHopper);
    const double simple = std::min(0.92 * graph, channels_ * here(kTreeChannel));
    const double bus = of({std::min(simple / 3.8, here(kMaxLL)),
                           std::min(simple * (nodes_ == 1 ? 7.0 / 9 : 120.0 / 128),
                                    channels_ * here(kTreeLL128Channel)),
                           simple});
    return {of({6.8, 14, is_old_ ? 0 : 8.4}) +
                2 * ((local_ - 1) * of({0.6, 1.25, 4}) + levels() * of({5, 8.5, 14})),
            bus / 2 * (has_one_head ? 0.85 : 1) * tree_derating()};
  }

  Estimate collnet_chain() const {
    return {2 * (local_ - 1) * 2.8 + (local_ == 1 ? 14 : 30), collnet_rate()};
  }

  Estimate collnet_direct() const {
    const double sharing = (local_ / layout_.rails() + 1) / 2;
    return {2 * (std::min(local_ - 1, 1.0) * 3.7 + (local_ - 1) * 0.4) + (local_ == 1 ? 14 : 31),
            collnet_rate() / sharing * (generation_ >= GpuModel::kHopper ? 0.85 : 1)};
  }

  Estimate nvls(bool over_tree) const {
    if (is_old_ && local_ <= 2) return {0, 0};  // It set up no NVLS for two GPUs.
    const double heads = nodes_ == 1 ? local_ : layout_.rails();
    double bus =
        2 * nvlink_ * (generation_ == GpuModel::kHopper ? 0.85 : 0.74) * (heads - 1) / heads;
    if (nodes_ > 1) bus = std::min(bus, graph_ * (over_tree && nodes_ == 2 ? 2 : 1));
    if (over_tree)
      bus = std::min(bus, heads * here(kNvlsTreeChannel)) *
            (generation_ == GpuModel::kBlackwell ? tree_derating() : 1);
    return {25 + (over_tree    ? 2 * levels() * 20.9
                  : nodes_ > 1 ? 18
                               : 0),
            bus * ranks_ / (2 * (ranks_ - 1))};
  }

 private:
  double of(const ByProtocol& values) const { return values[static_cast<std::size_t>(protocol_)]; }
  double here(const ByMachine& values) const {
    return values[generation_][std::min(layout_.nodes(), 3) - 1];
  }
  double levels() const { return std::floor(std::log2(nodes_)); }
  /// NCCL plans these on a channel's rate inside the node, which is up to twice its rail's.
  double collnet_rate() const { return std::min(nvlink_, 2 * graph_) / 2; }

  double tree_derating() const {
    const auto octave = static_cast<std::size_t>(63 - __builtin_clzll(call_.bytes / 64 | 1));
    const auto& tenths = kTreeTenths[static_cast<std::size_t>(protocol_)];
    return octave < tenths.size() ? tenths[octave] / 10.0 : 1;
  }

  Protocol protocol_;
  const CollectiveCall& call_;
  const GroupLayout& layout_;
  GpuModel::Generation generation_;
  double ranks_;
  double nodes_;
  double local_;
  bool is_old_;  ///< Whether ring and tree follow NCCL 2.18. Other estimates always follow 2.30.
  double channels_;
  double nvlink_;
  double graph_;  ///< The rate that NCCL's search finds for all channels together.
};

}  // namespace

std::optional<double> tuner_estimate(const std::string& algorithm, Protocol protocol,
                                     const CollectiveCall& call, const GroupLayout& layout) {
  const Tuner tuner(protocol, call, layout);
  Estimate estimate{0, 0};
  if (algorithm == "ring") estimate = tuner.ring();
  if (algorithm == "tree") estimate = tuner.tree();
  if (algorithm == "pairwise") estimate = {0, 1};
  if (call.kind == CollectiveKind::AllReduce) {
    if (algorithm == "collnet_chain") estimate = tuner.collnet_chain();
    if (algorithm == "collnet_direct") estimate = tuner.collnet_direct();
    if (algorithm == "nvls" || algorithm == "nvls_tree")
      estimate = tuner.nvls(algorithm == "nvls_tree");
  }
  if (estimate.rate == 0) return {};
  return estimate.latency + static_cast<double>(call.whole_bytes()) / (1000 * estimate.rate);
}

}  // namespace inflight
