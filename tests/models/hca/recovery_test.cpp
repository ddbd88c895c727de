// The reliable connection's rules, with chosen packets lost.

#include "models/base/errors.h"
#include "tests/models/hca/rig.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;

constexpr Status kOk = Status::Success;
constexpr Time kTimeout = 4096 * kNanosecond << 14;

QueuePairOptions from_psn(std::uint32_t psn) {
  QueuePairOptions options;
  options.first_psn = psn;
  return options;
}

std::vector<std::uint32_t> psns_of(const Tap& tap) {
  std::vector<std::uint32_t> psns;
  psns.reserve(tap.sent.size());
  for (const Tap::Sent& each : tap.sent) psns.push_back(each.psn);
  return psns;
}

TEST(Recovery, PsnsWrapAt24BitsAndAReadTakesOneForEachResponse) {
  Pair pair("", from_psn(0xfffffd));
  pair.post(Verb::Write, 0, 2 * Pair::kMtu);
  pair.post(Verb::Read, 2 * Pair::kMtu, 3 * Pair::kMtu);
  pair.post(Verb::Write, 5 * Pair::kMtu, 1);
  pair.rig.run();
  EXPECT_THAT(psns_of(pair.requests), ElementsAre(0xfffffd, 0xfffffe, 0xffffff, 2));
  EXPECT_THAT(psns_of(pair.replies), ElementsAre(0xfffffe, 0xffffff, 0, 1, 2));
  EXPECT_EQ(pair.local.read(0, 5 * Pair::kMtu + 1), pair.remote.read(0, 5 * Pair::kMtu + 1));
  // An answer carries the count of messages up to its own, however late it leaves.
  EXPECT_EQ(pair.replies.sent.at(0).headers.msn, 1U);
  EXPECT_EQ(pair.replies.sent.at(3).headers.msn, 2U);
  EXPECT_EQ(pair.replies.sent.at(4).headers.msn, 3U);
}

TEST(Recovery, AGapGetsOneNakAndTheSenderGoesBackAcrossTheWrap) {
  Pair pair("", from_psn(0xfffffe));
  pair.requests.lose({1});
  pair.post(Verb::Write, 0, 4 * Pair::kMtu);
  pair.rig.run();
  EXPECT_THAT(psns_of(pair.requests), ElementsAre(0xfffffe, 0xffffff, 0, 1, 0xffffff, 0, 1));
  EXPECT_EQ(pair.replies.sent.at(0).headers.syndrome, 0x60);
  EXPECT_EQ(pair.replies.sent.at(0).psn, 0xffffffU);
  EXPECT_EQ(pair.rig.counter(0, "packet_seq_err"), 1);
  EXPECT_EQ(pair.rig.counter(1, "out_of_sequence"), 2);
  EXPECT_EQ(pair.rig.counter(0, "retransmitted_packets"), 3);
  EXPECT_EQ(pair.local.read(0, 4 * Pair::kMtu), pair.remote.read(0, 4 * Pair::kMtu));
  EXPECT_LT(pair.client.seen.at(0).at, 10 * kMicrosecond);
}

TEST(Recovery, ALostLastPacketWaitsForTheTimer) {
  Pair pair;
  pair.requests.lose({1});
  pair.post(Verb::Write, 0, 2 * Pair::kMtu);
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kOk));
  EXPECT_NEAR(pair.requests.sent.at(2).head - pair.requests.sent[1].head, kTimeout, kMicrosecond);
  EXPECT_EQ(pair.rig.counter(0, "local_ack_timeout_err"), 1);
}

TEST(Recovery, ALaterAcknowledgementStandsForALostOne) {
  Pair pair;
  pair.replies.lose({0});
  pair.post(Verb::Write, 0, 8);
  pair.post(Verb::Write, 8, 8);
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kOk, kOk));
  EXPECT_EQ(pair.requests.sent.size(), 2U);
}

TEST(Recovery, DuplicatesAreAnsweredAgainButActOnlyOnce) {
  Pair pair;
  pair.remote.set_word(100);
  pair.receive(8, 8);
  pair.receive(8, 8);
  pair.replies.lose({0, 1, 2, 3});
  pair.post(atomic(Verb::FetchAdd, pair.local.at(0), pair.remote.at(), 1));
  pair.post(Verb::Send, 8, 8);
  pair.post(Verb::Write, 16, 8);
  pair.post(atomic(Verb::CompareSwap, pair.local.at(24), pair.remote.at(), 7, 101));
  pair.rig.at(kTimeout / 2, [&] { std::memset(pair.remote.data(8, 16), 0, 16); });
  pair.rig.run();
  EXPECT_EQ(pair.client.statuses(), std::vector(4, kOk));
  EXPECT_THAT(pair.server.statuses(), ElementsAre(kOk));
  EXPECT_EQ(pair.rig.counter(1, "duplicate_request"), 4);
  EXPECT_THAT((std::vector{pair.local.word(0), pair.local.word(24), pair.remote.word()}),
              ElementsAre(100, 101, 7));
  EXPECT_EQ(pair.remote.read(8, 16), Data(16));
}

TEST(Recovery, AReadIsAskedAgainFromItsFirstLostResponse) {
  Pair pair("", from_psn(10));
  pair.replies.lose({2});
  pair.post(Verb::Read, 0, 5 * Pair::kMtu);
  pair.rig.run();
  ASSERT_THAT(psns_of(pair.requests), ElementsAre(10, 12));
  EXPECT_EQ(pair.requests.sent[1].headers.address.offset, 2 * Pair::kMtu);
  EXPECT_EQ(pair.requests.sent[1].headers.length, 3 * Pair::kMtu);
  EXPECT_THAT(psns_of(pair.replies), ElementsAre(10, 11, 12, 13, 14, 12, 13, 14));
  EXPECT_EQ(pair.replies.sent.at(5).opcode, Opcode::ReadResponseFirst);
  EXPECT_EQ(pair.local.read(0, 5 * Pair::kMtu), pair.remote.read(0, 5 * Pair::kMtu));
  EXPECT_EQ(pair.rig.counter(0, "implied_nak_seq_err"), 1);
  EXPECT_EQ(pair.rig.fabric().statistics().total(metric::kRetransmitted), 1 + 3);
}

TEST(Recovery, AnAcknowledgementCannotStandForALostReadResponse) {
  Pair pair;
  pair.replies.lose({0});
  pair.client.then = [&](const Completion&) { EXPECT_EQ(pair.local.word(), pair.remote.word()); };
  pair.post(Verb::Read, 0, 8);
  pair.post(Verb::Write, 8, 8);
  pair.rig.run();
  ASSERT_THAT(pair.client.statuses(), ElementsAre(kOk, kOk));
  EXPECT_LT(pair.client.seen[1].at, 10 * kMicrosecond);
}

TEST(Recovery, AReadThatIsAskedAgainIsCheckedAgain) {
  Pair pair;
  pair.replies.lose({0});
  pair.post(Verb::Read, 0, 8);
  pair.rig.at(kTimeout / 2, [&] { pair.server.hca.deregister_memory(pair.remote.at().key); });
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(Status::RemoteAccessError));
}

TEST(Recovery, RetriesRunOutAndNameTheQueuePair) {
  Pair pair("hca.retries=3 hca.timeout=100us");
  pair.requests.loses = [](std::size_t) { return true; };
  pair.post(Verb::Write, 0, 8);
  pair.post(Verb::Write, 0, 8);
  pair.rig.run();
  ASSERT_THAT(pair.client.statuses(), ElementsAre(Status::RetriesExceeded, Status::Flushed));
  EXPECT_EQ(pair.requests.sent.size(), 2U * 4);
  EXPECT_NEAR(pair.client.seen[0].at, 400 * kMicrosecond, 2 * kMicrosecond);
  EXPECT_THAT(message_of<StallError>([&] { pair.client.hca.require_success(pair.client.seen[0]); }),
              Mentions("node0 queue pair 2, to queue pair 2 of LID 2", "hca.retries is 3"));
}

TEST(Recovery, ProgressGivesTheRetriesBack) {
  Pair pair("hca.retries=1");
  pair.requests.lose({0, 2, 4});
  pair.client.then = [&](const Completion&) {
    if (pair.posted < 3) pair.post(Verb::Write, 0, 8);
  };
  pair.post(Verb::Write, 0, 8);
  pair.rig.run();
  EXPECT_EQ(pair.client.statuses(), std::vector(3, kOk));
}

TEST(Recovery, ACommandWhoseRetriesRunOutEndsWithCode3) {
  const Finished finished = run_inflight("perftest read_bw --set fabric.faults=node0:down@20us");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, Mentions("node0 queue pair 2", "retries ran out"));
}

TEST(NotReady, TimerCodesAreInfinibands) {
  const std::vector<std::pair<int, Time>> table{{1, 10},   {2, 20},      {3, 30},    {7, 120},
                                                {12, 640}, {31, 491520}, {0, 655360}};
  for (const auto& [code, microseconds] : table)
    EXPECT_EQ(rnr_time(code), microseconds * kMicrosecond);
}

TEST(NotReady, WithoutALimitTheSenderTriesUntilAReceiveIsPosted) {
  Pair pair("hca.rnr_timer=100us hca.timeout=20us hca.retries=0");
  pair.post(Verb::Send, 0, 3000);
  pair.rig.at(2000 * kMicrosecond, [&] { pair.receive(0, 3000); });
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kOk));
  EXPECT_EQ(pair.local.read(0, 3000), pair.remote.read(0, 3000));
  // 100 us rounds up to code 7, which is 120 us.
  EXPECT_EQ(pair.replies.sent.at(0).headers.syndrome, 0x20 + 7);
  EXPECT_NEAR(pair.requests.sent.at(3).head - pair.replies.sent[0].head, 120 * kMicrosecond,
              2 * kMicrosecond);
  EXPECT_EQ(pair.rig.counter(0, "rnr_nak_retry_err"), 17);
}

TEST(NotReady, ALimitEndsIt) {
  Pair pair("hca.rnr_retries=2");
  pair.post(Verb::Send, 0, 8);
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(Status::RnrRetriesExceeded));
  EXPECT_EQ(pair.requests.sent.size(), 3U);
}

TEST(NotReady, AReceiveThatNeverComesIsNoHang) {
  Pair pair("hca.rnr_timer=655360us");
  pair.post(Verb::Send, 0, 8);
  pair.rig.run();
  ASSERT_THAT(pair.client.statuses(), ElementsAre(Status::RnrRetriesExceeded));
  EXPECT_NEAR(pair.client.seen[0].at, 60 * kSecond, kSecond);
}

TEST(NotReady, AWriteSendsOnlyItsImmediateAgainAndStillAnswersReads) {
  Pair pair;
  pair.post(Verb::Write, 0, 3000, 5);
  pair.rig.at(100 * kMicrosecond, [&] {
    pair.receive(0, 0);
    pair.server.hca.post(pair.ends.second,
                         work(Verb::Read, pair.remote.at(3000), pair.local.at(3000), 8));
  });
  pair.rig.run();
  EXPECT_THAT(pair.requests.opcodes(),
              ElementsAre(Opcode::WriteFirst, Opcode::WriteMiddle, Opcode::WriteLastWithImmediate,
                          Opcode::ReadResponseOnly, Opcode::WriteLastWithImmediate));
  EXPECT_LT(pair.server.seen.at(0).at, 110 * kMicrosecond);
  EXPECT_EQ(pair.server.seen.at(1).bytes, 3000);
  EXPECT_EQ(pair.local.read(0, 3008), pair.remote.read(0, 3008));
}

TEST(OutOfOrder, WritesArePlacedAtOnceButAllElseWaitsItsTurn) {
  Pair pair("hca.reorder_window=64");
  pair.requests.lose({0});
  pair.receive(0, 0, 1);
  pair.receive(5000, 8, 2);
  pair.post(Verb::Write, 0, 3000);
  pair.post(Verb::Write, 3000, 2000, 9);
  pair.post(Verb::Send, 5000, 8);
  pair.post(work(Verb::Read, pair.local.at(8000), pair.remote.at(0), 5008));
  pair.rig.at(kTimeout / 2, [&] {
    EXPECT_EQ(pair.remote.read(1024, 5000 - 1024), pair.local.read(1024, 5000 - 1024));
    EXPECT_NE(pair.remote.word(5000), pair.local.word(5000));
    EXPECT_EQ(pair.client.seen.size() + pair.server.seen.size() + pair.replies.sent.size(), 0U);
  });
  pair.rig.run();
  EXPECT_EQ(pair.rig.counter(1, "placed_out_of_order"), 4);
  EXPECT_EQ(pair.client.statuses(), std::vector(4, kOk));
  ASSERT_EQ(pair.server.statuses(), std::vector(2, kOk));
  EXPECT_EQ(pair.server.seen[0].bytes, 2000);
  EXPECT_EQ(pair.server.seen[1].verb, Verb::Send);
  EXPECT_EQ(pair.local.read(8000, 5008), pair.local.read(0, 5008));
}

TEST(OutOfOrder, APacketBeyondTheWindowGetsANak) {
  Pair pair("hca.reorder_window=4");
  pair.requests.lose({0});
  pair.post(Verb::Write, 0, 10000);
  pair.rig.run();
  EXPECT_EQ(pair.rig.counter(1, "placed_out_of_order"), 4);
  EXPECT_EQ(pair.rig.counter(0, "packet_seq_err"), 1);
  EXPECT_LT(pair.client.seen.at(0).at, 10 * kMicrosecond);
  EXPECT_EQ(pair.local.read(0, 10000), pair.remote.read(0, 10000));
}

}  // namespace
}  // namespace inflight::testing
