#include "models/nccl/tree_port.h"

#include "models/link/runtime.h"

namespace inflight {

RailTree::RailTree(Fabric& fabric, const TreePlan& plan, bool is_low_latency)
    : fabric_(fabric),
      is_low_latency_(is_low_latency),
      tree_(fabric.trees().open(plan, is_low_latency,
                                [this](int hca) -> CompletionHandler& { return ends_[hca]; })) {
  for (const auto& [hca, queue_pair] : tree_.queue_pairs)
    fabric.hca(hca).post_receive(queue_pair, kEndlessReceives);
}

void RailTree::End::on_completion(const Completion& completion) { port->on_completion(completion); }

/// Members see results in one order, so the first to ask finds the operation first in the log.
std::vector<Slice::Part> RailTree::result_of(std::uint32_t call, std::int64_t number,
                                             Bytes length) {
  const auto found = operations_.find({call, number});
  Operation& operation = found->second;
  for (Bytes covered = 0;
       operation.members_served == 0 && (covered < length || operation.result.empty());) {
    const ReductionLog::Slot slot = tree_.log->slots.extract(tree_.log->slots.begin()).mapped();
    operation.result.push_back({slot.bytes, Lineage::of(slot, operation.contributions)});
    covered += slot.bytes;
  }
  std::vector<Slice::Part> result = operation.result;
  if (++operation.members_served == ends_.size()) operations_.erase(found);
  return result;
}

TreePort::TreePort(PipeHost& host, const Config& config, RailTree& rail)
    : host_(host),
      config_(config),
      rail_(rail),
      hca_(config.gpus.hca_of(config.layout.gpu_of(config.member))) {}

void TreePort::start() {
  Bytes bytes = 0;
  for (Channel& channel : channels_) {
    channel.base_ = bytes;
    bytes += channel.load_.largest * std::min<std::int64_t>(config_.depth, channel.load_.slices);
  }
  Fabric& fabric = rail_.fabric_;
  source_.emplace(fabric.hca(hca_), fabric.memory(hca_), bytes, true);
  // The tree writes every member's result to one address.
  target_.emplace(fabric.hca(hca_), fabric.memory(hca_), bytes, true, config_.call.id);
  rail_.ends_.at(hca_).port = this;
}

void TreePort::post_ready_operations() {
  Fabric& fabric = rail_.fabric_;
  const std::int64_t window =
      rail_.is_low_latency_ ? fabric.config().sharp.low_latency.group_operations : kNever;
  while (pieces_outstanding_ < window) {
    if (pieces_.empty()) {
      Channel& channel = channels_[turn_];
      if (channel.posted_ == channel.ready_ || channel.posted_ - channel.released_ == config_.depth)
        return;
      begin_operation(channel);
      turn_ = (turn_ + 1) % channels_.size();
    }
    ++pieces_outstanding_;
    host_.count_unacknowledged(config_.member, +1);
    fabric.hca(hca_).post(rail_.tree_.queue_pairs.at(hca_), pieces_.pop());
  }
}

void TreePort::begin_operation(Channel& channel) {
  const CollectiveCall& call = config_.call;
  const Fabric& fabric = rail_.fabric_;
  const Slice slice = channel.slices_.pop();
  const Step::Request asked = channel.requests_.pop();
  const Bytes slot = channel.offset_of(channel.posted_++);
  if (slice.data)
    std::copy(slice.data->begin(), slice.data->end(), source_->data(slot, slice.bytes));
  if (!slice.parts.empty()) {
    rail_.operations_[{call.id, operations_posted_}].contributions[fabric.lid(hca_)] =
        slice.parts.front().lineage;
  }
  ++operations_posted_;

  const Bytes piece = rail_.is_low_latency_ ? rail_.tree_.slot_payload : kMaxMessage;
  const std::int64_t pieces = std::max<Bytes>(divide_up(asked.length, piece), 1);
  posted_.push({&channel, asked.length, 0, pieces});
  for (std::int64_t index = 0; index < pieces; ++index) {
    const Bytes length = std::min(piece, asked.length - index * piece);
    WorkRequest request;
    request.local = source_->at(slot + index * piece);
    request.remote = target_->at(slot + index * piece);
    request.bytes = slice.bytes == 0 ? 0 : length;
    request.immediate = call.id;
    request.aggregation = {
        asked.flow,   call.type,
        call.op,      fabric.lid(config_.gpus.hca_of(config_.layout.gpu_of(asked.root))),
        call.members, length};
    pieces_.push(request);
  }
}

void TreePort::on_completion(const Completion& completion) {
  rail_.fabric_.hca(hca_).require_success(completion);
  if (!completion.received)
    return host_.after(0, [this] { host_.count_unacknowledged(config_.member, -1); });
  --pieces_outstanding_;
  posted_.front().received += completion.bytes;
  if (--posted_.front().pieces_left == 0) {
    const Posted done = posted_.pop();
    Slice result{done.received};
    if (rail_.fabric_.runtime().payload && reduces(config_.call.kind)) {
      result.parts = rail_.result_of(config_.call.id, operations_done_, done.length);
    }
    ++operations_done_;
    Channel& channel = *done.channel;
    channel.results_.push(std::move(result));
    const Time at = host_.now() + config_.flush_latency + channel.flag_latency_;
    channel.note_freed(at);
    channel.note_arrived({at, at});
  }
  post_ready_operations();
}

TreePort::Channel::Channel(TreePort& port)
    : Pipe(port.host_, port.config_.depth, port.config_.gpus.config().proxy_latency), port_(port) {}

void TreePort::Channel::open_sender(const Load& load, PipeUser& user) {
  Pipe::open_sender(load, user);
  load_ = load;
}

void TreePort::Channel::carry(Slice slice, const Step& step, Time fence) {
  slices_.push(std::move(slice));
  requests_.push(step.request);
  host_.after(fence + flag_latency_, [this] {
    ++ready_;
    port_.post_ready_operations();
  });
}

Slice TreePort::Channel::deliver() {
  Slice slice = results_.pop();
  if (port_.rail_.fabric_.runtime().payload) {
    const std::byte* const data = port_.target_->data(offset_of(taken_), slice.bytes);
    slice.data = std::make_shared<std::vector<std::byte>>(data, data + slice.bytes);
  }
  ++taken_;
  host_.after(flag_latency_, [this] {
    ++released_;
    port_.post_ready_operations();
  });
  return slice;
}

}  // namespace inflight
