#include "traces/layers/micro_batches.h"

#include <algorithm>

#include "models/base/text.h"

namespace inflight::layers {
namespace {

struct Repeats {
  int first = 0;
  int period = 0;
};

bool has_same_name(const Layer& one, const Layer& other) { return one.name == other.name; }

/// Backward times are left out, since AICB gives the first micro-batch another one.
bool has_same_work(const Layer& one, const Layer& other) {
  return one.phases[kForward].compute == other.phases[kForward].compute &&
         std::equal(one.phases.begin(), one.phases.end(), other.phases.begin(),
                    [](const Phase& a, const Phase& b) {
                      return a.kind == b.kind && a.suffix == b.suffix && a.bytes == b.bytes;
                    });
}

/// The longest rows that stand `times` in a row, with at most `max_spare` others around them.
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
        if (matched == period * (times - 1)) return Repeats{row + 1 - matched, period};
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
  return std::any_of(kStarts.begin(), kStarts.end(),
                     [&](const char* start) { return starts_with(name, start); }) &&
         std::count_if(layers.begin(), layers.end(),
                       [&](const Layer& layer) { return layer.name == name; }) == 1;
}

}  // namespace

Span MicroBatches::chunk(int micro_batch, int index) const {
  const int chunks = static_cast<int>(cuts.size()) - 1;
  const std::int64_t start = std::int64_t{first + micro_batch * rows} * chunks;
  return {start + cuts[index], start + cuts[index + 1], chunks};
}

std::optional<MicroBatches> find_micro_batches(const std::vector<Layer>& layers, int count,
                                               int chunks) {
  constexpr int kMaxRowsOnce = 32;
  constexpr int kMaxRowsBesideLayers = 4;  // The embedding and the output layer.
  const int rows = static_cast<int>(layers.size());
  int first = 0;
  int end = rows;
  while (first < kMaxRowsOnce && end - first > count && runs_once(layers, first)) ++first;
  while (rows - end < kMaxRowsOnce && end - first > count && runs_once(layers, end - 1)) --end;
  const std::optional<Repeats> batch = find_repeats(layers, first, end, count, kMaxRowsOnce);
  if (!batch) return {};

  MicroBatches found{batch->first, batch->period, count, {0}};
  const std::optional<Repeats> layer =
      find_repeats(layers, found.first, found.first + found.rows, chunks, kMaxRowsBesideLayers);
  for (std::int64_t index = 1; index < chunks; ++index) {
    found.cuts.push_back(layer ? (layer->first - found.first + index * layer->period) * chunks
                               : index * found.rows);
  }
  found.cuts.push_back(std::int64_t{found.rows} * chunks);
  return found;
}

}  // namespace inflight::layers
