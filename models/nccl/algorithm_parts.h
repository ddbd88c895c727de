#pragma once

#include "models/nccl/algorithm.h"

// What our algorithms share.

namespace inflight {

std::shared_ptr<const CollectiveAlgorithm> make_ring();
std::shared_ptr<const CollectiveAlgorithm> make_tree();
std::shared_ptr<const CollectiveAlgorithm> make_collnet_chain();
std::shared_ptr<const CollectiveAlgorithm> make_collnet_direct();
std::shared_ptr<const CollectiveAlgorithm> make_nvls(bool over_tree);
/// Adds reduce-scatter and all-gather to CollNet direct, or with `in_nvswitch` to NVLS.
std::shared_ptr<const CollectiveAlgorithm> with_segments(
    std::shared_ptr<const CollectiveAlgorithm> all_reduce, bool in_nvswitch);
std::shared_ptr<const CollectiveAlgorithm> make_pat();
std::shared_ptr<const CollectiveAlgorithm> make_pairwise();
std::shared_ptr<const CollectiveAlgorithm> make_host_sharp();

/// One channel's share of a range, in loops of at most a given size. All channels have the same
/// number of loops.
class Loops {
 public:
  /// `longest` is the largest range that will be asked about.
  Loops(const CollectiveCall& call, const Tuning& tuning, int channel, Bytes longest,
        Bytes loop_bytes);

  std::int64_t count() const { return count_; }
  ByteRange of(ByteRange whole, std::int64_t loop) const {
    return part(part(whole, channel_, channels_), loop, count_);
  }
  ByteRange part(ByteRange whole, std::int64_t index, std::int64_t parts) const {
    return part_of(whole, element_, index, parts);
  }

 private:
  Bytes element_;
  int channel_;
  int channels_;
  std::int64_t count_;
};

/// For workers that take one step in each loop.
void repeat_each_step(std::vector<Worker>& workers);

/// A node's neighbours in one of NCCL's two binary trees. The inner nodes of one are leaves in the
/// other.
struct TreePlace {
  std::optional<int> parent;
  std::vector<int> children;
};
TreePlace place_in_double_tree(int nodes, int node, bool second);

/// The payload of one of the eight steps of a connection's buffer.
Bytes step_payload(Protocol protocol);

/// The channels of a call: the user's number or else `usual`, reduced until each gets
/// `least_bytes`.
int channels_for(const CollectiveCall& call, const GroupLayout& layout, int usual,
                 Bytes least_bytes);
/// NCCL then deals out the call's traffic in cells of 32 KiB, and uses only the channels that get
/// any.
int channels_by_traffic(const CollectiveCall& call, const GroupLayout& layout, Protocol protocol,
                        int most);
/// The number of channels that NCCL builds when CollNet is on.
int collnet_channels(const GroupLayout& layout);

/// The most channels and the largest chunks of NVLS and NVLS tree.
struct NvlsTuning {
  int channels;
  Bytes chunk;
  Bytes tree_chunk;
};
NvlsTuning nvls_tuning(const GroupLayout& layout);

/// NCCL halves a chunk until the pipeline gets enough of them, down to a floor.
struct ChunkRule {
  double chunks;
  Bytes floor;
};
/// `bytes` is what one pipeline carries. A chunk size that the user set overrides all this.
Bytes chunk_for(const GroupLayout& layout, Bytes largest, Bytes bytes,
                std::initializer_list<ChunkRule> rules);

/// Empty if the group can have a tree for each rail.
std::string why_no_collnet(const GroupLayout& layout);
/// The same for CollNet chain and direct, which unlike NVLS take only small nodes.
std::string why_no_chain_or_direct(const GroupLayout& layout);

}  // namespace inflight
