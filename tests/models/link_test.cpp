#include <functional>

#include "models/base/errors.h"
#include "models/kernel/report.h"
#include "models/link/link_port.h"
#include "models/link/protocol_checker.h"
#include "models/link/runtime.h"

#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

TEST(WireFormat, PacketsHaveInfinibandsSizes) {
  EXPECT_EQ(wire_size(Opcode::WriteMiddle, 4096), 4122);
  EXPECT_EQ(wire_size(Opcode::WriteFirst, 4096), 4138);
  EXPECT_EQ(wire_size(Opcode::WriteOnlyWithImmediate, 1), 50);
  EXPECT_EQ(wire_size(Opcode::Acknowledge, 0), 30);
}

/// A port whose owner frees each packet's space `hold` after its tail.
struct Station : sc_core::sc_module, LinkPort::Receiver, EgressScheduler::Client {
  Station(const sc_core::sc_module_name& name, const PortConfig& config, Runtime& shared)
      : sc_module(name), runtime(shared), port(basename(), 0, config, shared) {
    port.attach(*this, *this);
  }

  void start_of_simulation() override { port.start(); }
  void on_packet(int, Packet& packet) override {
    heads[packet.lane].push_back(packet.head);
    if (hold[packet.lane] != kNever)
      port.flow_control().on_release(packet, packet.tail + hold[packet.lane]);
    runtime.packets.give_back(packet);
  }

  void send(int count, VirtualLane lane = 0) {
    for (int sent = 0; sent < count; ++sent) {
      Packet& packet = runtime.packets.take();
      packet.lane = lane;
      packet.payload_bytes = 4096;
      packet.wire_bytes = 4122;
      port.egress().enqueue(packet, Source::Transit);
    }
  }

  Runtime& runtime;
  LinkPort port;
  std::map<VirtualLane, Time> hold;
  std::map<VirtualLane, std::vector<Time>> heads;
};

/// Sits in a cable, and may change or drop what its near end sends.
struct Meddler : sc_core::sc_module {
  using Hook = std::function<bool(Packet&, LinkPhase, sc_core::sc_time&)>;

  struct Side : LinkEnd {
    using LinkEnd::LinkEnd;
    tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                       sc_core::sc_time& delay) override {
      if (hook && !hook(packet, phase, delay)) return tlm::TLM_COMPLETED;
      return other->tx->nb_transport_fw(packet, phase, delay);
    }
    Side* other = nullptr;
    Hook hook;
  };

  explicit Meddler(const sc_core::sc_module_name& name) : sc_module(name) {
    near.other = &far;
    far.other = &near;
  }

  Side near{"near"};
  Side far{"far"};
};

class LinkTest : public ::testing::Test {
 protected:
  LinkTest() {
    report_type::silence_warnings();
    config.link.credit_bits = 12;
    config.lane_buffer = 128 * kKiB;
  }

  /// a - meddler - [checker -] b.
  void cable(bool checked = true) {
    a = std::make_unique<Station>("a", config, runtime);
    b = std::make_unique<Station>("b", config, runtime);
    a->port.connect(meddler.near);
    if (!checked) {
      meddler.far.connect(b->port);
      return;
    }
    checker = std::make_unique<ProtocolChecker>("checker", "a to b", config.link, 0, calendar);
    checker->connect(meddler.far, b->port);
  }

  std::string violation(const std::function<void(Packet&, sc_core::sc_time&)>& spoil,
                        LinkPhase phase = LinkPhase::Head) {
    cable();
    meddler.near.hook = [&](Packet& packet, LinkPhase actual, sc_core::sc_time& delay) {
      if (actual == phase) spoil(packet, delay);
      return true;
    };
    a->send(3);
    b->send(3);
    return message_of<InternalError>([&] { calendar.run(); });
  }

  Calendar calendar{"calendar"};
  Runtime runtime{calendar};
  PortConfig config;
  Meddler meddler{"meddler"};
  std::unique_ptr<Station> a;
  std::unique_ptr<Station> b;
  std::unique_ptr<ProtocolChecker> checker;
};

TEST_F(LinkTest, PacketsFollowEachOtherExactlyAcrossManyCounterWraps) {
  cable();
  a->send(10000);
  calendar.run();
  const std::vector<Time>& heads = b->heads[0];
  ASSERT_EQ(heads.size(), 10000);
  EXPECT_EQ(heads.front(), 3000 + 80000 + 5 * 5050);  // First credit, FEC, cable.
  EXPECT_EQ(heads.back() - heads.front(), Time{9999} * 4122 * 20);
  std::vector<std::string> unfinished;
  a->port.describe_unfinished("b", &b->port, unfinished);
  b->port.describe_unfinished("a", &a->port, unfinished);
  EXPECT_THAT(unfinished, ::testing::IsEmpty());
}

TEST_F(LinkTest, AFullLaneStopsAtItsBufferAndLeavesTheOtherFree) {
  cable();
  b->hold[1] = kNever;
  a->send(100, 1);
  a->send(100, 0);
  calendar.run();
  EXPECT_EQ(b->heads[1].size(), 2048 / 65);
  EXPECT_EQ(b->heads[0].size(), 100);
  std::vector<std::string> unfinished;
  a->port.describe_unfinished("b", &b->port, unfinished);
  EXPECT_THAT(unfinished, ::testing::ElementsAre(Mentions("a.port1 lane 1 needs 65", "has 33")));
}

TEST_F(LinkTest, ABufferBeyondTheCountersRangeStillFills) {
  config.lane_buffer = 512 * kKiB;
  cable();
  b->hold[0] = kNever;
  a->send(200);
  calendar.run();
  EXPECT_EQ(b->heads[0].size(), 8192 / 65);
}

TEST_F(LinkTest, CreditIsNeverSpentBeforeItsRoundTrip) {
  config.lane_buffer = 4160;
  config.link.length = 100000;
  cable();
  b->hold[0] = 50000;
  a->send(2);
  calendar.run();
  const Clock clock(config.link.clock);
  const Time one_way = 80000 + 505000;
  const Time advertised = clock.edge_from(b->heads[0][0] + 82440 + 50000) + 3000;
  const Time usable = clock.edge_from(advertised + 160 + one_way) + 3000;
  EXPECT_EQ(b->heads[0][1], usable + one_way);
}

TEST_F(LinkTest, ThePeersFctbsRepairsCreditLostWithAPacket) {
  cable(false);
  int seen = 0;
  meddler.near.hook = [&](Packet&, LinkPhase phase, sc_core::sc_time&) {
    return phase != LinkPhase::Head || ++seen > 5;
  };
  a->send(20);
  b->send(100);  // So that a has flow-control packets to send.
  calendar.run();
  EXPECT_EQ(b->heads[0].size(), 15);
  std::vector<std::string> unfinished;
  a->port.describe_unfinished("b", &b->port, unfinished);
  EXPECT_THAT(unfinished, ::testing::IsEmpty());
}

TEST_F(LinkTest, TheReceiverGoesByTheAnnotatedDelay) {
  cable(false);
  meddler.near.hook = [](Packet&, LinkPhase phase, sc_core::sc_time& delay) {
    if (phase == LinkPhase::Head) delay += sc_core::sc_time(700, sc_core::SC_NS);
    return true;
  };
  a->send(3);
  b->send(3);
  calendar.run();
  ASSERT_EQ(b->heads[0].size(), 3);
  for (const int index : {0, 1, 2})
    EXPECT_EQ(b->heads[0][index], a->heads[0][index] + 700 * kNanosecond);
}

TEST_F(LinkTest, TheCheckerCatchesAWrongAnnotation) {
  EXPECT_THAT(violation([](Packet&, sc_core::sc_time& delay) { delay *= 2; }),
              Mentions("a to b", "annotated delay"));
}

TEST_F(LinkTest, TheCheckerCatchesAShortTail) {
  EXPECT_THAT(violation([](Packet& packet, auto&) { packet.tail -= 20; }),
              Mentions("serialization"));
}

TEST_F(LinkTest, TheCheckerCatchesAWrongLength) {
  EXPECT_THAT(violation([](Packet& packet, auto&) { packet.payload_bytes = 8; }),
              Mentions("length"));
}

TEST_F(LinkTest, TheCheckerCatchesAnOverlap) {
  Time first = kNever;
  const auto repeat_time = [&](Packet& packet, sc_core::sc_time& delay) {
    first = std::min(first, packet.head + 1000000);
    packet.tail += first - packet.head;
    packet.head = first;
    delay = calendar.delay_until(first);
  };
  EXPECT_THAT(violation(repeat_time), Mentions("overlaps"));
}

TEST_F(LinkTest, TheCheckerCatchesAWrongFctbs) {
  EXPECT_THAT(violation([](Packet& packet, auto&) { ++packet.fctbs; }, LinkPhase::FlowControl),
              Mentions("FCTBS"));
}

TEST_F(LinkTest, TheCheckerCatchesAPacketWithoutCredit) {
  config.lane_buffer = 4160;
  meddler.far.hook = [](Packet& packet, LinkPhase phase, sc_core::sc_time&) {
    if (phase == LinkPhase::Initialise) packet.fccl *= 2;
    return true;
  };
  EXPECT_THAT(violation([](Packet&, auto&) {}), Mentions("without credit"));
}

TEST_F(LinkTest, ALaneBorrowsFromTheSharedBufferUpToItsDynamicThreshold) {
  config.lane_buffer = 16 * kKiB;
  config.shared_buffer = 96 * kKiB;
  config.shared_alpha = 2;
  cable();
  b->hold[0] = b->hold[1] = kNever;
  a->send(100, 0);
  calendar.run();
  a->send(100, 1);
  a->send(100, 2);
  calendar.run();
  // A loan settles at alpha times what is left: two thirds of the pool, then of the rest.
  EXPECT_EQ(b->heads[0].size(), (16 + 64) * kKiB / 4160);
  EXPECT_LE(b->heads[1].size(), (16 + 22) * kKiB / 4160);
  EXPECT_GT(b->heads[1].size(), 16 * kKiB / 4160);
  EXPECT_EQ(b->heads[2].size(), 100);
}

TEST_F(LinkTest, TheCreditIntervalBoundsTheFlowControlPackets) {
  config.link.credit_interval = 500 * kNanosecond;
  cable();
  std::vector<Time> updates;
  meddler.far.hook = [&](Packet& packet, LinkPhase phase, sc_core::sc_time&) {
    if (phase == LinkPhase::FlowControl) updates.push_back(packet.head);
    return true;
  };
  a->send(1000);
  calendar.run();
  EXPECT_NEAR(updates.size(), 1000 * 82.44 / 500, 2);
  for (std::size_t index = 1; index < updates.size(); ++index) {
    EXPECT_EQ(updates[index] - updates[index - 1], 500 * kNanosecond);
  }
}

TEST_F(LinkTest, APacketThatWaitsOutItsLifetimeAtTheHeadIsDiscarded) {
  config.lane_buffer = 4160;
  config.head_lifetime = 10 * kMicrosecond;
  cable();
  b->hold[0] = 25 * kMicrosecond;
  a->send(4);
  calendar.run();
  // The second and third each wait 10 us in vain, and the fourth has credit after 5.
  EXPECT_EQ(runtime.dropped_packets, 2);
  ASSERT_EQ(b->heads[0].size(), 2);
  EXPECT_NEAR(b->heads[0][1] - b->heads[0][0], 25.3 * kMicrosecond, 0.1 * kMicrosecond);
}

TEST(BitErrors, HitPacketsAsOftenAsIndependentBitsWould) {
  BitErrors errors(1e-5, RandomStream(1, "wire"));
  std::map<Damage, double> count;
  for (int packet = 0; packet < 200000; ++packet) ++count[errors.pass(4122)];
  EXPECT_NEAR(count[Damage::None] / 200000, std::pow(1 - 1e-5, 8 * 4122), 0.003);
  EXPECT_NEAR(count[Damage::Header] / 200000, 1 - std::pow(1 - 1e-5, 8 * 8), 0.0002);
}

/// Each lane's share of the bytes while all of them always have a packet.
std::vector<double> shares(const LinkConfig& link, const LaneArbiter::Sizes& sizes, int lanes) {
  LaneArbiter arbiter(std::make_shared<LaneTables>(link));
  std::vector<double> bytes(lanes);
  double total = 0;
  for (int packet = 0; packet < 100000; ++packet) {
    const VirtualLane lane = arbiter.grant((1U << lanes) - 1, sizes);
    bytes[lane] += sizes[lane];
    total += sizes[lane];
  }
  for (double& each : bytes) each /= total;
  return bytes;
}

TEST(LaneArbiter, FifteenLanesShareByWeightWhateverTheirPacketSizes) {
  LinkConfig link;
  link.lanes = 15;
  link.low_table = "0:1";
  LaneArbiter::Sizes sizes{4160};
  for (int lane = 1; lane < 15; ++lane) {
    link.low_table += "," + std::to_string(lane) + ":" + std::to_string(lane + 1);
    sizes[lane] = 64 * (65 - 4 * lane);
  }
  const std::vector<double> measured = shares(link, sizes, 15);
  for (int lane = 0; lane < 15; ++lane) EXPECT_NEAR(measured[lane], (lane + 1) / 120.0, 1e-4);
}

TEST(LaneArbiter, WithoutCarryAWeightRoundsUpToWholePackets) {
  LinkConfig link;
  link.low_table = "0:1,1:66";
  link.carry_weight = false;
  EXPECT_NEAR(shares(link, {4122, 4122}, 2)[0], 1 / 3.0, 1e-4);
}

TEST(LaneArbiter, TheHighTableSendsItsLimitForEachLowPacket) {
  LinkConfig link;
  link.high_table = "0:255";
  for (const auto& [limit, share] :
       std::map<int, double>{{0, 0.5}, {1, 0.8}, {6, 0.96}, {255, 1}}) {
    link.high_limit = limit;
    EXPECT_NEAR(shares(link, {1024, 1024}, 2)[0], share, 1e-4) << limit;
  }
}

}  // namespace
}  // namespace inflight::testing
