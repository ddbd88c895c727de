#pragma once

#include <optional>

#include "models/base/twin_client.h"
#include "models/link/packet.h"
#include "models/sharp/alu_block.h"
#include "models/sharp/alu_pool.h"

namespace inflight {

/// Gives the twins of a switch's ALUs their beats, in the cycles that the AluPool has booked.
class AluTwins {
 public:
  /// One packet's part of a slot.
  struct Work {
    Time start;
    int port;
    AggregationHeader header;
    DataType accumulator_type;
    DataType operand_type;
    Bytes bytes;  ///< Of the accumulator, after widening.
    bool first;
    const std::byte* accumulator;  ///< Null without payload, and for the first operand.
    const std::byte* operand;      ///< Null without payload.
  };

  /// The results of all beats, end to end, and how late the last was.
  using Done = std::function<void(Time late, const AluBlock::Result&)>;

  /// Null if no ALU of the aggregation node `name` has a twin.
  static std::unique_ptr<AluTwins> make(const TwinFactory& factory, const std::string& name,
                                        const SharpConfig& config, AluPool& pool);
  AluTwins(std::string name, Bytes width, AluPool& pool)
      : name_(std::move(name)), width_(width), pool_(pool) {}

  /// Call it for every booking, in their order. Returns whether the ALU that takes it has a twin
  /// which drives: only then is `done` called, later.
  bool work(const Work& work, const PacketLabel& about, const Done& done);
  /// Whether a twin has taken beats more slowly than the pool books them.
  bool is_slow() const { return is_slow_; }

 private:
  struct Unit {
    std::unique_ptr<TwinClient<AluBlock>> twin;
    Time free = 0;
  };

  /// What a twin has answered so far for one Work.
  struct Answers {
    AluBlock::Result result;
    std::optional<Time> first_late;
  };

  void note_pace(int port, std::int64_t beats, Time fallen_behind);
  void require_support(const Work& work) const;
  AluBlock::Request beat_of(const Work& work, Bytes offset) const;

  std::string name_;
  std::vector<Unit> units_;
  Bytes width_;
  AluPool& pool_;
  bool is_slow_ = false;
};

}  // namespace inflight
