#include "models/link/credit/credit_return.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/kernel/in_time_order.h"

namespace inflight {

namespace {

CreditReceiver::Config with_pool(const CreditReturn::Config& config) {
  CreditReceiver::Config receiver = config.receiver;
  receiver.capacity += config.pool.blocks;
  return receiver;
}

}  // namespace

CreditReturn::CreditReturn(const std::string& path, const Config& config, const TwinFactory& twins,
                           Scheduler& scheduler, Listener& listener)
    : twin_(twins.make<CreditReceiver>(path, with_pool(config), *this)),
      accounts_(std::make_unique<Account[]>(config.pool.lanes)),
      mask_(counter_mask(config.receiver.counter_bits)),
      capacity_(config.receiver.capacity),
      interval_(config.interval),
      clock_(config.receiver.clock),
      listener_(listener),
      own_window_(std::min(capacity_, half_range(mask_))),
      path_(path) {
  for (int lane = 0; lane < config.pool.lanes; ++lane)
    accounts_[lane].fccl = accounts_[lane].latest_fccl = own_window_;
  // While a lane advertises all of a buffer of its own, an arrival leaves FCCL as it is, so the
  // order of arrivals and releases does not matter. Otherwise it does.
  if (capacity_ == own_window_ && config.pool.blocks == 0) return;
  Twin<CreditReceiver>::Sink& sink = *this;
  if (!twin_) twin_ = std::make_unique<ModelTwin<CreditReceiver>>(with_pool(config), sink);
  if (config.pool.blocks > 0) {
    auto pool = std::make_unique<CreditPool>(config.pool, mask_, std::move(twin_));
    pool_ = pool.get();
    twin_ = std::move(pool);
  }
  twin_ = std::make_unique<InTimeOrder<CreditReceiver>>(scheduler, std::move(twin_));
}

std::uint32_t CreditReturn::window(VirtualLane lane) const {
  return own_window_ + (pool_ == nullptr ? 0 : pool_->loan(lane));
}

Time CreditReturn::repair(Time at, const Packet& packet) {
  accounts_[packet.lane].received = packet.fctbs;
  return offer(at, {CreditReceiver::Action::Sync, packet.lane, packet.fctbs}, packet);
}

void CreditReturn::offer_to_twin(Time at, CreditReceiver::Request request, const Packet& about) {
  twin_->offer(at, request, label_of(about));
}

void CreditReturn::on_result(Time at, const CreditReceiver::Result& result) {
  if (is_news(result)) listener_.on_update(keep(at, result));
}

void CreditReturn::refuse(VirtualLane lane) const {
  throw InternalError(fmt::format(
      "{} lane {}: the input buffer overflowed, or released more than it held", path_, lane));
}

}  // namespace inflight
