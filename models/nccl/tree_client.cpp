#include "models/nccl/tree_client.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "models/nccl/pipe.h"

namespace inflight {

namespace {

using Flow = AggregationHeader::Flow;

}  // namespace

RailTree::RailTree(Fabric& fabric, const TreePlan& plan, bool is_low_latency)
    : fabric_(fabric),
      is_low_latency_(is_low_latency),
      tree_(fabric.trees().open(plan, is_low_latency,
                                [this](int hca) -> CompletionHandler& { return ends_[hca]; })) {
  for (const auto& [hca, queue_pair] : tree_.queue_pairs)
    fabric.hca(hca).post_receive(queue_pair, kEndlessReceives);
}

void RailTree::End::on_completion(const Completion& completion) {
  client->on_completion(completion);
}

/// Members see results in one order, so the first to ask finds the operation first in the log.
std::vector<Slice::Part> RailTree::result_of(std::uint32_t call, std::int64_t number) {
  const auto found = operations_.find({call, number});
  Operation& operation = found->second;
  if (operation.members_served == 0) {
    Bytes covered = 0;
    auto piece = operation.pieces.begin();
    do {
      const ReductionLog::Slot slot = tree_.log->slots.extract(tree_.log->slots.begin()).mapped();
      for (const Bytes slot_end = covered + slot.bytes; covered < slot_end;) {
        while (piece->end <= covered) ++piece;
        const Bytes bytes = std::min(slot_end, piece->end) - covered;
        operation.result.push_back({bytes, Lineage::of(slot, piece->contributions)});
        covered += bytes;
      }
    } while (covered < operation.pieces.back().end);
  }
  std::vector<Slice::Part> result = operation.result;
  if (++operation.members_served == ends_.size()) operations_.erase(found);
  return result;
}

TreeClient::TreeClient(Owner& owner, const Config& config, RailTree& rail)
    : owner_(owner),
      config_(config),
      rail_(rail),
      source_(rail.fabric_.hca(config.hca), rail.fabric_.memory(config.hca), config.buffer,
              config.on_gpu),
      // The tree writes every member's result to one address.
      target_(rail.fabric_.hca(config.hca), rail.fabric_.memory(config.hca), config.buffer,
              config.on_gpu, config.call.id) {
  rail.ends_.at(config.hca).client = this;
}

bool TreeClient::can_join(const Step::Request& last, const Step::Request& next) {
  return last.flow == next.flow && last.root == next.root && last.share == next.share &&
         (last.share == 0 || last.offset + last.length == next.offset);
}

AggregationHeader TreeClient::header_for(const CollectiveCall& call, const GroupLayout& layout,
                                         const Step::Request& first, Bytes length) {
  const ReduceOp op = call.op == ReduceOp::Avg ? ReduceOp::Sum : call.op;
  if (first.share > 0) return {first.flow, call.type, op, first.share, first.offset, length};
  return {first.flow, call.type, op, length, layout.node_of(first.root) * length, length};
}

MessagePart TreeClient::own_part_if(Flow flow, const AggregationHeader& header) const {
  const int rank = config_.layout.node_of(config_.member);
  return header.flow == flow ? part_of_ranks(header, rank, rank) : MessagePart{0, header.length};
}

void TreeClient::post(const std::vector<Contribution>& contributions, Bytes place) {
  Posted operation{{}, place, {}, 0};
  Bytes length = 0;
  for (const Contribution& each : contributions)
    length += operation.lengths.emplace_back(each.request.length);
  operation.header =
      header_for(config_.call, config_.layout, contributions.front().request, length);
  if (rail_.fabric_.runtime().payload) stage(contributions, operation);
  ++operations_posted_;

  Bytes done = 0;
  do {
    Message message{operation.header, place + done};
    message.header.offset += done;
    message.header.length = std::min(rail_.largest_message(), length - done);
    done += message.header.length;
    unsent_.push(message);
    ++operation.messages_left;
  } while (done < length);
  posted_.push(std::move(operation));
  send_messages();
}

/// Copies the data into the buffer, and notes how it was made.
void TreeClient::stage(const std::vector<Contribution>& contributions, const Posted& operation) {
  const MessagePart sent = own_part_if(Flow::FromRoot, operation.header);
  MessagePart piece;
  for (std::size_t index = 0; index < contributions.size(); ++index) {
    const auto& [request, slice] = contributions[index];
    piece = {piece.end, piece.end + request.length};
    const MessagePart own = sent.within(piece);
    if (slice.bytes != own.bytes()) {
      throw InternalError(fmt::format("member {} gave its tree {} bytes in place of {}",
                                      config_.member, slice.bytes, own.bytes()));
    }
    if (slice.data) {
      std::copy(slice.data->begin(), slice.data->end(),
                source_.data(operation.place + own.begin, slice.bytes));
    }
    if (!reduces(config_.call.kind)) continue;
    auto& pieces = rail_.operations_[{config_.call.id, operations_posted_}].pieces;
    pieces.resize(contributions.size());
    pieces[index].end = piece.end;
    if (!slice.parts.empty())
      pieces[index].contributions[rail_.fabric_.lid(config_.hca)] = slice.parts.front().lineage;
  }
}

void TreeClient::send_messages() {
  const std::int64_t window =
      rail_.is_low_latency_ ? rail_.fabric_.config().sharp.low_latency.group_operations : kNever;
  for (; !unsent_.empty() && messages_outstanding_ < window; ++messages_outstanding_) {
    const Message message = unsent_.pop();
    MessagePart part = own_part_if(Flow::FromRoot, message.header);
    // A packet goes into one slot, so what lies before the next slot's start is a write of its own.
    const Bytes slot = rail_.tree_.slot_payload;
    if (const Bytes aligned = divide_up(part.begin, slot) * slot;
        part.begin < aligned && aligned < part.end) {
      write(message, {part.begin, aligned});
      part.begin = aligned;
    }
    write(message, part);
  }
  const Time now = rail_.fabric_.runtime().calendar.now();
  if (waits_since_) owner_.count_wait(now - *waits_since_);
  waits_since_ = unsent_.empty() ? std::nullopt : std::optional(now);
}

void TreeClient::write(const Message& message, MessagePart part) {
  WorkRequest request;
  request.local = source_.at(message.place + part.begin);
  request.remote = target_.at(message.place);
  request.bytes = part.bytes();
  request.immediate = config_.call.id;
  request.aggregation = message.header;
  owner_.count_unacknowledged(+1);
  rail_.fabric_.hca(config_.hca).post(rail_.tree_.queue_pairs.at(config_.hca), request);
}

void TreeClient::on_completion(const Completion& completion) {
  rail_.fabric_.hca(config_.hca).require_success(completion);
  if (!completion.received) return owner_.count_unacknowledged(-1);
  --messages_outstanding_;
  send_messages();
  if (--posted_.front().messages_left == 0) owner_.on_results(results_of(posted_.pop()));
}

std::vector<Slice> TreeClient::results_of(const Posted& operation) {
  const bool has_payload = rail_.fabric_.runtime().payload;
  std::vector<Slice::Part> parts;
  if (has_payload && reduces(config_.call.kind))
    parts = rail_.result_of(config_.call.id, operations_done_);
  ++operations_done_;

  const MessagePart received = own_part_if(Flow::ToRoot, operation.header);
  std::vector<Slice> results;
  results.reserve(operation.lengths.size());
  MessagePart piece;
  for (const Bytes length : operation.lengths) {
    piece = {piece.end, piece.end + length};
    const MessagePart own = received.within(piece);
    Slice& result = results.emplace_back(Slice{own.bytes()});
    if (!has_payload) continue;
    const std::byte* const data = target_.data(operation.place + own.begin, own.bytes());
    result.data = std::make_shared<std::vector<std::byte>>(data, data + own.bytes());
    result.parts = parts_within(parts, own.begin, own.bytes());
  }
  return results;
}

}  // namespace inflight
