#pragma once

#include <optional>
#include <unordered_map>

#include "models/base/twin_client.h"
#include "models/kernel/scheduler.h"
#include "models/switch/input_queued/allocator_block.h"
#include "models/switch/input_queued/crossbar.h"
#include "models/switch/input_queued/voq_block.h"

namespace inflight {

/// Takes a switch's packets over its crossbar where its allocator or its inputs' queues have twins.
///
/// An allocator that drives is asked for the cycle in which its answer is due. If it foretells that
/// answer, the crossbar is booked at once, the next cycle can ask again, and the packets cross when
/// the answer comes. Otherwise it gets one set of requests at a time.
///
/// A voq gets a tag for each packet, and the tag that it gives back says which packet leaves.
class SwitchTwins {
 public:
  class Owner {
   public:
    /// `is_later` if this is not part of a call to allocate().
    virtual void on_transfer(const Crossbar::Transfer& transfer, bool is_later) = 0;
    /// The allocator can be asked again.
    virtual void on_match() = 0;

   protected:
    ~Owner() = default;
  };

  struct Config {
    std::string name;
    std::vector<std::string> inputs;
    AllocatorBlock::Config allocator;
    int queues;            ///< How many each input has.
    std::int64_t packets;  ///< The most that an input's buffer holds.
  };

  /// Null if nothing in the switch has a twin.
  static std::unique_ptr<SwitchTwins> make(const TwinFactory& factory, const Config& config,
                                           Crossbar& crossbar, Scheduler& scheduler, Owner& owner);
  SwitchTwins(Crossbar& crossbar, Scheduler& scheduler, Owner& owner)
      : crossbar_(crossbar), scheduler_(scheduler), owner_(owner) {}

  /// See TwinClient::lag.
  Time lag(int input) const {
    return allocator_lag() + (inputs_[input].voq ? inputs_[input].voq->lag() : 0);
  }

  /// Call enqueue() as well as the crossbar's, and the other two instead of the crossbar's.
  void enqueue(Packet& packet, int input);
  void allocate(Time now);
  Time next_chance(Time now) const;

 private:
  struct Input {
    std::unique_ptr<TwinClient<VoqBlock>> voq;
    /// A push is held until the end of the cycle, since a pop may share its request.
    std::optional<VoqBlock::Request> push;
    PacketLabel pushed;
    std::unordered_map<std::uint32_t, Packet*> packets;  ///< By tag.
    std::uint32_t next_tag = 0;
    bool has_had_multicast = false;
  };

  Time allocator_lag() const { return allocator_ ? allocator_->lag() : 0; }
  AllocatorBlock::Request gather_requests() const;
  void ask_allocator(Time now);
  /// The requests that are matched. Empty if those are no matching.
  std::vector<int> granted_by(const AllocatorBlock::Result& matching) const;
  void take_matching(const AllocatorBlock::Result& matching);
  void dequeue(const Crossbar::Transfer& transfer, bool is_later);
  void send_push(Input& input);

  Crossbar& crossbar_;
  Scheduler& scheduler_;
  Owner& owner_;
  std::unique_ptr<TwinClient<AllocatorBlock>> allocator_;
  AllocatorBlock::Foresight* foresight_ = nullptr;
  bool is_matching_ = false;  ///< The crossbar waits for the allocator's answer.
  bool is_pushed_back_ = false;
  std::int64_t packets_ = 0;
  std::vector<Input> inputs_;
};

}  // namespace inflight
