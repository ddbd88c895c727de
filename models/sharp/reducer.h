#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/base/packet_label.h"
#include "models/sharp/sharp_config.h"

namespace inflight {

class Scheduler;

/// A switch's whole reduction datapath, where RTL is that: rtl/sharp/ifl_reducer.sv. It keeps and
/// adds the sums, and leaves transport to the trees. Each callback comes at its own time, and may
/// be empty.
class Reducer {
 public:
  using Data = std::vector<std::byte>;

  /// The most accumulators that one Sum has.
  static constexpr Bytes kSumBytes = 4096;

  struct Place {
    std::string name;  ///< Of the switch.
    int ports;
    const SharpConfig& config;
    Scheduler& scheduler;

    /// A port's stream keeps only one ALU busy, so more than that are of no use.
    bool has_alu_for_each_port() const {
      return config.alu.placement != "pooled" || config.alu.count >= ports;
    }
  };

  struct Sum {
    ReduceOp op;
    DataType type;  ///< Of the members' elements.
    DataType accumulator;
    DataType result;         ///< One of those two.
    Bytes bytes;             ///< Of its accumulators.
    std::vector<int> ports;  ///< Each gives one Part.
    std::function<void(const Data&)> on_result;
  };

  struct Part {
    std::shared_ptr<const Sum> sum;
    int port;
    DataType type;
    Data operand;
    /// How many of the sum's parts must start before it, where their order is not free.
    std::optional<std::size_t> turn;
    PacketLabel about;
    std::function<void()> on_start;  ///< That fixes its place in the order of additions.
    std::function<void()> on_read;
  };

  virtual ~Reducer() = default;
  /// If not, it is only checked.
  virtual bool drives() const = 0;
  /// A port's parts pass in the order given. Throws InputError for work that it cannot do.
  virtual void add(Part part) = 0;
};

/// Returns null to leave that switch to the model.
using ReducerMaker = std::function<std::unique_ptr<Reducer>(const Reducer::Place&)>;

}  // namespace inflight
