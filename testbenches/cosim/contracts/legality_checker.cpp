#include "testbenches/cosim/contracts/legality_checker.h"

#include <fmt/core.h>

#include "testbenches/cosim/contracts/ports.h"

namespace inflight {
namespace {

/// Legal: a matching of requests, which is not empty unless they are. Fair: a pair that keeps
/// asking is matched within ports x ports requests, which is iSLIP's own bound.
class MatchingLegalityChecker final : public LegalityChecker {
 public:
  explicit MatchingLegalityChecker(const Shape& shape)
      : shape_(shape),
        denied_(static_cast<std::size_t>(shape.ports) * shape.ports),
        lanes_(shape.ports) {}

  std::string judge(const Words& request, const Words&, const Words& theirs) override {
    const auto asked = unpack<AllocatorBlock::Request>(shape_, request);
    const std::vector<int> outputs = unpack<AllocatorBlock::Result>(shape_, theirs).outputs;
    const std::string illegal = legality(asked, outputs);
    return illegal.empty() ? fairness(asked, outputs) : illegal;
  }

 private:
  std::string legality(const AllocatorBlock::Request& asked,
                       const std::vector<int>& outputs) const {
    std::bitset<AllocatorBlock::kMaxPorts> taken;
    bool any_asks = false;
    for (int input = 0; input < shape_.ports; ++input) {
      const int output = outputs[input];
      any_asks = any_asks || asked.wanted[input].any();
      if (output == AllocatorBlock::kUnmatched) continue;
      if (!asked.wanted[input][output]) {
        return fmt::format("illegal: input {} got output {} without asking for it", input, output);
      }
      if (taken[output]) return fmt::format("illegal: output {} was granted twice", output);
      taken.set(output);
    }
    return any_asks && taken.none() ? "illegal: no request was granted" : "";
  }

  std::string fairness(const AllocatorBlock::Request& asked, const std::vector<int>& outputs) {
    const int bound = shape_.ports * shape_.ports;
    std::bitset<AllocatorBlock::kMaxPorts> wanted;
    for (const auto& row : asked.wanted) wanted |= row;
    for (int input = 0; input < shape_.ports; ++input) {
      for (int output = 0; output < shape_.ports; ++output) {
        // Busy ports make no requests, so a request that lacks both ports does not end the wait.
        if (!wanted[output] && asked.wanted[input].none()) continue;
        int& denied = denied_[input * shape_.ports + output];
        const bool waits = asked.wanted[input][output] && outputs[input] != output;
        denied = waits && asked.lanes[output] == lanes_[output] ? denied + 1 : 0;
        if (denied <= bound) continue;
        return fmt::format("unfair: input {} has asked for output {} in vain {} times in a row",
                           input, output, denied);
      }
    }
    for (int output = 0; output < shape_.ports; ++output) {
      if (wanted[output]) lanes_[output] = asked.lanes[output];
    }
    return "";
  }

  Shape shape_;
  std::vector<int> denied_;
  std::vector<VirtualLane> lanes_;
};

/// Legal: a contender with weight, whenever there is one. Fair: a lane that keeps contending does
/// not starve, and among the same rivals gets nine tenths of the share that the model gives it.
class LaneLegalityChecker final : public LegalityChecker {
 public:
  LaneLegalityChecker(const Shape& shape, const Words& statics)
      : shape_(shape), tables_(unpack<VlArbiterBlock::Config>(shape, statics).tables) {}

  std::string judge(const Words& request, const Words& ours, const Words& theirs) override {
    const auto asked = unpack<VlArbiterBlock::Request>(shape_, request);
    const auto model = unpack<VlArbiterBlock::Result>(shape_, ours);
    const auto [granted, lane] = unpack<VlArbiterBlock::Result>(shape_, theirs);
    const unsigned contenders = asked.contenders & tables_->served;
    if (!granted && contenders != 0) return "illegal: no contender was granted";
    if (granted && (contenders >> lane & 1) == 0) {
      return fmt::format("illegal: lane {} was granted, but does not contend or has no weight",
                         lane);
    }
    if (contenders != std::exchange(contenders_, contenders)) ours_ = theirs_ = {};
    for (int each = 0; each < kMaxLanes; ++each) {
      if ((contenders >> each & 1) == 0) {
        passed_over_[each] = 0;
      } else {
        largest_ = std::max(largest_, asked.sizes[each]);
      }
    }
    if (!granted) return "";
    ours_.add(model.lane, asked.sizes[model.lane]);
    theirs_.add(lane, asked.sizes[lane]);
    passed_over_[model.lane] += asked.sizes[model.lane];
    passed_over_[lane] = 0;

    const Bytes behind = std::max(passed_over_[model.lane], lack_of_share(model.lane));
    if (behind <= slack(model.lane)) return "";
    return fmt::format("unfair: lane {} has fallen {} bytes behind its share, and {} are allowed",
                       model.lane, behind, slack(model.lane));
  }

 private:
  /// What each lane was granted since the contenders last changed.
  struct Service {
    std::array<Bytes, kMaxLanes> bytes{};
    std::array<std::int64_t, kMaxLanes> packets{};
    Bytes total = 1;

    void add(VirtualLane lane, Bytes size) {
      bytes[lane] += size;
      ++packets[lane];
      total += size;
    }
    double share(VirtualLane lane) const {
      return static_cast<double>(bytes[lane]) / static_cast<double>(total);
    }
  };

  /// The tables count both bytes and whole packets, so a lane that keeps up in either is served
  /// fairly.
  Bytes lack_of_share(VirtualLane lane) const {
    constexpr double kMinShare = 0.9;
    const double lack = kMinShare * ours_.share(lane) - theirs_.share(lane);
    return std::min(
        static_cast<Bytes>(lack * static_cast<double>(std::min(ours_.total, theirs_.total))),
        (ours_.packets[lane] - theirs_.packets[lane]) * largest_);
  }

  /// What the lane can send in two laps of each table and two bursts of the high one.
  Bytes slack(VirtualLane lane) const {
    constexpr Bytes kWeightUnit = 64;
    constexpr Bytes kLimitUnit = 4096;
    constexpr int kNoLimit = 255;
    Bytes lap = tables_->high_limit % kNoLimit * kLimitUnit + largest_;
    for (const ArbitrationTable* table : {&tables_->high, &tables_->low}) {
      for (const ArbitrationEntry& entry : *table) {
        if (entry.lane == lane) lap += entry.weight * kWeightUnit + largest_;
      }
    }
    return 2 * lap;
  }

  Shape shape_;
  std::shared_ptr<const LaneTables> tables_;
  Service ours_;
  Service theirs_;
  /// What the model has given each lane since it was last granted.
  std::array<Bytes, kMaxLanes> passed_over_{};
  unsigned contenders_ = 0;
  Bytes largest_ = 0;
};

}  // namespace

std::unique_ptr<LegalityChecker> make_legality_checker(const Contract& contract,
                                                       const Words& statics) {
  if (contract.module == "allocator")
    return std::make_unique<MatchingLegalityChecker>(contract.shape);
  if (contract.module == "vl_arbiter")
    return std::make_unique<LaneLegalityChecker>(contract.shape, statics);
  return nullptr;
}

}  // namespace inflight
