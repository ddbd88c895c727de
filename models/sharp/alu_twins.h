#pragma once

#include <deque>
#include <optional>

#include "models/base/twin_client.h"
#include "models/link/packet.h"
#include "models/sharp/alu_block.h"
#include "models/sharp/alu_pool.h"
#include "models/sharp/slot_value.h"

namespace inflight {

/// Gives the twins of a switch's ALUs their beats, in the cycles that the AluPool has booked.
///
/// Where a twin drives, an addition starts from what the one before it in the slot gave. So each
/// beat also waits for that beat of the other.
class AluTwins {
 public:
  struct Addition;
  /// A slot's latest addition. It starts as null.
  using Chain = std::shared_ptr<Addition>;

  /// One packet's part of a slot. Sizes are of the accumulator, after widening.
  struct Work {
    Time start;
    int port;
    AggregationHeader header;
    DataType accumulator_type;
    DataType operand_type;
    Bytes offset;
    Bytes bytes;
    Bytes slot_bytes;
    bool first;
    SlotValue* value;          ///< Null without payload.
    const std::byte* earlier;  ///< What the child's packets before this one had for the slot.
    const std::byte* operand;  ///< Null without payload.
  };

  /// How much later than booked a twin stored the sum.
  using Done = std::function<void(Time late)>;

  /// Null if no ALU of the aggregation node `name` has a twin.
  static std::unique_ptr<AluTwins> make(const TwinFactory& factory, const std::string& name,
                                        const SharpConfig& config, AluPool& pool);
  AluTwins(std::string name, const AluBlock::Config& block, AluPool& pool)
      : name_(std::move(name)), width_(block.width), model_(block), pool_(pool) {}

  /// Call it for every booking, in their order. Returns whether it waits for a twin that drives:
  /// only then is `done` called, later.
  bool work(const Work& work, Chain& chain, const PacketLabel& about, const Done& done);
  /// Whether a twin has taken beats more slowly than the pool books them.
  bool is_slow() const { return is_slow_; }

 private:
  struct Unit {
    std::unique_ptr<TwinClient<AluBlock>> twin;
    Time free = 0;
    Time next_beat = 0;
    std::deque<Chain> additions = {};  ///< Those that have beats left to enter it.
    bool is_being_fed = false;
  };

  std::int64_t beats_in(Bytes bytes) const { return std::max<Bytes>(divide_up(bytes, width_), 1); }
  /// Moves `begin` on to when that ALU is free.
  Unit& book(const Work& work, Time& begin);
  void show(const Work& work, const PacketLabel& about);
  void feed(Unit& unit);
  void take(const Chain& addition, Time at, Time late, const AluBlock::Result& result);
  void require_support(const Work& work) const;
  AluBlock::Request beat_of(const Work& work, Bytes offset) const;

  std::string name_;
  std::vector<Unit> units_;
  Bytes width_;
  AluBlock model_;  ///< For the ALUs that no twin drives, among others that one does.
  AluPool& pool_;
  bool has_driver_ = false;
  bool is_slow_ = false;
  Time last_answer_ = 0;
  std::optional<Time> least_late_;  ///< How much deeper than the model the twins are.
};

}  // namespace inflight
