#pragma once

#include <memory>
#include <string>

#include "models/base/ring_queue.h"
#include "models/base/twin.h"
#include "models/link/credit/credit_blocks.h"
#include "models/link/packet.h"

namespace inflight {

/// What a port may send, and from when. It feeds the credit sender and, since that answers some
/// cycles later, allows for the packets that have started in the meantime. Credits queue with
/// their times and are never spent early.
class CreditLedger final : private Twin<CreditSender>::Sink {
 public:
  class Listener {
   public:
    /// A twin has granted more credit, usable from `at`.
    virtual void on_credit(Time at) = 0;

   protected:
    ~Listener() = default;
  };

  /// `path` must outlive it.
  CreditLedger(const std::string& path, int lanes, const CreditSender::Config& config,
               const TwinFactory& twins, Listener& listener);

  /// A flow-control packet arrives at `at`. Returns when its credit becomes usable, or kNever if
  /// it brings none or the listener will be told.
  Time hear_limit(Time at, const Packet& packet) {
    return offer(at, {CreditSender::Action::Limit, packet.lane, packet.fccl}, packet);
  }

  /// The blocks that `lane` may send at `now`. Times asked about must not go back.
  std::uint32_t available(Time now, VirtualLane lane) {
    Account& account = accounts_[lane];
    while (!account.coming.empty() && account.coming.front().at <= now) {
      account.allowed = account.coming.pop().allowed;
    }
    return account.allowed - account.spent;
  }

  /// When the next credit already on its way to `lane` becomes usable, or kNever.
  Time next_credit(VirtualLane lane) const {
    return accounts_[lane].coming.empty() ? kNever : accounts_[lane].coming.front().at;
  }

  void spend(Time now, const Packet& packet, std::uint32_t blocks) {
    accounts_[packet.lane].spent += blocks;
    offer(now, {CreditSender::Action::Send, packet.lane, blocks}, packet);
  }

  std::uint32_t fctbs(VirtualLane lane) const { return accounts_[lane].spent & mask_; }

  /// The blocks that `lane` may send once all credit on its way has come.
  std::uint32_t balance(VirtualLane lane) const {
    return accounts_[lane].promised - accounts_[lane].spent;
  }

  void prefetch(VirtualLane lane, int depth) const {
    if (depth == 1) return prefetch_lines(&accounts_[lane]);
    prefetch_lines(accounts_[lane].coming.next_out());
  }

 private:
  struct Grant {
    Time at;
    std::uint32_t allowed;
  };

  /// Totals since the start. They wrap at 2^32, far beyond any window.
  struct alignas(64) Account {
    std::uint32_t spent = 0;
    std::uint32_t allowed = 0;
    std::uint32_t promised = 0;
    CreditSender::Counters model;
    RingQueue<Grant> coming;
  };

  [[gnu::always_inline]] Time offer(Time at, const CreditSender::Request& request,
                                    const Packet& about) {
    if (twin_) {
      offer_to_twin(at, request, about);
      return kNever;
    }
    Account& account = accounts_[request.lane];
    const CreditSender::Result result = CreditSender::step(account.model, mask_, request);
    if (request.action == CreditSender::Action::Send && !result.refused) return kNever;
    if (!promise(account, result)) return kNever;
    account.coming.push({result_time(clock_, CreditSender::kLatencyCycles, at), account.promised});
    return account.coming.back().at;
  }

  /// Returns whether `result` allows more than any before it.
  bool promise(Account& account, const CreditSender::Result& result) {
    if (result.refused) refuse(result.lane);
    const std::uint32_t started_since = (account.spent - result.fctbs) & mask_;
    const std::uint32_t allowed = account.spent - started_since + result.available;
    if (static_cast<std::int32_t>(allowed - account.promised) <= 0) return false;
    account.promised = allowed;
    return true;
  }

  void offer_to_twin(Time at, CreditSender::Request request, const Packet& about);
  void on_result(Time at, const CreditSender::Result& result) override;
  [[noreturn]] void refuse(VirtualLane lane) const;

  std::unique_ptr<Twin<CreditSender>> twin_;  ///< Null where the model runs inline.
  std::unique_ptr<Account[]> accounts_;
  std::uint32_t mask_;
  Clock clock_;
  Listener& listener_;
  const std::string& path_;
};

}  // namespace inflight
