// tshark reads what the codec writes in tests/report, so here decoding is held to encoding.

#include "models/link/wire_codec.h"

#include "models/base/random.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

struct WholePacket {
  WholePacket() { packet.body = &body; }
  WholePacket(const WholePacket&) = delete;
  WholePacket& operator=(const WholePacket&) = delete;

  PacketBody body;
  Packet packet;
};

void draw_packet(RandomStream& random, const Framing& framing, WholePacket& drawn) {
  constexpr std::array kOthers{Opcode::DatagramOnly, Opcode::DatagramOnlyWithImmediate,
                               Opcode::CongestionNotification};
  constexpr auto kReliable = static_cast<std::uint32_t>(Opcode::FetchAdd) + 1;
  Packet& packet = drawn.packet;
  const std::uint32_t choice = random.below(kReliable + kOthers.size());
  packet.opcode = choice < kReliable ? static_cast<Opcode>(choice) : kOthers[choice - kReliable];
  packet.lane = packet.service_level = static_cast<VirtualLane>(random.below(kPriorities));
  packet.source = static_cast<Lid>(random.next());
  packet.destination = static_cast<Lid>(random.next());
  packet.queue_pair = random.below(1 << 24);
  packet.psn = random.below(1 << 24);
  packet.ack_request = random.below(2) == 0;
  packet.flags = static_cast<std::uint8_t>(random.below(framing.is_ethernet ? 4 : 8));
  packet.payload_bytes = static_cast<std::uint16_t>(random.below(300));
  packet.wire_bytes = static_cast<std::uint16_t>(wire_size(packet.opcode, packet.payload_bytes) +
                                                 framing.extra_bytes() +
                                                 (packet.has(Packet::kGlobal) ? kGrhBytes : 0));
  PacketBody& body = drawn.body;
  body.address = {static_cast<std::uint32_t>(random.next()),
                  static_cast<Bytes>(random.next() >> 1)};
  body.length = body.immediate = static_cast<std::uint32_t>(random.next());
  body.source_queue_pair = body.msn = random.below(1 << 24);
  body.operand = random.next();
  body.compare = random.next();
  body.syndrome = static_cast<std::uint8_t>(random.next());
  body.data.resize(packet.payload_bytes);
  for (std::byte& each : body.data) each = static_cast<std::byte>(random.next());
}

const std::vector<WireCodec::Options> kEveryFraming{{{}, true, true},
                                                    {{}, true, false},
                                                    {{true}, true},
                                                    {{true, true}, true},
                                                    {{true, true, true}, true}};

TEST(WireCodec, APacketComesBackAsItWas) {
  RandomStream random(1);
  for (const WireCodec::Options& options : kEveryFraming) {
    const WireCodec codec(options);
    for (int count = 0; count < 500; ++count) {
      WholePacket sent;
      WholePacket got;
      draw_packet(random, options.framing, sent);
      const Octets frame = codec.encode(sent.packet, LinkPhase::Head);
      ASSERT_EQ(codec.decode(frame, got.packet), LinkPhase::Head);
      const auto fields = [](const Packet& each) {
        return std::tie(each.opcode, each.flags, each.wire_bytes, each.damage, each.lane,
                        each.body->data);
      };
      ASSERT_EQ(fields(got.packet), fields(sent.packet));
      ASSERT_EQ(codec.encode(got.packet, LinkPhase::Head), frame);
    }
  }
}

TEST(WireCodec, EveryFlippedBitOfAnInfinibandPacketIsSeen) {
  RandomStream random(2);
  const WireCodec codec(kEveryFraming.front());
  for (int count = 0; count < 10; ++count) {
    WholePacket sent;
    draw_packet(random, {}, sent);
    const Octets frame = codec.encode(sent.packet, LinkPhase::Head);
    for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
      Octets hit = frame;
      hit[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
      WholePacket got;
      try {
        codec.decode(hit, got.packet);
      } catch (const FrameError&) {
        continue;
      }
      ASSERT_EQ(got.packet.damage, Damage::Body) << bit;
    }
  }
}

TEST(WireCodec, ASwitchMayChangeOnlyTheVariantFields) {
  const WireCodec codec({{}, true});
  WholePacket sent;
  sent.packet.wire_bytes = static_cast<std::uint16_t>(wire_size(sent.packet.opcode, 0));
  Octets frame = codec.encode(sent.packet, LinkPhase::Head);
  frame[0] = 0x30;
  frame[kLrhBytes + 4] = 0x80;
  WholePacket got;
  codec.decode(frame, got.packet);
  EXPECT_EQ(got.packet.damage, Damage::None);
  EXPECT_EQ(got.packet.lane, 3);
  EXPECT_TRUE(got.packet.has(Packet::kFecn));
  frame[3] ^= 1;
  codec.decode(frame, got.packet);
  EXPECT_EQ(got.packet.damage, Damage::Body);
}

TEST(WireCodec, FlowControlAndPausesComeBack) {
  Packet sent;
  sent.lane = 5;
  sent.fctbs = 0xabc;
  sent.fccl = 0x123;
  for (const WireCodec::Options& options : kEveryFraming) {
    const WireCodec codec(options);
    const LinkPhase phase = options.framing.is_ethernet ? LinkPhase::Pause : LinkPhase::FlowControl;
    Packet got;
    EXPECT_EQ(codec.decode(codec.encode(sent, phase), got), phase);
    EXPECT_EQ(got.lane, 5);
    EXPECT_EQ(got.fccl, 0x123);
    EXPECT_EQ(got.fctbs, phase == LinkPhase::Pause ? 0 : 0xabc);
  }
}

TEST(WireCodec, AFrameThatIsCutShortIsRefused) {
  RandomStream random(3);
  for (const WireCodec::Options& options : kEveryFraming) {
    const WireCodec codec(options);
    WholePacket packet;
    draw_packet(random, options.framing, packet);
    for (Octets frame = codec.encode(packet.packet, LinkPhase::Head);
         frame.pop_back(), frame.size() > 6;)
      ASSERT_THROW(codec.decode(frame, packet.packet), FrameError) << frame.size();
  }
}

}  // namespace
}  // namespace inflight::testing
