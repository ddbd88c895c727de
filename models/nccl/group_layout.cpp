#include "models/nccl/group_layout.h"

#include <cmath>
#include <set>

#include "models/fabric/fabric.h"

namespace inflight {

GroupLayout::GroupLayout(const Gpus& gpus, std::vector<int> members)
    : gpus_(gpus),
      members_(std::move(members)),
      rails_(size()),
      rail_gbytes_(static_cast<double>(gpus.fabric().rate({gpus.hca_of(members_.at(0)), 0})) /
                   8e9) {
  std::map<int, int> index_of;
  std::set<int> hcas;
  for (int member = 0; member < size(); ++member) {
    const auto [entry, is_new] = index_of.try_emplace(gpus.node_of(gpu_of(member)), nodes());
    if (is_new) nodes_.emplace_back();
    node_of_.push_back(entry->second);
    nodes_[entry->second].members.push_back(member);
    if (hcas.insert(gpus.hca_of(gpu_of(member))).second)
      nodes_[entry->second].heads.push_back(member);
  }
  for (const Node& each : nodes_) {
    rails_ = std::min(rails_, static_cast<int>(each.heads.size()));
    is_even_ = is_even_ && each.members.size() == nodes_[0].members.size() &&
               each.heads.size() == nodes_[0].heads.size();
  }
}

int GroupLayout::searched_channels() const {
  const GpuModel& model = config().model();
  if (nodes() == 1) return model.node_channels / 2;
  const double channel_gbytes = model.generation >= GpuModel::kHopper ? 50 : 25;
  return rails_ * static_cast<int>(std::ceil(rail_gbytes_ / channel_gbytes));
}

int GroupLayout::channels() const {
  constexpr int kEnoughRails = 8;
  constexpr int kMax = 64;
  const int doubled = 2 * searched_channels();
  // From Hopper on, it doubles them again where a node has few fast rails.
  const bool again =
      nodes() > 1 && config().model().generation >= GpuModel::kHopper && rails_ < kEnoughRails;
  return std::min(again ? 2 * doubled : doubled, kMax);
}

std::vector<int> GroupLayout::chain(int node, int channel) const {
  const Node& own = nodes_[node];
  std::vector<int> order = own.members;
  const int head = nodes() == 1 ? order[0] : own.heads[channel % own.heads.size()];
  std::rotate(order.begin(), std::find(order.begin(), order.end(), head), order.end());
  return order;
}

const GroupLayout::Ring& GroupLayout::ring(int channel) const {
  Ring& ring = rings_[channel];
  if (!ring.members.empty()) return ring;
  ring.places.resize(size());
  for (int node = 0; node < nodes(); ++node) {
    for (const int member : chain(node, channel)) {
      ring.places[member] = static_cast<int>(ring.members.size());
      ring.members.push_back(member);
    }
  }
  return ring;
}

int GroupLayout::gateway(int from, int to) const {
  const int rail = gpus_.rail_of(gpu_of(to));
  if (!config().pxn || gpus_.rail_of(gpu_of(from)) == rail) return from;
  for (const int head : nodes_[node_of(from)].heads) {
    if (gpus_.rail_of(gpu_of(head)) == rail) return head;
  }
  return from;
}

}  // namespace inflight
