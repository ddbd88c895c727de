#pragma once

#include <memory>
#include <string>

#include "models/base/ring_queue.h"
#include "models/base/twin.h"
#include "models/link/credit/credit_pool.h"
#include "models/link/packet.h"

namespace inflight {

class Scheduler;

/// The accounts of a port's input buffer. It feeds the credit receiver and keeps each new FCCL
/// until the port can send it.
///
/// The calls that feed it return when a new FCCL can be sent, or kNever if there is none or the
/// listener will be told.
class CreditReturn final : private Twin<CreditReceiver>::Sink {
 public:
  class Listener {
   public:
    /// A twin has given a new FCCL, which can be sent from `at`.
    virtual void on_update(Time at) = 0;

   protected:
    ~Listener() = default;
  };

  struct Config {
    CreditReceiver::Config receiver;  ///< Its capacity is a lane's own.
    CreditPool::Config pool;
    Time interval;  ///< A lane's updates fall due at least this far apart.
  };

  /// `path` must outlive it.
  CreditReturn(const std::string& path, const Config& config, const TwinFactory& twins,
               Scheduler& scheduler, Listener& listener);

  Time arrive(Time at, const Packet& packet, std::uint32_t blocks) {
    Account& account = accounts_[packet.lane];
    account.received += blocks;
    account.held += blocks;
    return offer(at, {CreditReceiver::Action::Arrive, packet.lane, blocks}, packet);
  }

  /// A lane's buffer is read in turn, so a release comes at least a cycle after the one before.
  Time release(Time at, const Packet& packet, std::uint32_t blocks) {
    Account& account = accounts_[packet.lane];
    account.held -= blocks;
    account.last_release = std::max(account.last_release + clock_.period(), at);
    return offer(account.last_release, {CreditReceiver::Action::Release, packet.lane, blocks},
                 packet);
  }

  /// A flow-control packet arrives at `at`. Its FCTBS is news only if a packet was lost.
  Time hear_fctbs(Time at, const Packet& packet) {
    return packet.fctbs == (accounts_[packet.lane].received & mask_) ? kNever : repair(at, packet);
  }

  /// When an FCCL is next ready to send, or kNever.
  Time next_update() const { return next_update_; }

  /// Takes every update that is ready at `now`; of several for a lane, only the last needs to be
  /// sent. Returns a mask of the lanes whose fccl() has changed.
  unsigned take_updates(Time now) {
    unsigned lanes = 0;
    while (next_update_ <= now) {
      const Update update = updates_.pop();
      accounts_[update.lane].fccl = update.fccl;
      lanes |= 1U << update.lane;
      next_update_ = updates_.empty() ? kNever : updates_.front().at;
    }
    return lanes;
  }

  /// At first, what an empty buffer advertises: all of it, or half the counters' range.
  std::uint32_t fccl(VirtualLane lane) const { return accounts_[lane].fccl; }

  /// The credit that the peer should have while the lane is empty.
  std::uint32_t window(VirtualLane lane) const;

  /// Sends the lane's FCCL again at `at` or soon after, since it or a packet was lost.
  Time refresh(Time at, VirtualLane lane) {
    return keep(at, {lane, false, accounts_[lane].latest_fccl, 0});
  }

  /// Blocks announced and not yet released.
  std::uint32_t held(VirtualLane lane) const { return accounts_[lane].held; }

  /// The lane of the latest update is a guess at that of the next.
  void prefetch(VirtualLane lane) const {
    prefetch_lines(&accounts_[lane]);
    prefetch_lines(&accounts_[latest_lane_]);
    prefetch_lines(updates_.next_out());
  }

 private:
  struct Update {
    Time at;
    std::uint32_t fccl;
    VirtualLane lane;
  };

  struct alignas(64) Account {
    std::uint32_t received = 0;
    std::uint32_t held = 0;
    std::uint32_t fccl = 0;
    std::uint32_t latest_fccl = 0;
    CreditReceiver::Counters model;
    Time last_release = 0;
    Time last_update = -kNever;
  };

  [[gnu::always_inline]] Time offer(Time at, const CreditReceiver::Request& request,
                                    const Packet& about) {
    if (twin_) {
      offer_to_twin(at, request, about);
      return kNever;
    }
    Account& account = accounts_[request.lane];
    const auto result = CreditReceiver::step(account.model, mask_, capacity_, request);
    return is_news(result) ? keep(result_time(clock_, CreditReceiver::kLatencyCycles, at), result)
                           : kNever;
  }

  bool is_news(const CreditReceiver::Result& result) const {
    if (result.refused) refuse(result.lane);
    return result.fccl != accounts_[result.lane].latest_fccl;
  }

  Time keep(Time at, const CreditReceiver::Result& result) {
    Account& account = accounts_[result.lane];
    account.latest_fccl = result.fccl;
    latest_lane_ = result.lane;
    if (at <= account.last_update && merge(account.last_update, result)) return kNever;
    at = account.last_update = std::max(account.last_update + interval_, at);
    updates_.push_in_time_order({at, result.fccl, result.lane});
    next_update_ = std::min(next_update_, at);
    return at;
  }

  /// Lets the lane's update at `at` carry the newer FCCL, unless it has gone.
  bool merge(Time at, const CreditReceiver::Result& result) {
    for (std::uint32_t place = updates_.size(); place-- > 0;) {
      if (updates_[place].lane != result.lane || updates_[place].at != at) continue;
      updates_[place].fccl = result.fccl;
      return true;
    }
    return false;
  }

  Time repair(Time at, const Packet& packet);
  void offer_to_twin(Time at, CreditReceiver::Request request, const Packet& about);
  void on_result(Time at, const CreditReceiver::Result& result) override;
  [[noreturn]] void refuse(VirtualLane lane) const;

  std::unique_ptr<Twin<CreditReceiver>> twin_;  ///< Null where the model runs inline.
  std::unique_ptr<Account[]> accounts_;
  std::uint32_t mask_;
  std::uint32_t capacity_;
  Time next_update_ = kNever;
  VirtualLane latest_lane_ = 0;
  RingQueue<Update> updates_;
  Time interval_;
  Clock clock_;
  Listener& listener_;
  const CreditPool* pool_ = nullptr;  ///< Owned through twin_.
  std::uint32_t own_window_;
  const std::string& path_;
};

}  // namespace inflight
