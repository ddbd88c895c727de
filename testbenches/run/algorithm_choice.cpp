#include "testbenches/run/algorithm_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/nccl/trial.h"
#include "models/nccl/tuner.h"

namespace inflight {
namespace {

/// Picks one call's algorithm and protocol.
class AlgorithmChooser {
 public:
  AlgorithmChooser(CollectivePlan& plan, PlannedCall& planned, bool trees_are_granted)
      : plan_(plan),
        planned_(planned),
        communicator_(*plan.communicators[planned.communicator]),
        layout_(communicator_.layout()),
        algorithms_(*plan.algorithms),
        trees_are_granted_(trees_are_granted) {}

  void choose(const std::string& wanted) {
    const SharpConfig& sharp = communicator_.gpus().fabric().config().sharp;
    planned_.is_low_latency =
        planned_.call.whole_bytes() < sharp.low_latency.threshold * layout_.rails();
    if (wanted == "sharp" && choose_fastest_offload()) return;
    if (wanted != "sharp" && wanted != "auto") consider(wanted, true);
    // Any other algorithm would time a GPU's kernel in place of the host.
    if (best_ == nullptr && wanted == kHostSharp) {
      throw InputError(
          fmt::format("--algo {} cannot run {}: {}; change that, or use another --algo", wanted,
                      name_of(planned_.call.kind), refusal_));
    }
    if (best_ == nullptr) {
      for (const std::string& name : algorithms_.names()) {
        const bool may_offload = wanted == "auto" && layout_.config().collnet;
        if (may_offload || !algorithms_.find(name)->needs_trees(layout_)) consider(name, false);
      }
      planned_.fallback =
          wanted != "auto" || best_refused_estimate_ < best_estimate_ ? refusal_ : "";
    }
    planned_.algorithm = best_;
    planned_.tuning = best_->tune(planned_.call, layout_, protocol_);
  }

 private:
  using Offload = CollectivePlan::Offload;

  static constexpr double kUnknown = std::numeric_limits<double>::max();

  std::string why_no_trees() const {
    const CollectiveCall& call = planned_.call;
    if (reduces(call.kind)) {
      std::string refusal =
          communicator_.gpus().fabric().config().sharp.refusal(call.type, call.op);
      if (!refusal.empty()) return refusal;
    }
    return trees_are_granted_ ? communicator_.tree_refusal(call, planned_.is_low_latency) : "";
  }

  /// The ways in which the call could use SHARP.
  std::vector<Offload> offloads() const {
    const CollectiveCall& call = planned_.call;
    std::vector<Offload> able;
    for (const char* name : {"collnet_chain", "collnet_direct", "nvls"}) {
      const CollectiveAlgorithm& algorithm = *algorithms_.find(name);
      if (algorithm.needs_trees(layout_) && algorithm.refusal(call, layout_).empty())
        able.push_back({&algorithm, algorithm.tune(call, layout_, Protocol::Simple)});
    }
    // With one GPU a node, direct differs from the chain only in its channels and chunks. A tuner
    // plugin can set those, so the calls that the chain lacks may have them too.
    if (call.has_segments() && layout_.size() == layout_.nodes() && !able.empty()) {
      able.push_back({able.front().algorithm,
                      algorithms_.find("collnet_chain")->tune(call, layout_, Protocol::Simple)});
    }
    return able;
  }

  /// NCCL's tuner does not rank these well, so each gets a trial. Returns false if there is none.
  bool choose_fastest_offload() {
    const CollectiveCall& call = planned_.call;
    const std::vector<Offload> able = offloads();
    refusal_ = !able.empty()
                   ? why_no_trees()
                   : algorithms_.find(call.has_segments() ? "collnet_direct" : "collnet_chain")
                         ->refusal(call, layout_);
    if (!refusal_.empty()) return false;
    const auto [known, is_new] = plan_.fastest_offloads.try_emplace(
        {layout_.size(), layout_.nodes(), layout_.rails(), layout_.rail_gbytes(), call.kind,
         call.type, call.op, call.bytes},
        able.front());
    if (is_new && able.size() > 1) {
      Time least = kNever;
      for (const Offload& offload : able) {
        const Time time = time_in_trial(
            communicator_, {call, offload.algorithm, offload.tuning, planned_.is_low_latency});
        if (time >= least) continue;
        least = time;
        known->second = offload;
      }
    }
    planned_.algorithm = known->second.algorithm;
    planned_.tuning = known->second.tuning;
    return true;
  }

  void consider(const std::string& name, bool is_asked_for) {
    const CollectiveAlgorithm& algorithm = *algorithms_.find(name);
    if (std::string refusal = algorithm.refusal(planned_.call, layout_); !refusal.empty()) {
      if (is_asked_for && refusal_.empty()) refusal_ = std::move(refusal);
      return;
    }
    const std::string no_trees = algorithm.needs_trees(layout_) ? why_no_trees() : "";
    if (refusal_.empty()) refusal_ = no_trees;
    for (const Protocol protocol : {Protocol::Simple, Protocol::LL, Protocol::LL128}) {
      const std::string& forced = layout_.config().protocol;
      if (algorithm.has_low_latency_protocols() ? forced != "auto" && forced != name_of(protocol)
                                                : protocol != Protocol::Simple)
        continue;
      const double estimate =
          tuner_estimate(name, protocol, planned_.call, layout_).value_or(kUnknown);
      if (!no_trees.empty()) {
        best_refused_estimate_ = std::min(best_refused_estimate_, estimate);
      } else if (estimate < best_estimate_ || (is_asked_for && best_ == nullptr)) {
        best_estimate_ = estimate;
        best_ = &algorithm;
        protocol_ = protocol;
      }
    }
  }

  CollectivePlan& plan_;
  PlannedCall& planned_;
  const Communicator& communicator_;
  const GroupLayout& layout_;
  const Algorithms& algorithms_;
  bool trees_are_granted_;
  const CollectiveAlgorithm* best_ = nullptr;
  Protocol protocol_ = Protocol::Simple;
  double best_estimate_ = kUnknown;
  double best_refused_estimate_ = kUnknown;
  std::string refusal_;
};

}  // namespace

void choose_algorithm(CollectivePlan& plan, PlannedCall& planned, const std::string& wanted,
                      bool trees_are_granted) {
  AlgorithmChooser(plan, planned, trees_are_granted).choose(wanted);
}

}  // namespace inflight
