#include "models/nccl/group_layout.h"

#include <cmath>
#include <set>

#include "models/base/settings.h"
#include "models/fabric/fabric.h"

namespace inflight {
namespace {

constexpr int kMaxSearchedChannels = 32;

/// NCCL knows an HCA by its link and its PCIe, of which a Gen3 lane counts as 0.75 GB/s.
double path_gbytes(const Gpus& gpus, int hca) {
  if (const BitRate given = gpus.config().planned_rate; given != kAuto)
    return static_cast<double>(given) / 8e9;
  const Fabric& fabric = gpus.fabric();
  const auto& pcie = fabric.config().hca.pcie;
  const double planned =
      std::ldexp(0.75 * static_cast<double>(pcie.lanes), static_cast<int>(pcie.generation) - 3);
  // Its search plans on 48 for a 400G link, which Gen5 is meant to fill.
  return std::min(static_cast<double>(fabric.rate({hca, 0})) / 8e9, planned / 0.96);
}

}  // namespace

GroupLayout::GroupLayout(const Gpus& gpus, std::vector<int> members)
    : gpus_(gpus),
      members_(std::move(members)),
      rails_(size()),
      rail_gbytes_(path_gbytes(gpus, gpus.hca_of(members_.at(0)))) {
  std::map<int, int> index_of;
  std::set<int> hcas;
  for (int member = 0; member < size(); ++member) {
    const auto [entry, is_new] = index_of.try_emplace(gpus.domain_of(gpu_of(member)), nodes());
    if (is_new) nodes_.emplace_back();
    node_of_.push_back(entry->second);
    nodes_[entry->second].members.push_back(member);
    std::vector<int>& heads = nodes_[entry->second].heads;
    if (heads.size() < kMaxSearchedChannels && hcas.insert(gpus.hca_of(gpu_of(member))).second)
      heads.push_back(member);
  }
  for (const Node& each : nodes_) {
    rails_ = std::min(rails_, static_cast<int>(each.heads.size()));
    is_even_ = is_even_ && each.members.size() == nodes_[0].members.size() &&
               each.heads.size() == nodes_[0].heads.size();
  }
}

double GroupLayout::planned_nvlink_gbytes() const {
  // NCCL takes a link's rate from the GPU's generation, so it cannot see a faster NVLink.
  return 0.8 * static_cast<double>(std::min(config().nvlink_rate, config().model().nvlink_rate)) /
         8e9;
}

int GroupLayout::searched_channels() const {
  const GpuModel& model = config().model();
  if (nodes() == 1) return model.node_channels / 2;
  const double channel_gbytes = model.generation >= GpuModel::kHopper ? 50 : 25;
  const int to_fill_rails = rails_ * static_cast<int>(std::ceil(rail_gbytes_ / channel_gbytes));
  return std::min(to_fill_rails, model.node_channels / 2);
}

int GroupLayout::channels() const {
  constexpr int kEnoughRails = 8;
  constexpr int kMax = 64;
  const int doubled = 2 * searched_channels();
  // From Hopper on, it doubles them again where a node has few fast rails.
  const bool again = nodes() > 1 && config().model().generation >= GpuModel::kHopper &&
                     searched_channels() < kEnoughRails && rail_gbytes_ > 25;
  return std::min(again ? 2 * doubled : doubled, kMax);
}

std::vector<int> GroupLayout::chain(int node, int channel) const {
  const Node& own = nodes_[node];
  std::vector<int> order = own.members;
  const int head = nodes() == 1 ? order[0] : own.heads[channel % own.heads.size()];
  const auto first = std::find(order.begin(), order.end(), head);
  const bool is_first_of_pair = (first - order.begin()) % 2 == 0;
  std::rotate(order.begin(), first, order.end());
  if (nodes() > 1 && is_first_of_pair) std::reverse(order.begin() + 1, order.end());
  return order;
}

/// A ring that enters a node on one rail leaves it beside the next. Where its last GPU cannot reach
/// back to the first rail, or NVLink has no room for that, odd nodes take the pair's other ring.
bool GroupLayout::alternates_rings() const {
  if (nodes() == 1 || rails_ % 2 == 1 || size() != rails_ * nodes()) return false;
  if (config().model().generation < GpuModel::kHopper) return false;
  return !config().pxn || 0.96 * rails_ * rail_gbytes_ > planned_nvlink_gbytes();
}

const GroupLayout::Ring& GroupLayout::ring(int channel) const {
  Ring& ring = rings_[channel];
  if (!ring.members.empty()) return ring;
  ring.places.resize(size());
  for (int node = 0; node < nodes(); ++node) {
    for (const int member :
         chain(node, node % 2 == 1 && alternates_rings() ? channel ^ 1 : channel)) {
      ring.places[member] = static_cast<int>(ring.members.size());
      ring.members.push_back(member);
    }
  }
  return ring;
}

int GroupLayout::gateway(int from, int to) const {
  const int rail = gpus_.rail_of(gpu_of(to));
  if (gpus_.rail_of(gpu_of(from)) == rail) return from;
  for (const int other : nodes_[node_of(from)].members) {
    if (gpus_.node_of(gpu_of(other)) == gpus_.node_of(gpu_of(from)) &&
        gpus_.rail_of(gpu_of(other)) == rail)
      return (config().pxn && config().nccl_minor() > 8) || share_pcie_switch(from, other) ? other
                                                                                           : from;
  }
  return from;
}

int GroupLayout::holder(int from, int to) const {
  const int sender = gateway(from, to);
  return share_pcie_switch(from, sender) ? from : sender;
}

/// Before Hopper, NVIDIA's servers put each pair of GPUs and their HCAs under one PCIe switch.
bool GroupLayout::share_pcie_switch(int one, int other) const {
  return config().model().generation < GpuModel::kHopper && gpu_of(one) / 2 == gpu_of(other) / 2;
}

}  // namespace inflight
