#include "models/nccl/pairwise.h"

#include <bitset>
#include <cmath>
#include <numeric>

#include "models/base/containers.h"
#include "models/base/settings.h"
#include "models/nccl/algorithm_parts.h"
#include "models/nccl/exchange_schedule.h"
#include "models/nccl/powers_of_two.h"

namespace inflight {
namespace {

constexpr int kBlockWarps = 20;
/// A channel's receives from the fabric share this many slots.
constexpr int kSharedSlots = 16;

/// What a communicator settles, when it is made, about all its sends.
class SendRules {
 public:
  explicit SendRules(const GroupLayout& layout)
      : layout_(layout),
        release_(layout.config().nccl_minor()),
        spans_nodes_(layout.nodes() > 1),
        channels_(layout.config().channels == kAuto
                      ? power_of_two_at_least(layout.channels())
                      : power_of_two_at_most(static_cast<int>(layout.config().channels))),
        most_(std::min(spans_nodes_ ? channels_for_net_peer() : channels_, channels_)),
        least_(most_) {
    if (release_ == 18 && spans_nodes_) return;
    while (least_ > 1 && least_ * layout.size() > channels_) least_ /= 2;
    while (release_ <= 18 && most_ > 1 && most_ * layout.size() > 4 * channels_) most_ /= 2;
  }

  int channels() const { return channels_; }

  /// A send starts with so few channels that all peers fit side by side, and doubles them while
  /// its parts are too long.
  Tuning cut(Bytes bytes, bool is_over_nvlink, bool is_over_fabric) const {
    constexpr Bytes kMaxLowLatencyPart = 16 * kKiB;
    const bool may_use_ll = is_over_nvlink && release_ > 8;
    // These releases choose the protocol first, and then size the parts for its slots.
    const bool is_ll_first = may_use_ll && release_ > 18 && release_ <= 28;
    const bool is_small = bytes <= most_ * kMaxLowLatencyPart;
    const Bytes slot = is_ll_first && is_small ? 2 * step_payload(Protocol::LL) : simple_slot();
    const Bytes shortest = release_ <= 8 ? slot : slot / (spans_nodes_ && release_ > 18 ? 2 : 8);
    const Bytes longest = slot * (release_ <= 8 ? 4 : spans_nodes_ ? 1 : 32);
    auto parts = static_cast<int>(std::clamp<Bytes>(divide_up(bytes, shortest), 1, least_));
    while (divide_up(bytes, parts) > longest && 2 * parts <= most_) parts *= 2;

    if (is_ll_first ? is_small : may_use_ll && bytes <= parts * kMaxLowLatencyPart)
      return {Protocol::LL, parts, chunk_for(layout_, step_payload(Protocol::LL), 0, {})};
    const Bytes chunk = !is_over_fabric || bytes >= 8 * slot ? slot : slot / (bytes < slot ? 4 : 2);
    return {Protocol::Simple, parts, chunk_for(layout_, chunk, 0, {})};
  }

  Tuning cut(Bytes bytes, int from, int to) const {
    const bool is_local = layout_.node_of(from) == layout_.node_of(to);
    return cut(bytes, is_local && from != to, !is_local);
  }

 private:
  int channels_for_net_peer() const {
    const std::int64_t chosen = layout_.config().channels_per_net_peer;
    if (chosen != kAuto) return power_of_two_at_least(static_cast<int>(chosen));
    if (release_ <= 8) return 1;
    if (release_ <= 18) return 2;
    if (release_ <= 28) return layout_.size() > 2 * layout_.channels() ? 1 : 2;
    constexpr double kChannelGbytes = 14;
    int channels = power_of_two_at_least(
        static_cast<int>(std::ceil(std::floor(layout_.rail_gbytes()) / kChannelGbytes)));
    while (channels > 1 && channels * divide_up(layout_.size(), kRoundsPerBatch) > channels_)
      channels /= 2;
    return channels;
  }

  Bytes simple_slot() const {
    if (!spans_nodes_ || release_ <= 8) return step_payload(Protocol::Simple);
    const GpuConfig& config = layout_.config();
    const bool is_doubled =
        release_ > 28 && config.cpu == "arm" && config.model().generation >= GpuModel::kBlackwell;
    return (is_doubled ? 256 : 128) * kKiB;
  }

  const GroupLayout& layout_;
  int release_;
  bool spans_nodes_;
  int channels_;
  int most_;   ///< Channels of one send.
  int least_;  ///< The channels that a send starts with, if it is long enough.
};

/// One member's end of a transfer.
struct Transfer {
  int peer;
  ByteRange range;  ///< In the sender's input, or the receiver's output.
  Tuning cut;

  ByteRange part(int index) const {
    constexpr Bytes kAlignment = 4 * kKiB;
    const Bytes longest = divide_up(divide_up(range.bytes, cut.channels), kAlignment) * kAlignment;
    const Bytes offset = std::min(index * longest, range.bytes);
    return {range.offset + offset, std::min(longest, range.bytes - offset)};
  }
};

std::int64_t slices_of(ByteRange part, Bytes chunk) {
  return std::max<Bytes>(divide_up(part.bytes, chunk), 1);
}

Worker transfer_worker(const Transfer& transfer, int index, bool sends, int warps) {
  const ByteRange part = transfer.part(index);
  const auto describe = [part, chunk = transfer.cut.chunk, peer = transfer.peer, sends](
                            std::int64_t slice, Step& step) {
    step.bytes = std::min(chunk, part.bytes - slice * chunk);
    (sends ? step.input : step.output) = part.offset + slice * chunk;
    (sends ? step.targets : step.sources).push_back({peer, Peer::Path::Shared});
  };
  // Given three warps, a sender spares one for its fences.
  const bool spares_one = sends && transfer.cut.protocol == Protocol::Simple && warps >= 3;
  Worker worker{0, slices_of(part, transfer.cut.chunk), describe, spares_one ? warps - 1 : warps,
                transfer.cut.protocol};
  worker.rhythm.steps = 1;
  return worker;
}

Worker copy_worker(const Transfer& send, const Transfer& receive, int index, int warps) {
  const ByteRange part = send.part(index);
  const auto describe = [part, output = receive.part(index).offset](std::int64_t, Step& step) {
    step.bytes = part.bytes;
    step.input = part.offset;
    step.output = output;
    step.synchronises = false;
  };
  return {0, 1, describe, warps, Protocol::Simple};
}

/// What a member does in one round.
struct Round {
  int number;
  std::optional<Transfer> send;
  std::optional<Transfer> receive;

  int channels() const {
    return std::max(send ? send->cut.channels : 0, receive ? receive->cut.channels : 0);
  }
};

std::vector<Round> rounds_of(const CollectiveCall& call, const SendRules& rules,
                             const ExchangeSchedule& schedule, int member) {
  const auto send = [&](int to, ByteRange range) {
    return Transfer{to, range, rules.cut(range.bytes, member, to)};
  };
  const auto receive = [&](int from, ByteRange range) {
    return Transfer{from, range, rules.cut(range.bytes, from, member)};
  };
  std::vector<Round> rounds;
  if (call.kind == CollectiveKind::AllToAll) {
    for (int round = 0; round < call.members; ++round) {
      const int to = schedule.receiver_in(round);
      const int from = schedule.sender_in(round);
      rounds.push_back({round, send(to, call.part_in_input(member, to)),
                        receive(from, call.part_in_output(from, member))});
    }
    return rounds;
  }
  const int to = (member + 1) % call.members;
  const int from = (member + call.members - 1) % call.members;
  rounds.push_back({schedule.round_between(member, to), send(to, {0, call.bytes}), {}});
  if (const int round = schedule.round_between(from, member); round != rounds[0].number)
    rounds.push_back({round, {}, {}});
  rounds.back().receive = receive(from, {0, call.bytes});
  sort_by(rounds, [](const Round& round) { return round.number; });
  return rounds;
}

/// A round's share in one channel.
struct Share {
  const Round* round;
  int index;

  bool has(const std::optional<Transfer>& transfer) const {
    return transfer && index < transfer->cut.channels;
  }
};
using Shares = std::vector<Share>;

/// The rounds of a batch get equal shares of the block's warps, and divide them between their two
/// directions.
void add_batch(const GroupLayout& layout, int member, Shares::const_iterator first,
               Shares::const_iterator last, std::vector<Worker>& workers) {
  const int each = kBlockWarps / static_cast<int>(last - first);
  const int receiving = (each > 4 ? each - 1 : each) / 2;
  const int sending = each > 4 ? receiving + 1 : receiving;
  const auto from_fabric = static_cast<int>(std::count_if(first, last, [&](const Share& share) {
    return share.has(share.round->receive) &&
           layout.node_of(share.round->receive->peer) != layout.node_of(member);
  }));
  for (auto share = first; share != last; ++share) {
    const auto& [number, send, receive] = *share->round;
    if (number == 0) {
      workers.push_back(copy_worker(*send, *receive, share->index, sending + receiving));
      continue;
    }
    if (share->has(send)) {
      workers.push_back(transfer_worker(*send, share->index, true,
                                        sending + (share->has(receive) ? 0 : receiving)));
    }
    if (share->has(receive)) {
      workers.push_back(transfer_worker(*receive, share->index, false,
                                        receiving + (share->has(send) ? 0 : sending)));
      workers.back().window = kSharedSlots / std::max(from_fabric, 1);
    }
  }
}

/// NCCL's send and receive. Each round takes a few channels, and a channel runs up to eight rounds
/// at once.
class Pairwise final : public CollectiveAlgorithm {
 public:
  std::string name() const override { return "pairwise"; }

  std::string refusal(const CollectiveCall& call, const GroupLayout&) const override {
    return call.is_exchange() ? "" : "pairwise exchange is only for alltoall and sendrecv";
  }

  /// The protocol and the chunk are those of the first member's send to the last.
  Tuning tune(const CollectiveCall& call, const GroupLayout& layout, Protocol) const override {
    if (call.is_message)
      return tune_message(call.bytes, layout.node_of(0) == layout.node_of(1), layout);
    const SendRules rules(layout);
    const bool is_all_to_all = call.kind == CollectiveKind::AllToAll;
    const int last = call.members - 1;
    Tuning tuning =
        rules.cut(is_all_to_all ? call.part_in_input(0, last).bytes : call.bytes, 0, last);
    // With equal parts, every member of an all-to-all uses the same channels.
    const bool is_uniform = is_all_to_all && call.parts == nullptr &&
                            call.bytes % (call.members * call.element()) == 0 && layout.is_even();
    std::bitset<64> used;
    for (int member = 0; member < (is_uniform ? 1 : call.members) &&
                         static_cast<int>(used.count()) < rules.channels();
         ++member) {
      const ExchangeSchedule schedule(layout, member);
      for (const Round& round : rounds_of(call, rules, schedule, member)) {
        for (int index = 0; index < round.channels(); ++index)
          used.set(schedule.channel_of(round.number, index, rules.channels()));
      }
    }
    tuning.channels = static_cast<int>(used.count());
    tuning.channel_mask = used.to_ullong();
    return tuning;
  }

  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    if (call.is_message) return message_workers(call, tuning, member);
    const SendRules rules(layout);
    const ExchangeSchedule schedule(layout, member);
    const std::vector<Round> rounds = rounds_of(call, rules, schedule, member);
    std::vector<Shares> by_channel(rules.channels());
    for (const Round& round : rounds) {
      for (int index = 0; index < round.channels(); ++index)
        by_channel[schedule.channel_of(round.number, index, rules.channels())].push_back(
            {&round, index});
    }
    std::vector<Worker> workers;
    for (int channel = 0, block = 0; channel < rules.channels(); ++channel) {
      const Shares& shares = by_channel[channel];
      for (auto first = shares.begin(); first != shares.end();) {
        const int batch = first->round->number / kRoundsPerBatch;
        const auto last = std::find_if(first, shares.end(), [batch](const Share& share) {
          return share.round->number / kRoundsPerBatch != batch;
        });
        const std::size_t earlier = workers.size();
        add_batch(layout, member, std::exchange(first, last), last, workers);
        for (std::size_t index = earlier; index < workers.size(); ++index) {
          workers[index].channel = block;
          workers[index].batch = batch;
        }
      }
      block += static_cast<int>(tuning.channel_mask >> channel & 1);
    }
    return workers;
  }

 private:
  static std::vector<Worker> message_workers(const CollectiveCall& call, const Tuning& tuning,
                                             int member) {
    std::vector<Worker> workers;
    for (int channel = 0; channel < tuning.channels; ++channel) {
      workers.push_back(transfer_worker({1 - member, {0, call.bytes}, tuning}, channel,
                                        member == call.root, kBlockWarps - 1));
      workers.back().channel = channel;
    }
    return workers;
  }
};

}  // namespace

Tuning tune_message(Bytes bytes, bool is_within_node, const GroupLayout& group) {
  return SendRules(group).cut(bytes, is_within_node, !is_within_node);
}

std::shared_ptr<const CollectiveAlgorithm> make_pairwise() { return std::make_shared<Pairwise>(); }

}  // namespace inflight
