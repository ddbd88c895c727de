#include "models/base/settings.h"
#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

/// Node 0 is the root. The height of any other is its lowest set bit, so odd nodes are leaves.
TreePlace place_in_first_tree(int nodes, int node) {
  int height = node & -node;
  TreePlace place;
  if (node == 0) {
    for (height = 1; height < nodes;) height *= 2;
  } else {
    const int above = (node - height) | (2 * height);
    place.parent = above < nodes ? above : node - height;
    if (height > 1) place.children.push_back(node - height / 2);
  }
  int reach = height / 2;
  while (reach > 0 && node + reach >= nodes) reach /= 2;
  if (reach > 0) place.children.push_back(node + reach);
  return place;
}

}  // namespace

Algorithms standard_algorithms() {
  Algorithms algorithms("algorithm");
  for (const auto& algorithm :
       {make_ring(), make_tree(), make_collnet_chain(), with_segments(make_collnet_direct(), false),
        with_segments(make_nvls(false), true), make_nvls(true), make_pat(), make_pairwise(),
        make_host_sharp()}) {
    algorithms.add(algorithm->name(), algorithm);
  }
  return algorithms;
}

Loops::Loops(const CollectiveCall& call, const Tuning& tuning, int channel, Bytes longest,
             Bytes loop_bytes)
    : element_(call.element()),
      channel_(channel),
      channels_(tuning.channels),
      count_(std::max<Bytes>(divide_up(part({0, longest}, 0, channels_).bytes, loop_bytes), 1)) {}

void repeat_each_step(std::vector<Worker>& workers) {
  for (Worker& worker : workers) worker.rhythm.steps = 1;
}

TreePlace place_in_double_tree(int nodes, int node, bool second) {
  if (!second) return place_in_first_tree(nodes, node);
  // The second is the first's mirror image, or for an odd number the first shifted by one.
  const auto moved = [&](int index, int shift) {
    return nodes % 2 == 0 ? nodes - 1 - index : (index + shift + nodes) % nodes;
  };
  TreePlace place = place_in_first_tree(nodes, moved(node, -1));
  if (place.parent) place.parent = moved(*place.parent, +1);
  for (int& child : place.children) child = moved(child, +1);
  return place;
}

Bytes step_payload(Protocol protocol) {
  constexpr std::array<Bytes, 3> kPayloads{32 * kKiB, 576'000, 512 * kKiB};
  return kPayloads[static_cast<std::size_t>(protocol)];
}

int channels_for(const CollectiveCall& call, const GroupLayout& layout, int usual,
                 Bytes least_bytes) {
  const std::int64_t most = layout.config().channels == kAuto ? usual : layout.config().channels;
  return static_cast<int>(std::clamp<std::int64_t>(call.whole_bytes() / least_bytes, 1, most));
}

int channels_by_traffic(const CollectiveCall& call, const GroupLayout& layout, Protocol protocol,
                        int most) {
  if (layout.config().nccl_minor() <= 18) return most;
  constexpr Bytes kCell = 32 * kKiB;
  const Bytes traffic = call.whole_bytes() * (call.kind == CollectiveKind::AllReduce ? 2 : 1) *
                        (protocol == Protocol::LL ? 4 : 1);
  const std::int64_t cells = std::max<Bytes>(divide_up(traffic, kCell), 1);
  return static_cast<int>(divide_up(cells, divide_up(cells, most)));
}

int collnet_channels(const GroupLayout& layout) {
  constexpr int kMax = 64;
  if (layout.size() == layout.nodes() || layout.config().nccl_minor() <= 8)
    return layout.channels();
  return std::min(std::max(layout.channels(), 3 * layout.searched_channels()), kMax);
}

NvlsTuning nvls_tuning(const GroupLayout& layout) {
  const GpuConfig& config = layout.config();
  const Bytes tree_chunk = layout.nodes() >= 4 ? 64 * kKiB : 128 * kKiB;
  if (config.model().generation == GpuModel::kHopper) return {16, 128 * kKiB, tree_chunk};
  if (layout.nodes() == 1) return {24, 128 * kKiB, tree_chunk};
  if (config.nccl_minor() < 30 || layout.rail_gbytes() < 48) return {32, 128 * kKiB, tree_chunk};
  const int local = layout.size() / layout.nodes();
  if (layout.nodes() == 2 && local <= 4) return {32, 256 * kKiB, 256 * kKiB};
  if (layout.rail_gbytes() < 96) return {layout.nodes() == 2 ? 32 : 24, 128 * kKiB, 64 * kKiB};
  if (layout.nodes() == 2) return {32, 128 * kKiB, local < 16 ? 128 * kKiB : 64 * kKiB};
  if (local <= 8) return {24, 256 * kKiB, 256 * kKiB};
  return {32, 128 * kKiB, local < 32 ? 128 * kKiB : 64 * kKiB};
}

Bytes chunk_for(const GroupLayout& layout, Bytes largest, Bytes bytes,
                std::initializer_list<ChunkRule> rules) {
  if (layout.config().chunk != kAuto) return layout.config().chunk;
  Bytes chunk = largest;
  for (const ChunkRule& rule : rules) {
    while (static_cast<double>(bytes) < rule.chunks * static_cast<double>(chunk) &&
           chunk > rule.floor)
      chunk /= 2;
  }
  return chunk;
}

std::string why_no_collnet(const GroupLayout& layout) {
  if (layout.nodes() == 1) return "the group is within one node";
  return layout.is_even() ? "" : "the group's nodes have different numbers of ranks or HCAs";
}

std::string why_no_chain_or_direct(const GroupLayout& layout) {
  std::string refusal = why_no_collnet(layout);
  if (!refusal.empty() || layout.size() <= 8 * layout.nodes()) return refusal;
  return "NCCL's CollNet chain and direct take at most 8 GPUs of an NVLink domain";
}

}  // namespace inflight
