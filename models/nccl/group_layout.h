#pragma once

#include <map>
#include <vector>

#include "models/gpu/gpus.h"

namespace inflight {

/// Where a group's members are. As in NCCL, a node here is an NVLink domain, which may span many
/// hosts. Nodes are numbered in the order of their first members.
class GroupLayout {
 public:
  struct Node {
    std::vector<int> members;
    /// For each HCA that the group uses here, the first member on it. NCCL takes up to 32.
    std::vector<int> heads;
  };

  /// A ring, which passes through each node's chain in turn.
  struct Ring {
    std::vector<int> members;
    std::vector<int> places;  ///< By member.
  };

  GroupLayout(const Gpus& gpus, std::vector<int> members);

  const GpuConfig& config() const { return gpus_.config(); }
  int size() const { return static_cast<int>(members_.size()); }
  int gpu_of(int member) const { return members_[member]; }
  int node_of(int member) const { return node_of_[member]; }
  int nodes() const { return static_cast<int>(nodes_.size()); }
  const Node& node(int index) const { return nodes_[index]; }

  /// The number of HCAs that every node of the group can use.
  int rails() const { return rails_; }
  /// Whether all nodes have as many members and as many heads.
  bool is_even() const { return is_even_; }
  /// The rate of one HCA's link, or of its PCIe if that is less, in 10^9 bytes a second.
  double rail_gbytes() const { return rail_gbytes_; }
  /// The rate that NCCL plans on for a GPU's NVLink, in the same unit.
  double planned_nvlink_gbytes() const;
  /// The channels that NCCL's search needs to fill the group's rails, or its NVLink, before it
  /// doubles them.
  int searched_channels() const;
  /// The channels that NCCL then builds for rings and trees.
  int channels() const;

  /// A node's members in a channel's order. It starts at the head of the channel's rail, and ends
  /// at that head's neighbour.
  std::vector<int> chain(int node, int channel) const;
  const Ring& ring(int channel) const;
  /// The member whose HCA carries data from one member to another on another node.
  int gateway(int from, int to) const;
  /// The member from whose memory that HCA reads the data.
  int holder(int from, int to) const;

 private:
  bool alternates_rings() const;
  bool share_pcie_switch(int one, int other) const;

  const Gpus& gpus_;
  std::vector<int> members_;
  std::vector<int> node_of_;
  std::vector<Node> nodes_;
  int rails_;
  bool is_even_ = true;
  double rail_gbytes_;
  mutable std::map<int, Ring> rings_;  ///< By channel, made when first asked for.
};

}  // namespace inflight
