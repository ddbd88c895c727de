#pragma once

#include "models/base/errors.h"
#include "testbenches/cosim/contracts/ports.h"

namespace inflight {

/// The smallest parameters that a run needs of one instance's RTL. Some follow from the instance's
/// config, and others show only in its requests. Where no parameter would do, add() throws
/// InputError.
class Demand {
 public:
  const Shape& shape() const { return shape_; }
  /// What to build when that falls short: enough for the rest of the run, where that can be known.
  Shape sufficient() const {
    Shape enough = shape_;
    enough.cells = std::max(shape_.cells, most_cells_);
    return enough;
  }

  /// Configs and requests that ask for nothing.
  template <class Part>
  void add(const Part&) {}

  void add(const VlArbiterBlock::Config& config) {
    shape_.entries =
        static_cast<int>(std::max(config.tables->high.size(), config.tables->low.size()));
  }

  void add(const AllocatorBlock::Config& config) {
    if (config.policy != "islip" && config.policy != "round_robin") {
      throw InputError("switch.allocator is " + config.policy +
                       ", and the block has only islip and round_robin");
    }
    shape_.ports = config.ports;
    shape_.iterations = config.iterations;
  }

  void add(const AluBlock::Config& config) {
    shape_.bytes = static_cast<int>(config.width);
    shape_.stages = config.depth;
  }

  void add(const AggregatorBlock::Config& config) {
    shape_.children = config.children;
    shape_.slots = static_cast<int>(config.slots);
  }

  void add(const VoqBlock::Config& config) { shape_.queues = config.queues; }
  void add(const AdmissionBlock::Config& config) { shape_.queues = config.queues; }
  void add(const IcrcBlock::Config&) { shape_.bytes = IcrcBlock::kBeatBytes; }

  void add(const VoqBlock::Request& request) {
    // A pop frees its cell only for the next request, so it is taken off then.
    shape_.cells += (request.push ? 1 : 0) - std::exchange(cells_leaving_, request.pop ? 1 : 0);
    most_cells_ = std::max(most_cells_, static_cast<int>(std::min(request.most_cells, kMostCells)));
  }

  void add(const AluBlock::Request& request) {
    if (carries_index(request.op)) {
      throw InputError("the block has no " + std::string(name_of(request.op)) +
                       ", and no parameter adds it");
    }
    if (request.type == DataType::Fp64) shape_.fp64 = 1;
  }

  void add(const ResponderBlock::Request& request) {
    shape_.queue_pairs = static_cast<int>(request.queue_pair) + 1;
  }

 private:
  static constexpr std::int64_t kMostCells = 1 << 30;

  Shape shape_;
  int most_cells_ = 0;
  int cells_leaving_ = 0;
};

}  // namespace inflight
