// What a contribution to a reduction needs: a slot, an ALU and a bank of memory.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;
using Kind = Resource::Kind;

constexpr double kSomeWaiting = 0.02;
constexpr double kMostly = 0.75;

class Aggregation {
 public:
  Aggregation(const Evidence& evidence, int device)
      : evidence_(evidence), device_(device), use_(evidence.device(device)[kAggregationNode]) {}

  bool has_worked() const { return use_[kSlotsFilled] > 0; }
  double alus() const { return evidence_.of_all(use_[kBusiestAlu]); }
  double banks() const { return evidence_.of_all(use_[kMemoryBusy] / sharp().memory.banks); }
  double slots() const { return evidence_.of_all(use_[kAwaitingSlot]); }
  /// Slots that run short for most of the time also take the rest of it to fill and to drain.
  double slots_taken() const {
    const double active = evidence_.of_all(use_[kActive]);
    return std::max(slots() >= kMostly * active ? active : slots(), slot_laps());
  }
  double slot_laps() const { return evidence_.of_all(use_[kSlotLaps]); }

  Finding alu_finding() const {
    const Advice wider = evidence_.adviser.raise("sharp.alu.width");
    if (use_[kRtlNode][kRtlOccupied] > 0) {
      return finding(
          "alu",
          fmt::format("a port's stream into the RTL reducer of {} was busy {} of the time", name(),
                      percent(alus())),
          evidence_.adviser.raise("sharp.alu.clock"));
    }
    if (sharp().alu.placement != "pooled") {
      return finding(
          "alu",
          fmt::format("the ALU on a port of {} was busy {} of the time", name(), percent(alus())),
          wider);
    }
    return finding("alu",
                   fmt::format("{} kept its {} busy {} of the time", name(),
                               counted(sharp().alu.count, "ALU"), percent(alus())),
                   first_of({evidence_.adviser.raise("sharp.alu.count"), wider}));
  }

  /// A contribution keeps its input buffer while an ALU reads it, so a slow ALU lengthens the round
  /// trip of its credits. This is their need, if most of that round trip is the ALU's.
  double alu_laps() const {
    const FabricConfig& config = evidence_.config();
    const CableEnd sender = evidence_.topology().far_end({device_, 0});
    const double loop = static_cast<double>(credit_round_trip(evidence_.plan, sender)) * 8 *
                        kSecond / static_cast<double>(evidence_.rate(sender));
    const double each = use_.real(kAluBusy) / use_.real(kContributions);
    const Bytes window =
        config.switches.vl_buffer / config.switches.split / config.largest_packet();
    if (!(each > loop)) return 0;
    return evidence_.of_all(static_cast<Time>(use_.real(kSlotsFilled) * (each + loop) /
                                              static_cast<double>(std::max<Bytes>(window, 1))));
  }

  Finding width_finding() const {
    return finding("alu",
                   fmt::format("an ALU of {} took {} for a contribution, which held its credits "
                               "meanwhile",
                               name(), readable_time(use_[kAluBusy] / use_[kContributions])),
                   evidence_.adviser.raise("sharp.alu.width"));
  }

  Finding memory_finding() const {
    return finding("aggregation_memory",
                   fmt::format("the memory of {}, in {}, was busy {} of the time", name(),
                               counted(sharp().memory.banks, "bank"), percent(banks())),
                   evidence_.adviser.raise("sharp.memory.banks"));
  }

  std::string slot_symptom() const {
    return fmt::format("contributions to {} waited for a slot {} of the time", name(),
                       percent(slots()));
  }

  Finding slot_finding() const {
    return finding("aggregation_buffer",
                   fmt::format("{}: it had {} open at most, holding {}", slot_symptom(),
                               use_[kPeakSlots], readable_bytes(use_[kPeakBytes])),
                   more_slots());
  }

 private:
  const SharpConfig& sharp() const { return evidence_.config().sharp; }
  std::string name() const { return aggregation_name(evidence_.topology(), device_); }

  Advice more_slots() const {
    const Adviser& adviser = evidence_.adviser;
    if (!adviser.has("sharp.job_quota", "1"))
      return adviser.choose("raise sharp.job_quota", "sharp.job_quota", "1");
    Advice buffer = adviser.raise("sharp.buffer");
    const Bytes slot = use_[kPeakBytes] / std::max<std::int64_t>(use_[kPeakSlots], 1);
    const std::int64_t room = sharp().buffer / std::max(slot, evidence_.config().link.mtu);
    if (!adviser.is_users("sharp.slots") || sharp().slots >= 2 * room) return buffer;
    const Advice slots = adviser.raise("sharp.slots");
    if (sharp().slots >= room) return together(buffer, slots);
    return together(slots, room < 2 * sharp().slots ? buffer : Advice{});
  }

  Finding finding(const char* kind, std::string text, Advice advice) const {
    const auto each = [&](Time lost) { return readable_time(lost / use_[kSlotsFilled]); };
    return {kind,
            name(),
            0,
            std::move(text),
            std::move(advice),
            {fmt::format("a slot was held for {}, and waited {} for an ALU, {} for memory and {} "
                         "for its slowest child",
                         each(use_[kSlotTime]), each(use_[kLostToAlu]), each(use_[kLostToMemory]),
                         each(use_[kLostToSlowestChild]))}};
  }

  const Evidence& evidence_;
  int device_;
  const Statistics& use_;
};

}  // namespace

void add_aggregation(const Evidence& evidence, Resources& resources, Waypoints& waypoints) {
  for (int device = evidence.topology().hcas; device < evidence.topology().size(); ++device) {
    const Aggregation node(evidence, device);
    if (!node.has_worked()) continue;
    std::vector<int>& inside = waypoints.inside[device];
    // RTL may do an ALU's work.
    std::vector<int> rtl = inside;
    erase_if(rtl, [&](int each) { return resources[each].part != "rtl"; });
    inside.push_back(resources.add(
        {"alu", Kind::Server, node.alus(), [node] { return node.alu_finding(); }, rtl}));
    inside.push_back(resources.add({"alu width", Kind::Server, node.alu_laps(),
                                    [node] { return node.width_finding(); }, rtl}));
    inside.push_back(resources.add(
        {"banks", Kind::Server, node.banks(), [node] { return node.memory_finding(); }}));
    // A slot is held until its sum has left, and its result has been taken.
    std::vector<int> next = inside;
    for (const auto& [port, first] : waypoints.outputs[device]) next.push_back(first);
    inside.push_back(resources.add({"slots", Kind::Holder, node.slots_taken(),
                                    [node] { return node.slot_finding(); }, next, node.slot_laps(),
                                    [node] { return node.slot_symptom(); }}));
    Resource& slots = resources[inside.back()];
    slots.was_waited_for = node.slots() >= kSomeWaiting;
    if (!slots.was_waited_for) slots.symptom = nullptr;
  }
}

}  // namespace inflight
