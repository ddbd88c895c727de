#include "models/switch/input_queued/lane_twins.h"

#include "models/base/containers.h"
#include "models/link/runtime.h"
#include "models/switch/pipeline.h"

namespace inflight {

std::unique_ptr<LaneTwins> LaneTwins::make(const SwitchParts& parts, Crossbar& crossbar) {
  auto twins = std::make_unique<LaneTwins>(parts, crossbar);
  if (none_of(twins->outputs_, [](const Output& output) { return output.twin != nullptr; }))
    return nullptr;
  crossbar.consult(*twins);
  return twins;
}

LaneTwins::LaneTwins(const SwitchParts& parts, const Crossbar& crossbar)
    : crossbar_(crossbar),
      scheduler_(parts.runtime.calendar),
      cycle_(Clock(parts.config.clock).period()),
      tables_(parts.tables) {
  for (int index = 0; index < static_cast<int>(parts.ports.size()); ++index) {
    outputs_.emplace_back(*this, index).twin = TwinClient<VlArbiterBlock>::make(
        parts.runtime.twins, parts.ports[index]->path() + ".crossbar",
        {parts.plan.ports[index].link.clock, tables_});
  }
}

unsigned LaneTwins::choose(int output, unsigned lanes, Time cycle_end) {
  Output& own = outputs_[output];
  if (!own.twin) return 0;
  note_contest(own, lanes, cycle_end);
  if (own.twin->drives()) ask_if_needed(own);
  return standing_grant(own);
}

void LaneTwins::on_grant(int output, VirtualLane lane, bool was_contested) {
  Output& own = outputs_[output];
  if (!own.twin) return;
  if (!own.twin->drives()) {
    // The model charges only a choice that comes to a transfer, so a shadow sees only those.
    if (was_contested) own.twin->ask(scheduler_.now(), own.contest, own.about, {});
    return;
  }
  const auto grant = std::find(own.grants.begin(), own.grants.end(), lane);
  if (was_contested && grant != own.grants.end()) own.grants.erase(grant);
  const Time now = scheduler_.now();
  const Time busy = std::max(crossbar_.free_at(output) - now, cycle_);
  if (busy > lead(own) || !was_contested)
    return scheduler_.schedule(own.ahead, now + std::max<Time>(busy - lead(own), 0));
  const auto usable = count_if(
      own.grants, [&](VirtualLane each) { return (own.contest.contenders >> each & 1) != 0; });
  while ((usable + own.unanswered) * busy < lead(own)) ask(own);
}

void LaneTwins::note_contest(Output& output, unsigned lanes, Time cycle_end) const {
  const auto packets = crossbar_.contenders(output.index, cycle_end);
  output.contest = {};
  for (VirtualLane lane = 0; lane < kMaxLanes; ++lane) {
    if (packets[lane] == nullptr || (lanes >> lane & 1) == 0) continue;
    output.contest.contenders |= 1U << lane;
    output.contest.sizes[lane] = packets[lane]->wire_bytes;
    output.about = label_of(*packets[lane]);
  }
}

unsigned LaneTwins::standing_grant(const Output& output) {
  const auto grant = find_if(output.grants, [&](VirtualLane lane) {
    return (output.contest.contenders >> lane & 1) != 0;
  });
  return grant == output.grants.end() ? 0 : 1U << *grant;
}

void LaneTwins::ask(Output& output) {
  const Time at = output.twin->clock().edge_from(std::max(scheduler_.now(), output.next_question));
  output.next_question = at + output.twin->clock().period();
  output.last_asked = output.contest.contenders;
  ++output.unanswered;
  output.twin->ask(at, output.contest, output.about,
                   [&output](Time, const VlArbiterBlock::Result& result) {
                     --output.unanswered;
                     if (result.granted) output.grants.push_back(result.lane);
                   });
}

void LaneTwins::ask_if_needed(Output& output) {
  const bool is_asked =
      output.unanswered > 0 && (output.last_asked & ~output.contest.contenders) == 0;
  if (!is_asked && standing_grant(output) == 0) ask(output);
}

void LaneTwins::ask_ahead(Output& output) {
  const Time now = scheduler_.now();
  const Time free = crossbar_.free_at(output.index);
  // A cell that cut in has made the output busy for longer.
  if (now < free - lead(output)) return scheduler_.schedule(output.ahead, free - lead(output));
  note_contest(output, tables_->served, std::max(now, free) + cycle_);
  const unsigned lanes = output.contest.contenders = tables_->finalists(output.contest.contenders);
  if ((lanes & (lanes - 1)) != 0) ask_if_needed(output);
}

/// An allocator that drives gathers its requests its own latency early, which this leaves room for.
Time LaneTwins::lead(const Output& output) const {
  constexpr int kCyclesInHand = 8;
  return output.twin->lag() + kCyclesInHand * cycle_;
}

}  // namespace inflight
