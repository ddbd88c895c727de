#include "testbenches/cosim/driving_allocator.h"

namespace inflight {

DrivingAllocator::DrivingAllocator(RtlSite& site, DutGroup& group,
                                   const AllocatorBlock::Config& config, Sink& sink)
    : site_(site),
      group_(group),
      sink_(sink),
      statics_(pack(group.contract.statics, group.contract.shape, config)),
      rtl_(site, config, *this) {
  if (group.entry.compare_mode.kind != CompareMode::Kind::Legal)
    model_ = group.contract.model(statics_);
}

std::optional<AllocatorBlock::Result> DrivingAllocator::foretell(
    const AllocatorBlock::Request& request) {
  if (!foretells_) return {};
  const Contract& contract = group_.contract;
  const Words packed = pack(contract.request, contract.shape, request);
  const std::optional<Words> answer = model_ ? model_->step(packed) : rehearse(packed);
  if (!answer) {
    foretells_ = false;
    group_.tally.answers_were_awaited = true;
    return {};
  }
  foretold_.push(unpack<AllocatorBlock::Result>(contract.shape, *answer));
  return foretold_.back();
}

std::optional<Words> DrivingAllocator::rehearse(const Words& request) {
  if (!understudy_) {
    understudies_ = group_.entry.build->open();
    understudy_.emplace(group_.contract, understudies_->add(0), statics_);
  }
  try {
    const Words* offered = &request;
    for (int cycle = 0; cycle < kMaxStartCycles; ++cycle) {
      if (understudy_->clock(understudy_cycle_++, offered)) offered = nullptr;
      if (!understudy_->has_result()) continue;
      Words answer;
      understudy_->read_result(answer);
      return answer;
    }
  } catch (const RtlStop&) {
    return {};
  }
  return {};
}

bool DrivingAllocator::pushes_back() {
  const Lockstep* const lockstep = site_.lockstep();
  if (lockstep == nullptr) return false;
  if (!lockstep->has_offers()) refusals_seen_ = lockstep->use().refusing;
  return lockstep->use().refusing != refusals_seen_;
}

void DrivingAllocator::on_result(Time at, const AllocatorBlock::Result& result) {
  if (!foretold_.empty() && foretold_.pop().outputs != result.outputs) {
    foretells_ = false;
    group_.tally.answers_were_awaited = true;
  }
  sink_.on_result(at, result);
}

}  // namespace inflight
