#include "traces/formats/layers/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace inflight::layers {

using Kind = Operation::Kind;

Scheduler::Scheduler(const LayerFile& file, const std::vector<LayerCalls>& calls, RankTrace& rank,
                     AssumptionLog& assumptions)
    : header_(file.header),
      layers_(file.layers),
      calls_(calls),
      rank_(rank),
      assumptions_(assumptions),
      count_(static_cast<int>(file.layers.size())),
      span_{0, count_},
      is_issued_(file.layers.size()) {
  rank_.program = {{Kind::Gap, 0, 0, {}}};
}

void Scheduler::run_all() {
  const Span all{0, count_};
  if (header_.policy == Policy::Micro) {
    for (int layer = 0; layer < count_; ++layer) issue(layer, kWeightGradient);
  } else {
    header_.last_bottom_layer ? forward_beside_embedding() : run_forward(all);
    run_backward(all);
  }
  note_unissued();
}

void Scheduler::run_forward(const Span& span) {
  span_ = span;
  for (int layer = first_row(); layer < end_row(); ++layer) {
    compute(layer, kForward);
    issue_and_wait(layer, kForward);
  }
}

void Scheduler::run_backward(const Span& span) {
  span_ = span;
  switch (header_.policy) {
    case Policy::Inference:
      return;
    case Policy::Data:
    case Policy::Dlrm:
    case Policy::DlrmEnhanced:
      return backward_weights_first();
    case Policy::Transformer:
    case Policy::Recomputing:
      return backward_blocking();
    default:
      return backward_overlapping();
  }
}

void Scheduler::send(int message) {
  frontier_ = {append_to(rank_.program, {Kind::Send, message, 0, frontier_})};
}

void Scheduler::receive(int message) {
  await(append_to(rank_.program, {Kind::Receive, message, 0, {0}}));
}

int Scheduler::append(Kind kind, Time duration, std::vector<int> after) {
  return append_to(rank_.program, {kind, 0, duration, std::move(after)});
}

void Scheduler::compute(int layer, Pass pass) {
  const Time whole = layers_[layer].phases[pass].compute;
  const std::int64_t slices = span_.slices;
  const auto time_until = [&](std::int64_t place) {
    const std::int64_t done = std::clamp<std::int64_t>(place - layer * slices, 0, slices);
    return whole / slices * done + whole % slices * done / slices;
  };
  const Time time = time_until(span_.end) - time_until(span_.first);
  if (time == 0) return;
  frontier_ = {append(Kind::Compute, time, frontier_)};
  ++rank_.summary.kernels;
}

int Scheduler::issue(int layer, Pass pass) {
  const std::optional<Call>& planned = calls_[layer][pass];
  if (!planned || planned->group == kNone) return kNone;
  if (pass == kForward ? !holds_end(layer) : !holds_start(layer)) return kNone;
  if (std::exchange(is_issued_[layer][pass], true))
    assumptions_.note("a forward collective runs again, since its layer is recomputed");
  Call& call = rank_.calls.emplace_back(*planned);
  call.operation = append(Kind::Gap, 0, frontier_);
  const Time update = layers_[layer].update;
  return update == 0 || call.bytes == 0 ? call.operation
                                        : append(Kind::Gap, update, {call.operation});
}

void Scheduler::await(int operation) {
  if (operation == kNone) return;
  frontier_.push_back(operation);
  // Without compute between the waits, the list would grow with every layer.
  if (frontier_.size() > 2) frontier_ = {append(Kind::Gap, 0, frontier_)};
}

void Scheduler::issue_and_wait(int layer, Pass pass) {
  if (const int end = issue(layer, pass); end != kNone) frontier_ = {end};
}

/// The embedding's all-to-all runs beside the bottom layers.
void Scheduler::forward_beside_embedding() {
  const int last_bottom = header_.last_bottom_layer.value_or(0);
  if (last_bottom < 1 || last_bottom + 1 >= count_) {
    throw InputError(fmt::format(
        "the last bottom layer is {} of {} rows; give one between the embedding and the last row",
        last_bottom, count_));
  }
  int embedding = kNone;
  for (int layer = 0; layer < count_; ++layer) {
    compute(layer, kForward);
    if (layer == 0 && layers_[0].phases[kForward].kind == CollectiveKind::AllToAll)
      embedding = issue(0, kForward);
    if (layer == last_bottom) await(embedding);
  }
}

void Scheduler::backward_weights_first() {
  for (int layer = end_row() - 1; layer >= first_row(); --layer) {
    compute(layer, kWeightGradient);
    issue(layer, kWeightGradient);
    if (layer == 0) break;
    compute(layer, kInputGradient);
    if (header_.last_bottom_layer == layer - 1) issue(0, kInputGradient);
  }
}

/// The input gradient's collective runs beside the weight gradient's compute.
void Scheduler::backward_overlapping() {
  for (int layer = end_row() - 1; layer >= first_row(); --layer) {
    compute(layer, kInputGradient);
    const int exchange = layer > 0 ? issue(layer, kInputGradient) : kNone;
    compute(layer, kWeightGradient);
    issue(layer, kWeightGradient);
    await(exchange);
  }
}

void Scheduler::backward_blocking() {
  const bool recomputes = header_.policy == Policy::Recomputing && !header_.recomputes.empty();
  if (recomputes && *header_.recomputes.rbegin() >= count_) {
    throw InputError(fmt::format("checkpoint_initiates has layer {} of {} rows; count from 0",
                                 *header_.recomputes.rbegin(), count_));
  }
  const Span span = span_;
  for (int layer = end_row() - 1; layer >= first_row(); --layer) {
    if (recomputes && header_.recomputes.count(layer) > 0 && holds_end(layer)) {
      run_forward({checkpoint_of(layer), layer});
      span_ = span;
    }
    compute(layer, kInputGradient);
    issue_and_wait(layer, kInputGradient);
    compute(layer, kWeightGradient);
    issue(layer, kWeightGradient);
  }
}

int Scheduler::checkpoint_of(int layer) const {
  const auto above = header_.checkpoints.upper_bound(layer);
  if (above != header_.checkpoints.begin()) {
    const int checkpoint = *std::prev(above);
    if (checkpoint == layer || *header_.recomputes.upper_bound(checkpoint) == layer)
      return checkpoint;
  }
  throw InputError(fmt::format(
      "layer {} of checkpoint_initiates has no checkpoint of its own before it; add one", layer));
}

void Scheduler::note_unissued() {
  for (int layer = 0; layer < count_; ++layer) {
    for (const Pass pass : {kForward, kInputGradient, kWeightGradient}) {
      const std::optional<Call>& call = calls_[layer][pass];
      if (call && call->group != kNone && !is_issued_[layer][pass])
        assumptions_.note("a collective that the file's policy never issues is not replayed");
    }
  }
}

}  // namespace inflight::layers
