#pragma once

#include "models/base/hints.h"
#include "models/base/random.h"
#include "models/base/twin_client.h"
#include "models/kernel/timed_queue.h"
#include "models/link/link_port.h"
#include "models/stats/latency_histogram.h"
#include "models/switch/shared_buffer/admission_block.h"

namespace inflight {

/// The buffer that an Ethernet switch's ports share. It admits, marks or drops each packet, one in
/// each cycle of its own clock, and has the ports pause their peers.
///
/// A release has an event only if it might end a pause. The others are carried out, in their own
/// cycles, before anything next looks at the accounts.
class CellBuffer {
 public:
  class Owner {
   public:
    /// For a packet that admit() did not take at once.
    virtual void on_admitted(Packet& packet, int input) = 0;

   protected:
    ~Owner() = default;
  };

  struct Port {
    LinkPort* link;
    std::uint32_t headroom;  ///< In cells, for each lossless priority.
  };

  struct Config {
    std::string name;
    AdmissionBlock::Config accounts;
    Bytes cell;
    unsigned lossless;     ///< A mask of priorities.
    BufferPolicy* policy;  ///< If set, it takes the place of the dynamic thresholds.
    Frequency twin_clock;  ///< A twin is one block, even where the model stands for many.
  };

  CellBuffer(const Config& config, const std::vector<Port>& ports, Runtime& runtime, Owner& owner);

  /// The packet's lane is its priority on arrival, and its output port and lane are set.
  /// Returns whether it is admitted at once. Otherwise it is dropped, or the owner will hear.
  bool admit(Packet& packet, int input, Time now) {
    catch_up(now);
    const Claim claim{static_cast<std::uint8_t>(input), packet.lane, packet.output_port,
                      packet.output_lane, cells_of(packet)};
    // Counted at once, so that routing sees what it has just sent here.
    ports_[claim.output].cells += claim.cells;
    if (rarely(!take_cycle(now, now))) {
      submit(claim, &packet);
      return false;
    }
    return conclude_admission(claim, packet, accounts_.admit(placed_request(claim, &packet)));
  }

  /// The packet is now on its output's lane, and has its input's. Its tail leaves at `at`, now or
  /// later.
  void release(const Packet& packet, int output, Time at) {
    const Claim claim{packet.input_port, packet.input_lane, static_cast<std::uint8_t>(output),
                      packet.lane, cells_of(packet)};
    releases_.push(at, claim);
    if (rarely(must_queue_ ||
               accounts_.is_paused(accounts_.place_of(claim.input, claim.input_lane))))
      time_release(packet, output, at);
  }

  // For AdmissionBatcher.

  /// `bring_overdue` must admit what fell due before the present. It is called before anything else
  /// looks at the accounts.
  void admit_late(std::function<void()> bring_overdue) {
    bring_overdue_ = std::move(bring_overdue);
  }
  /// Whether it is sure to admit every lossless packet, and to pause no port, until one input has
  /// brought `each` more cells or they have brought `all` together. So long, they may come late.
  bool cannot_pause(std::uint64_t each, std::uint64_t all) const {
    return !must_queue_ && accounts_.can_take(lossless_, each, all);
  }
  bool is_lossless(VirtualLane lane) const { return (lossless_ >> lane & 1) != 0; }
  /// Sets its own time, which must not go back, for a late admission or to the `present` after one.
  void set_time(Time time, Time present) {
    if (rarely(overdue_ <= time)) work_overdue(time);
    lateness_ = present - time;
  }
  Time now() const { return scheduler_.now() - lateness_; }

  /// See TwinClient::lag.
  Time lag() const { return twin_ ? twin_->lag() : 0; }
  /// In cells, what the packet holds.
  std::uint32_t cells_of(const Packet& packet) const { return cells_for(packet.wire_bytes, cell_); }
  /// In cells, of that input's lossless priority.
  std::uint32_t held_for(int input, VirtualLane lane) const;
  Bytes queued(int output) {
    if (bring_overdue_) bring_overdue_();
    catch_up(scheduler_.now());
    return Bytes{ports_[output].cells} * cell_;
  }
  /// The most that it has held since it was last asked.
  Bytes take_peak();
  /// Adds to its switch's statistics.
  void report(Statistics& device) const;
  /// Adds a line if any cell is in use.
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  /// What can be done within this is done at once, which saves a fast clock its events.
  static constexpr Time kLookAhead = kNanosecond;

  /// What an admitted packet holds.
  struct Claim {
    std::uint8_t input;
    VirtualLane input_lane;
    std::uint8_t output;
    VirtualLane output_lane;
    std::uint32_t cells;

    /// As AdmissionBlock counts them.
    std::uint32_t input_number() const { return input * kPriorities + input_lane; }
    std::uint32_t queue_number() const { return output * kPriorities + output_lane; }
  };

  struct PortState {
    std::uint32_t headroom;
    std::uint32_t cells = 0;  ///< Bound for it.
  };

  struct Operation {
    Claim claim;
    Packet* packet;  ///< Null for a release.
    PacketLabel about;
  };

  struct Meter {
    LatencyHistogram depths;  ///< Weighted by time.
    Bytes depth = 0;
    Time since = 0;
  };

  /// `packet` is null for a release. A random number that could not change the marking is skipped.
  AdmissionBlock::Request placed_request(const Claim& claim, const Packet* packet) {
    const std::uint32_t queue = accounts_.place_of(claim.output, claim.output_lane);
    const bool markable = packet != nullptr && !is_signal(packet->opcode);
    std::uint32_t random = 0;
    if (markable && (twin_ || accounts_.may_mark(queue))) {
      if (!twin_) note_draw(Chance::Marking);
      random = random_.below(AdmissionBlock::kCertain);
    } else if (markable) {
      random_.skip();
    }
    return {packet == nullptr,
            is_lossless(claim.input_lane),
            accounts_.place_of(claim.input, claim.input_lane),
            queue,
            claim.cells,
            ports_[claim.input].headroom,
            markable,
            random};
  }

  /// For an operation that fell due at `due`, if it can be carried out here and now.
  bool take_cycle(Time due, Time now) {
    if (rarely(must_queue_ || next_cycle_ >= now + kLookAhead)) return false;
    next_cycle_ = std::max(clock_.edge_from(due), next_cycle_) + clock_.period();
    return true;
  }

  void catch_up(Time now) {
    while (releases_.next_time() <= now) {
      const bool has_cycle = take_cycle(releases_.next_time(), now);
      // Only then can their order matter.
      if (rarely(!has_cycle || pauses_ != 0))
        releases_.settle_tie([](const Claim& claim) { return claim.output; });
      if (rarely(!has_cycle)) {
        submit(releases_.pop(), nullptr);
        continue;
      }
      const Claim claim = releases_.pop();
      conclude_release(claim, accounts_.release(placed_request(claim, nullptr)));
    }
  }

  void conclude_release(const Claim& claim, const AdmissionBlock::Result& result) {
    if (rarely(result.xon)) pause(claim, false);
    ports_[claim.output].cells -= claim.cells;
    cells_ -= claim.cells;
  }

  /// Returns whether the packet is admitted.
  bool conclude_admission(const Claim& claim, Packet& packet,
                          const AdmissionBlock::Result& result) {
    if (rarely(result.xoff)) pause(claim, true);
    if (rarely(result.dropped)) {
      drop(claim, packet);
      return false;
    }
    peak_cells_ = std::max(peak_cells_, cells_ += claim.cells);
    if (result.marked) {
      packet.set(Packet::kFecn);
      ++marked_;
    }
    return true;
  }

  void pause(Claim claim, bool pauses);
  void drop(Claim claim, Packet& packet);
  void time_release(const Packet& packet, int output, Time at);
  void submit(Claim claim, Packet* packet);
  void wake(Event& event, Time at);
  void on_wake();
  void work_overdue(Time until);
  void resume();
  void work();
  void carry_out(const Operation& operation, Time at);
  void conclude(const Operation& operation, const AdmissionBlock::Result& result);
  void plan_releases();
  void meter(std::uint32_t queue, Bytes depth);

  // What every packet touches comes first.
  TimedQueue<Claim> releases_;

  Time next_cycle_ = 0;
  Time lateness_ = 0;
  Time overdue_ = kNever;  ///< When it wanted to wake, while it was late.
  Clock clock_;
  std::uint32_t cell_;
  std::uint16_t lossless_;
  bool is_observed_ = false;  ///< By a twin or meters, which need every operation in its own time.
  bool must_queue_ = false;   ///< Since it is observed, or earlier operations still wait.
  bool is_working_ = false;
  std::uint16_t pauses_ = 0;  ///< In force.
  RandomStream random_;
  std::uint32_t mark_from_;
  std::int64_t cells_ = 0;
  std::int64_t peak_cells_ = 0;
  std::int64_t marked_ = 0;
  std::vector<PortState> ports_;
  std::unique_ptr<TwinClient<AdmissionBlock>> twin_;  ///< Null where the model works alone.
  AdmissionBlock accounts_;

  Scheduler& scheduler_;

  std::string name_;
  std::vector<LinkPort*> links_;
  Runtime& runtime_;
  Owner& owner_;
  std::function<void()> bring_overdue_;

  RingQueue<Operation> waiting_;
  std::vector<RingQueue<PacketLabel>> labels_;  ///< For a twin: of each output's releases.
  std::vector<std::uint32_t> held_;             ///< With a twin: the cells that each input holds.
  TimedQueue<bool> alarms_;  ///< When the releases that might end a pause are due.
  std::vector<std::unique_ptr<Meter>> meters_;  ///< By queue; empty if none is kept.
  std::int64_t dropped_ = 0;
  MemberEvent<CellBuffer, &CellBuffer::on_wake> work_{*this};
  MemberEvent<CellBuffer, &CellBuffer::on_wake> release_{*this};
};

}  // namespace inflight
