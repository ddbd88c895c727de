#pragma once

#include <deque>
#include <optional>
#include <string>

#include "models/sharp/aggregator_twin.h"
#include "models/sharp/message_part.h"
#include "models/sharp/reducer_feed.h"
#include "models/sharp/reduction_log.h"
#include "models/sharp/slot_value.h"
#include "models/sharp/tree_link.h"

namespace inflight {

/// One tree's part in one switch.
///
/// Every child's k-th packet-worth of data goes into the k-th slot. Until that slot is open and an
/// ALU has read it, a contribution stays in its input buffer and holds its credits. A full slot
/// goes to the parent; the root's goes down. It is free again once all that it sent is
/// acknowledged, so anything lost can be sent again from it. Where RTL drives the slot table, the
/// ALUs or the whole datapath, a slot is sent on only once that RTL has answered for it.
///
/// Where a message's bytes have roots, an HCA sends or gets only its own. A switch sends or gets
/// whole slots, from the first to the last in which it has a root below it. Every child hears of a
/// message's last slot, by an empty packet if need be, and only then is the message complete.
class TreeNode final : private TreeLink::Owner {
 public:
  struct Config {
    std::int64_t slots;
    Bytes memory;
    Bytes slot_payload;
    /// A low-latency tree's members never send more than its slots can take, and each operation has
    /// a buffer for every child, so a contribution holds no credit.
    bool is_low_latency;
    std::uint8_t service_level;
    VirtualLane data_lane;  ///< For results and acknowledgements.
    VirtualLane contribution_lane;
    ReductionLog* log;
  };

  /// `number` counts the switch's trees.
  TreeNode(const Config& config, AggregationCore& core, int number);

  /// These return the neighbour's number. `ranks` are those of the HCAs at or below a child, in
  /// order.
  int add_child(const Endpoint& local, int port, std::vector<int> ranks, bool is_switch);
  int add_parent(const Endpoint& local, int port);
  TreeLink& link(int neighbour) {
    return neighbour == kParent ? *parent_ : children_[neighbour].link;
  }

  /// Call it after the last add_child().
  void attach_twin();

  void on_packet(int neighbour, Packet& packet);

  /// Adds a line if slots are in use, saying whom they wait for.
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  static constexpr int kParent = -1;

  /// A message, and what follows from its header.
  struct Message : TreeMessage {
    DataType accumulator;
    DataType partial;
    Bytes widening(DataType type) const { return size_of(type) / size_of(header.type); }
  };

  struct Slot {
    std::shared_ptr<const Message> message;
    Bytes offset = 0;  ///< Within the message, before any widening.
    Bytes bytes = 0;   ///< Before any widening.
    int bank = 0;
    Time opened = 0;
    Time first_arrival = kNever;
    Time last_arrival = 0;
    Time stored = 0;
    Time table_late = 0;       ///< How much later than the model a driving twin completed it.
    int unanswered = 0;        ///< Requests for it that driving twins have yet to answer.
    std::size_t operands = 0;  ///< Counts turns, since the order of additions may be fixed.
    std::int64_t undelivered = 0;
    std::int64_t sent_up_to = 0;
    std::uint32_t immediate = 0;
    bool has_data = false;
    bool last_was_held = false;  ///< The last child was late because we held its credits.
    bool is_done = false;        ///< It has sent all that it will.
    std::optional<SlotValue> value;
    AluTwins::Chain additions;
    std::shared_ptr<ReducerFeed> feed;

    Bytes memory() const { return bytes * message->widening(message->accumulator); }
    Time ready() const { return unanswered > 0 ? kNever : stored + table_late; }
    bool is_last() const { return offset + bytes == message->header.length; }
    MessagePart part() const { return {offset, offset + bytes}; }
    std::optional<std::uint32_t> immediate_if_last() const {
      return is_last() ? std::optional(immediate) : std::nullopt;
    }
  };

  struct Child {
    Child(const Connection& connection, int port, AggregationCore& core, TreeLink::Owner& owner)
        : link(connection, port, connection.lane(), core, owner) {}

    TreeLink link;
    std::size_t index = 0;
    std::vector<int> ranks;
    bool is_switch = false;
    PacketQueue waiting;
    Time held_until = 0;  ///< When the last of its contributions so far stops waiting.
    std::optional<TreeMessage> message;  ///< The message that it is sending.
    Bytes offset = 0;
    MessagePart part;  ///< What it sends of the message.
    /// It has no data for the next slot. A switch then sends an empty packet, which shows that it
    /// has room for the result. An HCA sends one only if it has no data for the whole message.
    bool is_silent = false;
    std::uint32_t immediate = 0;
    Bytes gathered = 0;  ///< Bytes so far of a wide partial sum, which takes several packets.
    SlotValue::Data operand;
  };

  Slot& slot(std::int64_t sequence) { return slots_[sequence - table_.freed()]; }
  std::int64_t opened() const { return table_.freed() + static_cast<std::int64_t>(slots_.size()); }
  std::int64_t slots_like(const Slot& like) const;
  MessagePart part_below(const std::vector<int>& ranks, const AggregationHeader& header) const;
  MessagePart part_of(const Child& child, const AggregationHeader& header) const;
  bool gets_result(const Slot& sent) const;

  void admit_all();
  bool admit(std::size_t index);
  void begin_message(Child& child);
  void note_silence(Child& child) const;
  void take_empty_packet(Child& child);
  void show_duplicate(const Child& child, const Packet& packet);
  bool open_slot(const Child& child);
  bool take_contribution(Child& child, Slot& target);
  void finish_with(const Child& child, Packet& packet, Time waited_until, Time read);
  void on_full(Slot& full);
  void count_waits(const Slot& full);
  void plan_emit();
  void emit();
  void send_up(std::int64_t sequence);
  void send_down(std::int64_t sequence, const std::shared_ptr<const SlotValue::Data>& data);
  void take_result(Packet& packet);
  void on_delivered(std::int64_t sequence) override { --slot(sequence).undelivered; }
  void free_slots();

  /// Returns whether a twin will say when the sum is stored.
  bool add_by_twin(const Child& child, Slot& target, Packet& packet, DataType type,
                   const Booking& alu, Time read);
  void on_answer(Slot& answered);
  /// These two are in tree_node_reducer.cpp.
  void open_in_reducer(Slot& target);
  void add_by_reducer(Child& child, Slot& target, Packet& packet, DataType type);

  Config config_;
  AggregationCore& core_;
  int number_;
  bool fixed_order_;
  SlotTable table_;
  std::unique_ptr<AggregatorTwin> table_twin_;  ///< Null where the model works alone.
  std::deque<Child> children_;
  std::vector<int> ranks_;  ///< Of all its children, in order.
  std::optional<TreeLink> parent_;
  std::deque<Slot> slots_;  ///< The open ones, oldest first.
  Bytes memory_used_ = 0;
  bool lacks_slot_ = false;  ///< A contribution waits for one.
  Time shortest_hold_ = kNever;
  std::int64_t emitted_ = 0;
  std::int64_t next_result_ = 0;
  std::shared_ptr<const Message> latest_;
  MemberEvent<TreeNode, &TreeNode::emit> emit_{*this};
};

}  // namespace inflight
