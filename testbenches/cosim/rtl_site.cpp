#include "testbenches/cosim/rtl_site.h"

#include <fmt/core.h>

#include "testbenches/cosim/coverage.h"

namespace inflight {

DutGroup::DutGroup(const CatalogueEntry& its_entry, RtlMode mode)
    : entry(its_entry), contract(entry.contract()), instances(open_for_coverage(entry)) {
  require_contract(contract, instances->add(0).pins(), entry.describe());
  tally.block = contract.module;
  tally.rtl = entry.describe();
  tally.mode = mode;
  // It lists its points, which a run shows even if no instance has work.
  make_stimulus_cover(contract, Words(contract.statics.words), tally.cover);
}

RtlSite::RtlSite(DutGroup& group, VectorHeader header, Lockstep::Options options,
                 Scheduler& scheduler, const Describer& describe)
    : group_(group),
      header_(std::move(header)),
      options_(std::move(options)),
      scheduler_(scheduler),
      describe_(describe) {
  ++group_.tally.instances;
}

void RtlSite::offer(Time at, Words request, const PacketLabel& about) {
  if (!lockstep_) {
    group_.tally.reached.push_back(header_.instance);
    lockstep_ = std::make_unique<Lockstep>(group_.contract, group_.instances->add(0), header_,
                                           options_, group_.tally);
  }
  lockstep_->offer(at, {std::move(request), {}, divide_up(at, header_.period), 0, false, about});
  plan();
}

void RtlSite::report(Statistics& tree) const {
  if (!lockstep_ || header_.mode != RtlMode::Drive) return;
  Statistics& node = tree.child(kRtlNode).child(name_of(header_.module, header_.instance));
  const Lockstep::Use& use = lockstep_->use();
  node.add(metric::kRtlOccupied, Statistics::Value{use.occupied} * header_.period);
  node.add(metric::kRtlRefusing, Statistics::Value{use.refusing} * header_.period);
  node.add(metric::kRtlOverdue, Statistics::Value{use.overdue} * header_.period);
}

/// A cycle is clocked at its end, when all that was offered at its start is known.
void RtlSite::plan() {
  if (const std::int64_t cycle = lockstep_->next_cycle(); cycle != kNever) {
    scheduler_.schedule(edge_, (cycle + 1) * header_.period);
  }
}

void RtlSite::on_edge() {
  const Time now = scheduler_.now();
  const Words* result = nullptr;
  try {
    result = lockstep_->clock();
  } catch (const RtlMismatch& mismatch) {
    throw SiteMismatch(
        fmt::format("RTL mismatch in {} of {} at cycle {} ({}): {}{}\n  rtl:        {}",
                    header_.module, header_.instance, mismatch.cycle,
                    readable_time(mismatch.cycle * header_.period), mismatch.what(),
                    describe_(mismatch.packet), group_.tally.rtl),
        name_of(header_.module, header_.instance), lockstep_->cycles_clocked());
  }
  plan();
  if (result != nullptr && on_result_) on_result_(now, *result);
}

}  // namespace inflight
