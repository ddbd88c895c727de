#include "traces/formats/layers/micro_batches.h"

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight::layers {
namespace {

using Repeats = MicroBatches::Repeats;

/// In a row. Every number up to 16 divides it, so that most equal shares are exact.
constexpr int kSlices = 720'720 * 1024;

bool has_same_name(const Layer& one, const Layer& other) { return one.name == other.name; }

/// Backward times are left out, since AICB gives the first micro-batch another one.
bool has_same_work(const Layer& one, const Layer& other) {
  return one.phases[kForward].compute == other.phases[kForward].compute &&
         std::equal(one.phases.begin(), one.phases.end(), other.phases.begin(),
                    [](const Phase& a, const Phase& b) {
                      return a.kind == b.kind && a.suffix == b.suffix && a.bytes == b.bytes;
                    });
}

/// The longest rows that stand exactly `times` in succession, with at most `max_spare` others
/// around them.
std::optional<Repeats> find_repeats(const std::vector<Layer>& layers, int first, int end, int times,
                                    int max_spare) {
  const int rows = end - first;
  if (times == 1) return Repeats{first, rows};
  max_spare = std::min(max_spare, rows / 2);
  for (int period = rows / times; period > 0 && rows - period * times <= max_spare; --period) {
    for (const auto are_alike : {has_same_name, has_same_work}) {
      int matched = 0;
      for (int row = first; row + period < end; ++row) {
        matched = are_alike(layers[row], layers[row + period]) ? matched + 1 : 0;
        if (matched != period * (times - 1)) continue;
        const bool goes_on =
            row + 1 + period < end && are_alike(layers[row + 1], layers[row + 1 + period]);
        if (!goes_on) return Repeats{row + 1 - matched, period};
      }
    }
  }
  return {};
}

/// By the names that AICB gives the rows of the gradients' reduction, the loss and the optimizer.
bool runs_once(const std::vector<Layer>& layers, int row) {
  const std::string& name = layers[row].name;
  constexpr std::array kStarts{"grad",      "moe_grad",        "norm",           "layernorm",
                               "optimizer", "embedding_grads", "embedding_norm", "cross_entropy"};
  return any_of(kStarts, [&](const char* start) { return starts_with(name, start); }) &&
         count_if(layers, [&](const Layer& layer) { return layer.name == name; }) == 1;
}

}  // namespace

MicroBatches::MicroBatches(const std::vector<Layer>& layers, int count, int chunks)
    : count_(count),
      chunks_(chunks),
      file_rows_(static_cast<int>(layers.size())),
      end_(file_rows_) {
  constexpr int kMaxRowsOnce = 32;
  constexpr int kMaxRowsBesideLayers = 4;  // The embedding and the output layer.
  int first = 0;
  while (first < kMaxRowsOnce && end_ - first > 1 && runs_once(layers, first)) ++first;
  while (file_rows_ - end_ < kMaxRowsOnce && end_ - first > 1 && runs_once(layers, end_ - 1))
    --end_;

  const std::optional<Repeats> batch = find_repeats(layers, first, end_, count, kMaxRowsOnce);
  rows_repeat_ = batch.has_value();
  pattern_ = batch.value_or(Repeats{first, end_ - first});
  const int pattern_end = pattern_.first + pattern_.period;
  if (rows_repeat_) {
    end_ = pattern_.first + count * pattern_.period;
    layers_ = find_repeats(layers, pattern_.first, pattern_end, chunks, kMaxRowsBesideLayers);
  }
  for (int row = pattern_.first; row < pattern_end; ++row) {
    double compute = 0;
    for (const Phase& phase : layers[row].phases) compute += static_cast<double>(phase.compute);
    // In a file without times, all rows count the same.
    compute_before_.push_back(compute_before_.back() + std::max(compute, 1.0));
  }
}

Span MicroBatches::chunk(int micro_batch, int index) const {
  const std::int64_t number = std::int64_t{micro_batch} * chunks_ + index;
  return {start_of(number), start_of(number + 1), kSlices};
}

std::int64_t MicroBatches::start_of(std::int64_t chunk) const {
  const std::int64_t shares = std::int64_t{rows_repeat_ ? 1 : count_} * chunks_;
  const std::int64_t share = chunk % shares;
  const std::int64_t shift = chunk / shares * pattern_.period;
  if (share == 0) return (shift + pattern_.first) * kSlices;
  if (layers_) return (shift + layers_->first + share * layers_->period) * kSlices;

  const double compute =
      compute_before_.back() * static_cast<double>(share) / static_cast<double>(shares);
  const auto after = std::upper_bound(compute_before_.begin(), compute_before_.end() - 1, compute);
  const auto row = std::prev(after);
  return (shift + pattern_.first + (row - compute_before_.begin())) * kSlices +
         std::llround((compute - *row) / (*after - *row) * kSlices);
}

}  // namespace inflight::layers
