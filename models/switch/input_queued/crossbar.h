#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "models/link/lane_arbiter.h"
#include "models/link/packet.h"
#include "models/switch/input_queued/allocator.h"
#include "models/switch/input_queued/input_queues.h"

namespace inflight {

class Statistics;

/// A switch's input queues, its crossbar and the accounts of its output buffers. No SystemC.
///
/// A transfer occupies its input and its output for the packet's time at the crossbar's rate. That
/// approximates a crossbar of small cells, in which other packets use the gaps between the cells of
/// one that is still arriving. Two rules prevent starvation:
///  - A packet of one cell may cut into a longer transfer. Otherwise an acknowledgement could wait
///    for ever between two streams that keep its input and its output busy in turn.
///  - A longer packet stops waiting for its input once the output has served all its rivals first.
///
/// One read of a multicast packet serves all of its outputs that are free. The rest ask again.
///
/// Where several lanes want one output, the port's arbitration tables choose among them. Without
/// speed-up nothing queues at the port itself, so its own arbiter would never have a choice.
class Crossbar {
 public:
  struct Config {
    int ports;
    Clock clock;
    double bits_per_second;
    bool virtual_output_queues;
    /// An output lane takes a packet while it holds no more than this.
    Bytes almost_full;
    Bytes cell = 0;
    std::shared_ptr<const LaneTables> tables;
  };

  struct Transfer {
    Packet* packet;
    int input;
    Time end;
  };

  /// Twins of the outputs' lane arbiters, which may choose in their place.
  class LaneChooser {
   public:
    virtual bool drives(int output) const = 0;
    /// Several `lanes` could cross now. Returns a mask with one of them, or 0 until it has decided.
    /// The answer counts only if it drives.
    virtual unsigned choose(int output, unsigned lanes, Time cycle_end) = 0;
    /// A packet of that lane starts to cross from a queue.
    virtual void on_grant(int output, VirtualLane lane, bool was_contested) = 0;

   protected:
    ~LaneChooser() = default;
  };

  Crossbar(const Config& config, std::unique_ptr<Allocator> allocator);

  void consult(LaneChooser& chooser) { chooser_ = &chooser; }
  /// For each lane, the first of its packets that could start for `output` before `cycle_end`.
  std::array<const Packet*, kMaxLanes> contenders(int output, Time cycle_end) const;
  Time free_at(int output) const { return outputs_[output].free; }

  /// The packet's output port and lane are set. Call allocate() in the same cycle.
  void enqueue(Packet& packet, int input) {
    Output& output = outputs_[packet.output_port];
    if (output.backlog == 0) output.wanted_since = packet.ready;
    output.backlog += packet.wire_bytes;
    arrived_.push_back({&packet, input, 0});
  }

  /// Runs the allocator at the clock edge `now`. The result is valid until the next call.
  const std::vector<Transfer>& allocate(Time now);

  /// The same in two steps, for an allocator that takes cycles. The requests are for transfers that
  /// could begin at `start`; ask() returns whether there are any, and if so grant() must follow.
  bool ask(Time start);
  const std::vector<AllocationRequest>& requests() const { return requests_; }
  const Packet& first_requester();
  const std::vector<Transfer>& grant(const std::vector<int>& granted, Time now);

  /// Which of an input's queues holds such a packet.
  int queue_number(VirtualLane lane, int output) const {
    return config_.virtual_output_queues ? lane * config_.ports + output : lane;
  }

  /// The next edge after `now` at which a match is possible as things stand, or kNever.
  Time next_chance(Time now) const { return waiting_.empty() ? kNever : find_next_chance(now); }

  /// A packet has left an output buffer. Returns whether that may let another cross.
  bool make_room(int output, VirtualLane lane, Bytes bytes) {
    const bool was_full = !has_room(output, lane);
    hold(output, lane, -bytes);
    outputs_[output].backlog -= bytes;
    return was_full && !waiting_.empty();
  }

  /// Everything in the switch that is bound for `output`.
  Bytes backlog(int output) const { return outputs_[output].backlog; }
  /// Since when it has had a backlog without a break.
  Time wanted_since(int output) const { return outputs_[output].wanted_since; }

  void prefetch(int input, int output) const {
    prefetch_lines(&inputs_[input]);
    prefetch_lines(&outputs_[output], 2 * kCacheLine);
  }

  /// Adds what the input's packets have waited for to its port's statistics.
  void report_waits(int input, Statistics& port) const;

  /// Masks of an input's lanes: those that hold packets, and those with one whose output has room.
  struct WaitingLanes {
    unsigned all = 0;
    unsigned with_room = 0;
  };
  void list_waiting(std::vector<WaitingLanes>& inputs) const;

 private:
  /// The first packet of an input queue.
  struct Head {
    Time since;  ///< When it began to wait.
    std::uint8_t input;
    VirtualLane lane;
    VirtualLane output_lane;
    bool is_cell;              ///< It fits in one of the crossbar's cells.
    std::uint16_t passed = 0;  ///< How often its output served others while its input was busy.
    bool is_overdue = false;   ///< Passed over so often that it no longer waits for its input.
  };

  /// When one side of the crossbar can start a transfer of a long packet, and of a single cell.
  struct Port {
    Time free = 0;
    Time free_for_cell = 0;

    Time free_for(bool is_cell) const { return is_cell ? free_for_cell : free; }
  };

  struct Input : Port {
    Time free_for_overdue = 0;
    InputQueues queues;
  };

  struct Output : Port {
    Bytes backlog = 0;
    Time wanted_since = 0;
    unsigned full_lanes = 0;
    unsigned wanted_lanes = 0;  ///< A mask of the output lanes that the heads want.
    int cells = 0;              ///< How many of the heads are single cells.
    bool is_contested = false;  ///< Several lanes competed in its last request.
    std::array<std::int32_t, kMaxLanes> held{};  ///< Bytes in each lane's output buffer.
    std::vector<Head> heads;  ///< In the order in which they reached the front of their queues.

    /// When it can take one of its heads, if the input can.
    Time open_from() const {
      return (wanted_lanes & ~full_lanes) == 0 ? kNever : free_for(cells > 0);
    }
  };

  bool has_room(int output, VirtualLane lane) const {
    return (outputs_[output].full_lanes >> lane & 1) == 0;
  }

  void hold(int output, VirtualLane lane, Bytes bytes) {
    Output& port = outputs_[output];
    const bool is_full =
        (port.held[lane] += static_cast<std::int32_t>(bytes)) > config_.almost_full;
    port.full_lanes = (port.full_lanes & ~(1U << lane)) | unsigned{is_full} << lane;
  }

  /// When both ports can take a packet.
  Time both_free(int input, int output, bool is_cell) const {
    return std::max(inputs_[input].free_for(is_cell), outputs_[output].free_for(is_cell));
  }

  Time both_free(const Head& head, int output) const {
    if (!head.is_overdue) return both_free(head.input, output, head.is_cell);
    const Input& input = inputs_[head.input];
    return std::max({input.free_for_cell, input.free_for_overdue, outputs_[output].free});
  }

  bool is_cell(const Packet& packet) const { return packet.wire_bytes <= config_.cell; }
  bool ask_for_arrivals(Time cycle_end);
  void ask_for_queues(Time cycle_end);
  void keep_one_lane(int output, std::size_t first_request, unsigned lanes);

  const Packet& packet_of(const Head& head, int output) const {
    return *inputs_[head.input].queues.first(queue_number(head.lane, output));
  }
  void add_to_queue(Packet& packet, int input);
  void add_head(const Packet& packet, int input);
  Packet& take_head(int output, std::size_t head);
  void pass_over_busy_inputs(int output, int served_input);
  /// What a transfer asks of its input.
  enum class Read { InTurn, BetweenCells, Shared };
  void start_transfer(Packet& packet, int input, Time now, Read read = Read::InTurn);
  void fan_out(std::size_t transfer, Time now);
  Time find_next_chance(Time now) const;

  Config config_;
  Serializer serializer_;
  std::unique_ptr<Allocator> allocator_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<Transfer> arrived_;  ///< Packets that came in this cycle, and are in no queue yet.
  std::vector<int> waiting_;       ///< The outputs that have heads.
  std::vector<LaneArbiter> arbiters_;
  /// By input and output, summed over the packets. Many wait at once, so a Time could overflow.
  std::vector<std::vector<double>> waits_;
  std::vector<AllocationRequest> requests_;
  std::vector<std::size_t> requesting_heads_;
  std::vector<int> granted_;
  Time cycle_end_ = 0;  ///< The end of the cycle that the requests are for.
  bool asks_for_arrivals_ = false;
  std::vector<Transfer> transfers_;
  LaneChooser* chooser_ = nullptr;
};

}  // namespace inflight
