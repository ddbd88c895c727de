#include "models/link/credit/credit_ledger.h"

#include <fmt/core.h>

#include "models/base/errors.h"

namespace inflight {

CreditLedger::CreditLedger(const std::string& path, int lanes, const CreditSender::Config& config,
                           const TwinFactory& twins, Listener& listener)
    : twin_(twins.make<CreditSender>(path, config, *this)),
      accounts_(std::make_unique<Account[]>(lanes)),
      mask_(counter_mask(config.counter_bits)),
      clock_(config.clock),
      listener_(listener),
      path_(path) {}

void CreditLedger::offer_to_twin(Time at, CreditSender::Request request, const Packet& about) {
  twin_->offer(at, request, label_of(about));
}

void CreditLedger::on_result(Time at, const CreditSender::Result& result) {
  Account& account = accounts_[result.lane];
  if (!promise(account, result)) return;
  account.coming.push({at, account.promised});
  listener_.on_credit(at);
}

void CreditLedger::refuse(VirtualLane lane) const {
  throw InternalError(fmt::format("{} lane {} sent a packet without credit", path_, lane));
}

}  // namespace inflight
