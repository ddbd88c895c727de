#include "models/nccl/algorithm_parts.h"

namespace inflight {
namespace {

constexpr Bytes kNetworkChunk = 128 * kKiB;

/// What one member sends to another.
struct Transfer {
  int from;
  int to;
  Bytes input;  ///< Offsets.
  Bytes output;
  Bytes bytes;
};

/// A transfer's share in one channel.
struct Share {
  Transfer transfer;
  ByteRange range;
  std::int64_t slices;
  std::int64_t end;  ///< The worker's first step after it.
};

std::optional<Transfer> transfer_between(const CollectiveCall& call, int from, int to) {
  if (call.kind == CollectiveKind::AllToAll) {
    const ByteRange part = call.part_in_input(from, to);
    return Transfer{from, to, part.offset, call.part_in_output(from, to).offset, part.bytes};
  }
  if (to != (from + 1) % call.members || (call.is_message && from != call.root)) return {};
  return Transfer{from, to, 0, 0, call.bytes};
}

Worker worker_for(const CollectiveCall& call, int channel, std::vector<Share> shares, bool sends) {
  const std::int64_t steps = shares.back().end;
  return {
      channel, steps, [&call, shares = std::move(shares), sends](std::int64_t index, Step& step) {
        const Share& share = *std::partition_point(
            shares.begin(), shares.end(), [&](const Share& each) { return each.end <= index; });
        const Transfer& transfer = share.transfer;
        const ByteRange slice =
            part_of(share.range, call.element(), index - (share.end - share.slices), share.slices);
        step.bytes = slice.bytes;
        if (sends) step.input = transfer.input + slice.offset;
        if (!sends || transfer.from == transfer.to) step.output = transfer.output + slice.offset;
        if (transfer.from == transfer.to) return;
        (sends ? step.targets : step.sources).push_back({sends ? transfer.to : transfer.from});
      }};
}

/// NCCL's send and receive. In round k a member sends to the one k places on, so no two send to the
/// same one. Each round takes the next few channels.
class Pairwise final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "pairwise"; }

  std::string refusal(const CollectiveCall& call, const GroupLayout&) const override {
    return call.is_exchange() ? "" : "pairwise exchange is only for alltoall and sendrecv";
  }

  Tuning tune(const CollectiveCall& call, const GroupLayout& layout, Protocol) const override {
    const int usual =
        std::max(layout.size() == layout.nodes() ? 0 : layout.config().model().node_channels,
                 2 * channels_a_peer(layout));
    return {Protocol::Simple, channels_for(call, layout, usual, 1),
            chunk_for(layout, step_payload(Protocol::Simple), 0, {})};
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    std::vector<Worker> workers;
    for (const bool sends : {true, false}) {
      std::vector<std::vector<Share>> shares(tuning.channels);
      // A member's copy for itself comes last.
      for (int round = 1; round < call.members + (sends ? 1 : 0); ++round) {
        const int peer = (member + (sends ? round : call.members - round)) % call.members;
        const auto transfer =
            sends ? transfer_between(call, member, peer) : transfer_between(call, peer, member);
        if (transfer) share_out(call, layout, tuning, round, *transfer, shares);
      }
      for (int channel = 0; channel < tuning.channels; ++channel) {
        if (!shares[channel].empty())
          workers.push_back(worker_for(call, channel, std::move(shares[channel]), sends));
      }
    }
    return workers;
  }

 private:
  /// Over the fabric: enough to fill an HCA.
  static int channels_a_peer(const GroupLayout& layout) {
    return layout.nodes() == 1 ? 1 : 4 * layout.searched_channels() / layout.rails();
  }

  static void share_out(const CollectiveCall& call, const GroupLayout& layout, const Tuning& tuning,
                        int round, const Transfer& transfer,
                        std::vector<std::vector<Share>>& shares) {
    const bool is_local = layout.node_of(transfer.from) == layout.node_of(transfer.to);
    const Bytes chunk = chunk_for(layout, is_local ? tuning.chunk : kNetworkChunk, 0, {});
    const int most =
        std::min(is_local ? tuning.channels : channels_a_peer(layout), tuning.channels);
    const std::int64_t channels = std::clamp<std::int64_t>(transfer.bytes / (32 * kKiB), 1, most);
    for (std::int64_t index = 0; index < channels; ++index) {
      std::vector<Share>& list = shares[(round * channels + index) % tuning.channels];
      const ByteRange range = part_of({0, transfer.bytes}, call.element(), index, channels);
      const std::int64_t slices = std::max<Bytes>(divide_up(range.bytes, chunk), 1);
      list.push_back({transfer, range, slices, slices + (list.empty() ? 0 : list.back().end)});
    }
  }
};

}  // namespace

std::shared_ptr<const CollectiveAlgorithm> make_pairwise() { return std::make_shared<Pairwise>(); }

}  // namespace inflight
