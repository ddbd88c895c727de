#include "models/kernel/calendar.h"
#include "testbenches/cosim/rtl_twin.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

struct LockstepTest : ::testing::Test, Twin<CreditSender>::Sink {
  void on_result(Time at, const CreditSender::Result& result) override {
    results.emplace_back(at, result.available);
  }

  Tally run(RtlMode mode) {
    DutGroup group(RtlCatalogue().builds_of("credit.sender").at(0), mode);
    const CreditSender::Config config{1'000'000'000, 12};
    const RtlSite::Describer describe;
    RtlSite site(group, {"credit.sender", "port", {}, mode, 1000, 3, {0xfff}}, {}, calendar,
                 describe);
    RtlTwin<CreditSender> twin(site, config, *this);
    for (const auto& [at, fccl] : {std::pair(500, 10U), {900, 20U}, {1000000, 30U}}) {
      twin.offer(at, {CreditSender::Action::Limit, 0, fccl}, {});
    }
    calendar.run();
    return group.tally;
  }

  using Results = std::vector<std::pair<Time, std::uint32_t>>;
  Calendar calendar{"calendar"};
  Results results;
};

TEST_F(LockstepTest, InDriveModeARequestThatMeetsAnotherWaitsACycle) {
  const Tally tally = run(RtlMode::Drive);
  EXPECT_EQ(results, (Results{{4000, 10}, {5000, 20}, {1003000, 30}}));
  EXPECT_EQ(tally.cycle_error_within(1), 1);
  EXPECT_EQ(tally.cycles, 5 + 4);  // The idle thousand were skipped.
}

TEST_F(LockstepTest, InShadowModeTheModelDecides) {
  EXPECT_EQ(run(RtlMode::Shadow).compared, 3);
  EXPECT_EQ(results, (Results{{4000, 10}, {4000, 20}, {1003000, 30}}));
}

/// Real RTL with one output forced.
class Forced final : public RtlInstance {
 public:
  Forced(RtlInstance& rtl, std::string port, std::uint8_t level)
      : rtl_(rtl), port_(std::move(port)), level_(level) {}

  std::vector<RtlPin> pins() override {
    std::vector<RtlPin> pins = rtl_.pins();
    for (RtlPin& pin : pins) pin.value = pin.name == port_ ? &level_ : pin.value;
    return pins;
  }
  bool eval(std::uint64_t picoseconds) override { return rtl_.eval(picoseconds); }
  std::string complaint() const override { return rtl_.complaint(); }
  bool open_waves(const std::string& path) override { return rtl_.open_waves(path); }
  void close_waves() override { rtl_.close_waves(); }

 private:
  RtlInstance& rtl_;
  std::string port_;
  std::uint8_t level_;
};

TEST(Lockstep, ABrokenHandshakeIsAMismatchAndNotAHang) {
  for (const auto& [port, level, message] : {std::tuple("in_valid_i", 0, "went idle without"),
                                             {"in_ready_o", 0, "without a request"},
                                             {"out_valid_o", 0, "went idle without"},
                                             {"idle_o", 0, "done nothing"}}) {
    DutGroup group(RtlCatalogue().builds_of("credit.sender").at(0), RtlMode::Drive);
    Forced rtl(group.instances->add(0), port, level);
    Lockstep lockstep(group.contract, rtl,
                      {"credit.sender", "port", {}, RtlMode::Drive, 1000, 3, {0xfff}}, {},
                      group.tally);
    lockstep.offer(0, {{0, 0, 0}, {}, 0, 0, false, {}});
    EXPECT_THAT(message_of<RtlMismatch>([&] {
                  while (lockstep.next_cycle() != kNever) lockstep.clock();
                }),
                Mentions(message));
  }
}

}  // namespace
}  // namespace inflight::testing
