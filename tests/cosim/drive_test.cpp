// What a driving block puts out is what the run goes on with.

#include "testbenches/cosim/contracts/ports.h"
#include "testbenches/cosim/rtl_block.h"
#include "testbenches/cosim/rtl_catalogue.h"
#include "tests/cosim/fabrics.h"
#include "tests/models/hca/rig.h"

namespace inflight::testing {
namespace {

/// RTL that drives with no scoreboard, which would end the run at its first other output.
template <class Block>
class UncheckedRtl final : public Twin<Block> {
 public:
  using Change = std::function<void(typename Block::Result&)>;

  UncheckedRtl(const CatalogueEntry& entry, const typename Block::Config& config,
               typename Twin<Block>::Sink& sink, Change change)
      : contract_(entry.contract()),
        group_(entry.build->open()),
        rtl_(contract_, group_->add(0), pack(contract_.statics, contract_.shape, config)),
        config_(config),
        sink_(sink),
        change_(std::move(change)) {}

  bool drives() const override { return true; }

  void offer(Time at, const typename Block::Request& request, const PacketLabel&) override {
    Words words = pack(contract_.request, contract_.shape, request);
    while (!rtl_.clock(cycle_++, &words)) {
    }
    while (!rtl_.has_result()) rtl_.clock(cycle_++, nullptr);
    rtl_.read_result(words);
    auto result = unpack<typename Block::Result>(contract_.shape, words);
    if (change_) change_(result);
    sink_.on_result(result_time(Clock(config_.clock), Block::latency(config_), at), result);
  }

 private:
  Contract contract_;
  std::unique_ptr<RtlGroup> group_;
  RtlBlock rtl_;
  typename Block::Config config_;
  typename Twin<Block>::Sink& sink_;
  Change change_;
  std::int64_t cycle_ = 0;
};

/// Writes four packets from node0 to node1, where the block is RTL: ours, or that of faulty.so.
template <class Block>
class DrivenWrite final : private Simulation::Driver {
 public:
  DrivenWrite(const std::string& module, bool is_faulty,
              const typename UncheckedRtl<Block>::Change& change = {})
      : entry_(RtlCatalogue(is_faulty ? std::vector{built_path("lib/faulty.so").string()}
                                      : std::vector<std::string>())
                   .builds_of(module)
                   .at(0)),
        simulation_(plan(), options(change)) {
    simulation_.fabric().observe({0, 0}, requests);
    simulation_.fabric().observe({1, 0}, replies);
  }

  Status run() {
    const QueuePairs ends = connect_nodes(client_.hca, client_, server_.hca, server_, {});
    client_.hca.post(ends.first, work(Verb::Write, client_.buffer(4 * kKiB).at(0),
                                      server_.buffer(4 * kKiB).at(0), 4 * kKiB));
    simulation_.run(*this);
    return client_.statuses().at(0);
  }

  std::int64_t dropped() const { return simulation_.runtime().dropped_packets; }

  Tap requests;
  Tap replies;

 private:
  static FabricPlan plan() {
    Scenario scenario;
    for (const char* each : {"fabric.nodes=2", "link.mtu=1KiB"}) scenario.settings.assign(each);
    return scenario.fit({});
  }

  Simulation::Options options(const typename UncheckedRtl<Block>::Change& change) const {
    Simulation::Options chosen;
    chosen.prepare = [this, change](Runtime& runtime) {
      runtime.twins.use<Block>([this, change](const std::string& path, const auto& config,
                                              auto& sink) -> std::unique_ptr<Twin<Block>> {
        if (path != "node1") return nullptr;
        return std::make_unique<UncheckedRtl<Block>>(entry_, config, sink, change);
      });
    };
    return chosen;
  }

  double progress() const override { return 0; }
  std::vector<std::string> unfinished() const override { return {}; }

  CatalogueEntry entry_;
  Simulation simulation_;
  Host client_{simulation_, 0};
  Host server_{simulation_, 1};
};

TEST(DrivenIcrc, OursDropsOnlyTheDamagedPacket) {
  DrivenWrite<IcrcBlock> write("icrc", false);
  write.requests.lose({1});
  EXPECT_EQ(write.run(), Status::Success);
  EXPECT_EQ(write.dropped(), 1);
}

TEST(DrivenIcrc, OneThatMiscalculatesDropsSoundPackets) {
  DrivenWrite<IcrcBlock> write("icrc", true);
  EXPECT_EQ(write.run(), Status::RetriesExceeded);
  EXPECT_EQ(write.dropped(), write.requests.sent.size());
}

TEST(DrivenIcrc, OneThatMissesDamageLetsItThrough) {
  DrivenWrite<IcrcBlock> write("icrc", false, [](auto& result) { result.good = result.last; });
  write.requests.lose({1});
  EXPECT_EQ(write.run(), Status::Success);
  EXPECT_EQ(write.dropped(), 0);
  EXPECT_EQ(write.requests.sent.size(), 4);
}

TEST(DrivenResponder, OursAcknowledgesOneMessage) {
  DrivenWrite<ResponderBlock> write("responder", false);
  EXPECT_EQ(write.run(), Status::Success);
  ASSERT_EQ(write.replies.sent.size(), 1);
  EXPECT_EQ(write.replies.sent[0].headers.msn, 1);
}

TEST(DrivenResponder, TheMsnOnTheWireIsItsOwn) {
  // It counts every packet as a message.
  DrivenWrite<ResponderBlock> write("responder", true);
  EXPECT_EQ(write.run(), Status::Success);
  EXPECT_EQ(write.replies.sent.at(0).headers.msn, 4);
}

TEST(DrivenResponder, ItsRepliesAndTheirPsnsAreSent) {
  DrivenWrite<ResponderBlock> write("responder", false, [](auto& result) {
    result.reply = ResponderBlock::Reply::Ack;
    result.reply_psn = (result.expected - 1) % kPsnRange;
  });
  EXPECT_EQ(write.run(), Status::Success);
  ASSERT_EQ(write.replies.sent.size(), 4);
  for (int packet = 0; packet < 4; ++packet)
    EXPECT_EQ(write.replies.sent[packet].psn, write.requests.sent[packet].psn);
}

TEST(DrivenResponder, ItsVerdictDecidesWhatIsCarriedOut) {
  // A first packet that it calls a duplicate opens no message, so the second has nowhere to go.
  DrivenWrite<ResponderBlock> write("responder", false, [seen = 0](auto& result) mutable {
    if (seen++ == 0) result.verdict = ResponderBlock::Verdict::Duplicate;
  });
  EXPECT_EQ(write.run(), Status::RemoteInvalidRequest);
}

/// Without speed-up nothing queues at a port, so the crossbar makes every choice of lane.
std::string two_lanes_into_one_port(const std::string& size, const std::string& table) {
  return "traffic flows --size " + size + " --flow 0:2:0 --flow 1:2:1" +
         set("fabric.nodes=3 link.lanes=2 switch.speedup=1 "
             "link.arbitration.low=" +
             table);
}

TEST(DrivenArbiter, OursSharesAnOutputOfTheCrossbarAsTheModelDoes) {
  const std::string run = two_lanes_into_one_port("400K", "0:195,1:65");
  const Result model = simulate(run);
  for (const std::string mode : {"shadow", "drive"}) {
    const Result rtl = simulate(run, {"--rtl", "vl_arbiter@*.crossbar:" + mode});
    EXPECT_GT(hits(rtl, "vl_arbiter", "sp_two_lanes"), 120);
    // Its cycles can put one packet, of 82 ns, before another.
    for (const char* time : {"/flows/0/end_ns", "/flows/1/end_ns"})
      EXPECT_NEAR(rtl[time], model[time], mode == "drive" ? 90 : 0);
    // Waiting for every answer would take 2 ns for each contest.
    EXPECT_NEAR(rtl["/time_ns"], model["/time_ns"], 20);
  }
}

TEST(DrivenArbiter, ItKeepsUpWithPacketsThatCrossFasterThanItAnswers) {
  const std::string run =
      "traffic flows --size 50K --message 64 --window 16K --flow 0:3:0 --flow "
      "1:3:1 --flow 2:3:2" +
      set("fabric.nodes=4 switch.speedup=1 link.arbitration.low=0:8,1:2,2:4");
  const Result model = simulate(run);
  const Result drive = simulate(run + " --rtl vl_arbiter@*.crossbar:drive");
  EXPECT_GT(hits(drive, "vl_arbiter", "sp_more_lanes"), 100);
  EXPECT_NEAR(drive["/time_ns"], model["/time_ns"], 0.01 * model["/time_ns"]);
}

TEST(DrivenArbiter, ItsChoiceOfLaneIsTheCrossbars) {
  const std::string run = two_lanes_into_one_port("32K", "0:65,1:65");
  const Result model = simulate(run);
  const Result rtl = simulate(run + " --rtl vl_arbiter@*.crossbar:drive", with_library("declared"));
  // Lane 1 no longer waits for the packets of lane 0, which take 82 ns each.
  EXPECT_LT(rtl["/flows/1/end_ns"], model["/flows/1/end_ns"] - 4 * 82);
  EXPECT_NEAR(rtl["/time_ns"], model["/time_ns"], 5);
}

}  // namespace
}  // namespace inflight::testing
