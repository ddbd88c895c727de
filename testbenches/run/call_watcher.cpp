#include "testbenches/run/call_watcher.h"

#include <algorithm>
#include <cmath>

#include "models/fabric/fabric.h"

namespace inflight {
namespace {

/// Of the packet hops that are simulated.
constexpr double kAffordableShare = 0.01;
/// Reading a port twice takes about as long as this many hops.
constexpr double kHopsPerPort = 30;
constexpr std::int64_t kThinning = 4;

}  // namespace

CallWatcher::CallWatcher(const Fabric& fabric)
    : fabric_(fabric), places_(fabric.topology()), own_ledger_(fabric, places_, {}) {}

int CallWatcher::expect(const CallRecord& call) {
  const int size_class = std::ilogb(static_cast<double>(call.bytes + 1)) / 2;
  const auto [entry, is_new] =
      sorts_.try_emplace({call.kind, call.ranks, call.spans_nodes, call.algorithm, size_class},
                         static_cast<int>(sorts_.size()));
  if (is_new && call.ranks > 1) names_.insert(call.name());
  return entry->second;
}

/// A device reports all its ports at once.
double CallWatcher::cost_of(const std::vector<int>& places) const {
  double ports = 0;
  for (const int place : places) {
    if (const CableEnd end = places_.at(place); end.port == Places::kWhole)
      ports += static_cast<double>(fabric_.topology().devices[end.device].ports.size() + 1);
  }
  return kHopsPerPort * ports;
}

void CallWatcher::begin(const CallRecord& call, const PlannedCall& planned,
                        const Communicator& communicator) {
  if ((names_.size() < 2 && !has_company_) || call.ranks < 2) return;
  // Each packet crosses two cables at least.
  allowance_ += kAffordableShare * 2 * static_cast<double>(call.bytes) /
                static_cast<double>(fabric_.config().link.mtu * call.ranks) *
                (communicator.layout().nodes() - 1);
  const auto cost = costs_.find(call.sort);
  if (cost != costs_.end() && cost->second > std::max(allowance_, 0.0)) return;
  Series& series =
      series_.try_emplace({call.sort, call.communicator}, Series{{call.sort, call.communicator}})
          .first->second;
  if (++series.calls < series.next_watched) return;
  series.next_watched *= kThinning;
  if (series.calls == 1)
    series.places = footprint_of(planned, communicator, places_, false).counted;
  allowance_ -= costs_[call.sort] = cost_of(series.places);
  series.running = &call;
  series.before = ledger_->read_as_tree(series.places);
}

void CallWatcher::end(const CallRecord& call, const Communicator& communicator) {
  const auto found = series_.find({call.sort, call.communicator});
  if (found == series_.end() || found->second.running != &call) return;
  Series& series = found->second;
  ++series.watch.calls;
  series.watch.time += call.end - call.start;
  series.watch.fabric += ledger_->read_as_tree(series.places) - std::exchange(series.before, {});
  const std::vector<GpuUse>& uses = communicator.last_uses();
  for (int member = 0; member < static_cast<int>(uses.size()); ++member)
    uses[member].report(communicator.layout().gpu_of(member), series.watch.gpus);
}

std::vector<CallWatch> CallWatcher::take() {
  std::vector<CallWatch> watches;
  watches.reserve(series_.size());
  for (auto& [key, series] : series_) watches.push_back(std::move(series.watch));
  return watches;
}

}  // namespace inflight
