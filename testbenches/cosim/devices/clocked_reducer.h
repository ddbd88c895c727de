#pragma once

#include <deque>
#include <unordered_map>

#include "models/sharp/reducer.h"
#include "testbenches/cosim/devices/clocked_pins.h"

namespace inflight {

/// An RTL reducer with a queue of parts before each port, and its scoreboard. It gives each sum a
/// slot. AluBlock adds the same parts in the order in which the RTL took them, and every result
/// must be the same. Whatever clocks it may throw RtlFault.
class ClockedReducer {
 public:
  struct Config {
    int alus;
    NumericRules rules;
  };

  /// Resets it, and waits until it is idle. `pins` must outlive it.
  ClockedReducer(ClockedPins& pins, const CatalogueEntry& entry, const Config& config);

  /// The part may start in `cycle`. One from a port that has contributed already is a duplicate.
  void add(Reducer::Part part, std::int64_t cycle);
  /// For benches: a stream pauses in the cycles for which this is true.
  void pause_when(std::function<bool()> pauses) { pauses_ = std::move(pauses); }

  std::int64_t unclocked() const { return unclocked_; }
  /// The next cycle that must be clocked, or kNever.
  std::int64_t next_cycle() const;
  /// Calls the callbacks of what happens in it.
  void clock(std::int64_t cycle);

  std::int64_t results() const { return results_; }
  /// Whether a part waits because all slots are in use.
  bool lacks_slots() const { return !without_slot_.empty(); }

 private:
  using Data = Reducer::Data;

  struct OpenSum {
    std::shared_ptr<const Reducer::Sum> sum;
    std::optional<std::uint32_t> slot;
    std::vector<int> started;  ///< The ports, in their order.
    Data expected;
    Data result;
    PacketLabel about;
    int offering = 0;  ///< Parts whose first beat has shown, and whose last has not been taken.
  };

  struct Waiting {
    Reducer::Part part;
    OpenSum* open;
    std::int64_t from;
  };

  struct Stream {
    std::deque<Waiting> parts;
    std::int64_t beat = 0;  ///< Of the first.
    bool is_shown = false;
  };

  void give_slots();
  static bool may_start(const Waiting& waiting);
  std::int64_t beats_of(const Reducer::Sum& sum) const;
  void show(int port, std::int64_t cycle);
  void show_header(int port, const Waiting& waiting);
  void on_beat_taken(int port);
  void take_result(int alu);
  void close(OpenSum& open);

  ClockedPins& pins_;
  Bytes width_;
  int alus_;
  NumericRules rules_;
  Pin in_valid_, in_ready_, in_data_, in_last_, in_slot_, in_user_, in_members_;
  Pin out_valid_, out_data_, out_last_, out_slot_;
  std::vector<Stream> streams_;
  std::unordered_map<const Reducer::Sum*, OpenSum> open_;
  std::deque<OpenSum*> without_slot_;
  std::vector<OpenSum*> by_slot_;
  std::deque<std::uint32_t> free_slots_;  ///< In turn, so that neighbours lie in different banks.
  std::function<bool()> pauses_;
  std::int64_t unclocked_ = 0;
  std::int64_t results_ = 0;
  std::int64_t owed_ = 0;  ///< Results of sums whose parts have all been read.
  int quiet_cycles_ = 0;
  std::int64_t& only_children_ = pins_.cover_point("sp_only_child");
  std::int64_t& one_beat_parts_ = pins_.cover_point("sp_contribution_of_one_beat");
  std::int64_t& widened_parts_ = pins_.cover_point("sp_operand_widened");
  std::int64_t& wide_parts_ = pins_.cover_point("sp_wide_operand");
  std::int64_t& meetings_ = pins_.cover_point("sp_children_meet_in_slot");
};

}  // namespace inflight
