// Each verb with real data, and each check that can fail it.

#include "models/base/errors.h"
#include "tests/models/hca/rig.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Status kSuccess = Status::Success;
constexpr Status kFlushed = Status::Flushed;

class EveryLength : public ::testing::TestWithParam<Verb> {};

TEST_P(EveryLength, MovesExactlyItsBytes) {
  Pair pair;
  const bool reads = GetParam() == Verb::Read;
  const Data source = (reads ? pair.remote : pair.local).all();
  Data expected = (reads ? pair.local : pair.remote).all();
  const std::vector<Bytes> lengths{0, 1, 3, 220, 221, 1023, 1024, 1025, 2048, 3073, 40000};
  Bytes offset = 1;
  for (const Bytes bytes : lengths) {
    pair.receive(offset, bytes + 5, pair.posted);
    pair.post(GetParam(), offset, bytes);
    std::copy_n(source.begin() + offset, bytes, expected.begin() + offset);
    offset += bytes + 7;
  }
  pair.rig.run();

  EXPECT_EQ((reads ? pair.local : pair.remote).all(), expected);
  EXPECT_EQ((reads ? pair.remote : pair.local).all(), source);
  ASSERT_EQ(pair.server.seen.size(), GetParam() == Verb::Send ? lengths.size() : 0);
  ASSERT_EQ(pair.client.seen.size(), lengths.size());
  for (const Host* host : {&pair.client, &pair.server}) {
    for (std::size_t index = 0; index < host->seen.size(); ++index) {
      const Completion& seen = host->seen[index];
      EXPECT_EQ(std::tuple(seen.status, seen.verb, seen.id, seen.bytes, seen.received),
                std::tuple(kSuccess, GetParam(), index, lengths[index], host == &pair.server));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Verbs, EveryLength, ::testing::Values(Verb::Write, Verb::Send, Verb::Read),
                         [](const auto& each) { return std::to_string(each.index); });

TEST(Verbs, AWriteWithImmediateCompletesAtTheReceiverOnceItsDataIsThere) {
  Pair pair;
  pair.server.hca.post_receive(pair.ends.second, {7, {}, 0, 2});
  pair.server.then = [&](const Completion&) {
    EXPECT_EQ(pair.remote.read(0, 5000), pair.local.read(0, 5000));
  };
  pair.post(Verb::Write, 0, 5000, 0xfeedbeef);
  pair.post(work(Verb::Write, {}, {}, 0, 0));  // No key is checked for no bytes.
  pair.rig.run();
  ASSERT_THAT(pair.server.statuses(), ElementsAre(kSuccess, kSuccess));
  const Completion& first = pair.server.seen[0];
  EXPECT_EQ(std::tuple(first.verb, first.id, first.bytes, first.immediate, first.source),
            std::tuple(Verb::Write, 7U, 5000, 0xfeedbeef, pair.rig.fabric().lid(0)));
  EXPECT_EQ(pair.server.seen[1].immediate, 0U);
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kSuccess, kSuccess));
}

TEST(Verbs, AtomicsReturnTheOriginalValue) {
  Pair pair;
  pair.remote.set_word(~std::uint64_t{0});
  pair.post(atomic(Verb::FetchAdd, pair.local.at(0), pair.remote.at(), 6));
  pair.post(atomic(Verb::CompareSwap, pair.local.at(8), pair.remote.at(), 70, 4));
  pair.post(atomic(Verb::CompareSwap, pair.local.at(16), pair.remote.at(), 80, 5));
  pair.rig.run();
  EXPECT_THAT((std::vector{pair.local.word(0), pair.local.word(8), pair.local.word(16)}),
              ElementsAre(~std::uint64_t{0}, 5, 5));
  EXPECT_EQ(pair.remote.word(), 80U);
}

TEST(Verbs, AtomicsFromTwoNodesNeverInterleave) {
  Pair pair;
  pair.remote.set_word(0);
  Host& third = pair.rig.host(2);
  const std::uint32_t queue_pair = pair.rig.connect(2, 1).first;
  const Buffer& results = third.buffer(8);
  for (int turn = 0; turn < 100; ++turn) {
    pair.post(atomic(Verb::FetchAdd, pair.local.at(), pair.remote.at(), 1));
    third.hca.post(queue_pair, atomic(Verb::FetchAdd, results.at(), pair.remote.at(), 1000));
  }
  pair.rig.run();
  EXPECT_EQ(pair.remote.word(), 100100U);
}

TEST(Verbs, ReadsInFlightKeepToTheirLimit) {
  Pair pair("hca.outstanding_reads=2");
  for (int read = 0; read < 6; ++read) pair.post(Verb::Read, 0, 8);
  pair.rig.run();
  ASSERT_EQ(pair.replies.sent.size(), 6U);
  EXPECT_LT(pair.requests.sent[1].head, pair.replies.sent[0].head);
  for (int read = 2; read < 6; ++read)
    EXPECT_GT(pair.requests.sent[read].head, pair.replies.sent[read - 2].tail);
}

TEST(Verbs, AnUnsignalledRequestCompletesOnlyIfItFails) {
  Pair pair;
  WorkRequest request = work(Verb::Write, pair.local.at(), pair.remote.at(), 8);
  request.signalled = false;
  pair.post(request);
  request.remote.key = 5;
  pair.post(request);
  pair.rig.run();
  ASSERT_THAT(pair.client.statuses(), ElementsAre(Status::RemoteAccessError));
  EXPECT_EQ(pair.client.seen[0].id, 1U);
}

TEST(Verbs, ACompletionQueueIsPolledInOrderAndCanOverflow) {
  CompletionQueue queue(2);
  for (const std::uint64_t id : {1, 2}) queue.on_completion({false, kSuccess, Verb::Write, 9, id});
  EXPECT_THAT(message_of<StallError>([&] {
                queue.on_completion({false, kSuccess, Verb::Write, 9});
              }),
              Mentions("queue pair 9", "2 entries"));
  for (const std::uint64_t id : {1, 2}) EXPECT_EQ(queue.poll().value_or(Completion{}).id, id);
  EXPECT_FALSE(queue.poll());
}

TEST(Datagrams, ArriveUnacknowledgedOrAreDropped) {
  Pair pair;
  const Endpoint from = pair.rig.open_datagrams(0);
  const Endpoint to = pair.rig.open_datagrams(1);
  const Data beyond = pair.remote.read(2048, 2048);
  pair.server.hca.post_receive(to.queue_pair, {0, pair.remote.at(2048), 99});
  pair.server.hca.post_receive(to.queue_pair, {1, pair.remote.at(), 1024, 2});
  for (const Bytes bytes : {100, 1024, 0, 50}) {
    pair.client.hca.post(from.queue_pair, datagram(pair.local.at(), bytes, to, 77));
  }
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kSuccess, kSuccess, kSuccess, kSuccess));
  ASSERT_THAT(pair.server.statuses(), ElementsAre(Status::LocalLengthError, kSuccess, kSuccess));
  EXPECT_EQ(pair.server.seen[1].source, from.lid);
  EXPECT_EQ(pair.server.seen[1].immediate, 77U);
  EXPECT_EQ(pair.remote.read(0, 1024), pair.local.read(0, 1024));
  EXPECT_EQ(pair.remote.read(2048, 2048), beyond);
  EXPECT_EQ(pair.rig.counter(1, "out_of_buffer"), 1);
  EXPECT_THAT(pair.replies.sent, IsEmpty());
}

TEST(Datagrams, AMulticastReachesEachMemberOnce) {
  Rig rig("fabric.nodes=4 fabric.nodes_per_leaf=2");
  const Lid group = rig.fabric().add_multicast_group({0, 1, 2});
  for (const int node : {1, 2, 2, 3}) {
    Host& host = rig.host(node);
    const std::uint32_t queue_pair = rig.open_datagrams(node).queue_pair;
    host.hca.join_multicast(queue_pair, group);
    host.hca.join_multicast(queue_pair, group);
    host.hca.post_receive(queue_pair, {0, host.buffer(300).at(), 300, 5});
  }
  const Buffer& message = rig.host(0).buffer(300);
  const Tap& tap = rig.tap(0);
  rig.host(0).hca.post(rig.open_datagrams(0).queue_pair, datagram(message.at(), 300, {group, 2}));
  rig.run();
  EXPECT_EQ(tap.sent.at(0).queue_pair, 0xffffffU);
  for (const int node : {1, 2}) {
    EXPECT_EQ(rig.host(node).statuses(), std::vector(node, kSuccess));
    for (const Buffer& buffer : rig.host(node).buffers) EXPECT_EQ(buffer.all(), message.all());
  }
  EXPECT_THAT(rig.host(3).seen, IsEmpty());
}

/// A request that a check must refuse, on a region of 4 KiB.
struct Trespass {
  const char* name;
  bool is_local;
  Verb verb;
  unsigned access;
  Bytes offset;
  Bytes bytes;
  Status status;
  bool deregisters = false;
};

std::ostream& operator<<(std::ostream& out, const Trespass& trespass) {
  return out << trespass.name;
}

class Check : public ::testing::TestWithParam<Trespass> {};

TEST_P(Check, FailsItsRequestAndFlushesTheRest) {
  const Trespass& wrong = GetParam();
  Pair pair;
  Host& owner = wrong.is_local ? pair.client : pair.server;
  const std::uint64_t address = owner.memory.allocate(8 * kKiB);
  const MemoryAddress place{owner.hca.register_memory({address, 4 * kKiB, wrong.access}),
                            wrong.offset};
  if (wrong.deregisters) owner.hca.deregister_memory(place.key);
  const Data local = pair.local.read(0, 8 * kKiB);
  const Data remote = pair.remote.read(0, 8 * kKiB);

  pair.receive(0, 8);
  pair.post(Verb::Read, 16 * kKiB, 20000);
  pair.post(work(wrong.verb, wrong.is_local ? place : pair.local.at(),
                 wrong.is_local ? pair.remote.at() : place, wrong.bytes));
  pair.post(Verb::Write, 0, 8);
  pair.rig.run();
  pair.post(Verb::Write, 0, 8);
  pair.rig.run();

  EXPECT_THAT(pair.client.statuses(), ElementsAre(kSuccess, wrong.status, kFlushed, kFlushed));
  EXPECT_EQ(pair.server.statuses(), std::vector(wrong.is_local ? 0 : 1, kFlushed));
  EXPECT_EQ(pair.local.read(0, 8 * kKiB), local);
  EXPECT_EQ(pair.remote.read(0, 8 * kKiB), remote);
  const std::byte* region = owner.memory.at(address, 8 * kKiB);
  EXPECT_EQ(std::count(region, region + 8 * kKiB, std::byte{0}), 8 * kKiB);
}

constexpr Status kLocal = Status::LocalProtectionError;
constexpr Status kRemote = Status::RemoteAccessError;

INSTANTIATE_TEST_SUITE_P(
    Verbs, Check,
    ::testing::Values(
        Trespass{"LocalKey", true, Verb::Write, kAllAccess, 0, 8, kLocal, true},
        Trespass{"LocalEnd", true, Verb::Send, kAllAccess, 1, 4096, kLocal},
        Trespass{"LocalReadOnly", true, Verb::Read, kRemoteRead, 0, 8, kLocal},
        Trespass{"RemoteKey", false, Verb::Write, kAllAccess, 0, 8, kRemote, true},
        Trespass{"WriteEnd", false, Verb::Write, kAllAccess, 1, 4096, kRemote},
        Trespass{"WriteStart", false, Verb::Write, kAllAccess, -1, 8, kRemote},
        Trespass{"ReadEnd", false, Verb::Read, kAllAccess, 4096, 1, kRemote},
        Trespass{"NoWrite", false, Verb::Write, kAllAccess - kRemoteWrite, 0, 8, kRemote},
        Trespass{"NoRead", false, Verb::Read, kAllAccess - kRemoteRead, 0, 8, kRemote},
        Trespass{"NoAtomic", false, Verb::FetchAdd, kAllAccess - kRemoteAtomic, 0, 8, kRemote},
        Trespass{"Misaligned", false, Verb::FetchAdd, kAllAccess, 4, 8,
                 Status::RemoteInvalidRequest}),
    ::testing::PrintToStringParamName());

std::string failure_of(const Host& host) {
  return message_of<StallError>([&] { host.hca.require_success(host.seen.at(0)); });
}

TEST(ErrorState, ASendThatOutgrowsItsReceiveFailsBothEnds) {
  Pair pair;
  const Data beyond = pair.remote.read(2500, 1000);
  pair.receive(0, 2500);
  pair.server.hca.post_receive(pair.ends.second, {1, pair.remote.at(), 8, 2});
  pair.server.hca.post_receive(pair.ends.second, {2, {}, 0, ReceiveRequest::kEndless});
  pair.post(Verb::Send, 0, 2501);
  pair.rig.run();
  pair.receive(0, 8);
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(Status::RemoteInvalidRequest));
  EXPECT_THAT(pair.server.statuses(),
              ElementsAre(Status::LocalLengthError, kFlushed, kFlushed, kFlushed, kFlushed));
  EXPECT_EQ(pair.remote.read(2500, 1000), beyond);
}

TEST(ErrorState, AReceiveWithAWrongKeyIsAnOperationErrorToTheSender) {
  Pair pair;
  pair.server.hca.post_receive(pair.ends.second, {0, {5, 0}, 8});
  pair.post(Verb::Send, 0, 8);
  pair.rig.run();
  EXPECT_THAT(pair.server.statuses(), ElementsAre(kLocal));
  EXPECT_THAT(pair.client.statuses(), ElementsAre(Status::RemoteOperationError));
  EXPECT_EQ(pair.replies.sent.at(0).headers.syndrome, 0x63);
}

TEST(ErrorState, EachEndSaysWhoRefusedAndOtherQueuePairsGoOn) {
  Pair pair;
  pair.receive(0, 8);
  pair.post(work(Verb::Write, pair.local.at(), {5, 0}, 8));
  pair.rig.run();
  EXPECT_THAT(failure_of(pair.client), Mentions("node0 queue pair 2", "the peer refused the key"));
  EXPECT_THAT(failure_of(pair.server), Mentions("node1 queue pair 2", "it refused the key"));
  pair.ends = pair.rig.connect(0, 1);
  pair.post(Verb::Write, 0, 8);
  pair.rig.run();
  EXPECT_THAT(pair.client.statuses(), ElementsAre(kRemote, kSuccess));
}

TEST(ErrorState, AQueuePairHearsOnlyThePeerThatItIsConnectedTo) {
  Pair pair("hca.retries=0");
  QueuePairOptions options;
  options.first_psn = 0;  // What an unconnected queue pair would take for due.
  const Data before = pair.remote.all();
  for (const Endpoint& deaf :
       {pair.server.hca.create_queue_pair(pair.server, {}), pair.rig.open_datagrams(1),
        Endpoint{pair.rig.fabric().lid(1), pair.rig.connect(1, 2, options).first}}) {
    pair.ends.first = pair.client.hca.create_queue_pair(pair.client, options).queue_pair;
    pair.client.hca.connect(pair.ends.first, deaf);
    pair.post(Verb::Write, 0, 8);
  }
  pair.rig.run();
  EXPECT_EQ(pair.client.statuses(), std::vector(3, Status::RetriesExceeded));
  EXPECT_EQ(pair.remote.all(), before);
  EXPECT_THAT(pair.replies.sent, IsEmpty());
}

TEST(Verbs, MisuseIsRefusedAtTheCall) {
  Pair pair;
  Verbs& hca = pair.client.hca;
  const std::uint32_t reliable = pair.ends.first;
  const Endpoint own = pair.rig.open_datagrams(0);
  const Endpoint peer = pair.rig.open_datagrams(1);
  const std::uint32_t unconnected = hca.create_queue_pair(pair.client, {}).queue_pair;
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"no queue pair 99", [&] { hca.post(99, {}); }},
      {"not connected", [&] { hca.post(unconnected, {}); }},
      {"connected already", [&] { hca.connect(reliable, peer); }},
      {"not the LID of a port", [&] { hca.connect(unconnected, {}); }},
      {"its own destination", [&] { hca.connect(own.queue_pair, peer); }},
      {"outside 0 to 2147483648", [&] { pair.post(Verb::Write, 0, 2 * kGiB + 1); }},
      {"8 bytes", [&] { pair.post(Verb::FetchAdd, 0, 4); }},
      {"an immediate", [&] { pair.post(Verb::Read, 0, 4, 1); }},
      {"outside 0 to 1024", [&] { hca.post(own.queue_pair, datagram({}, 1025, peer)); }},
      {"only be a send", [&] { hca.post(own.queue_pair, {}); }},
      {"needs a destination", [&] { hca.post(own.queue_pair, datagram({}, 0, {})); }},
      {"loopback", [&] { hca.post(own.queue_pair, datagram({}, 0, own)); }},
      {"only datagrams", [&] { hca.join_multicast(reliable, kFirstMulticastLid); }},
      {"not a multicast LID", [&] { hca.join_multicast(own.queue_pair, 1); }},
      {"negative", [&] { pair.receive(0, -1); }},
      {"under 2^31",
       [&] {
         hca.register_memory({0, 8, kAllAccess, false, 0xf0000000});
       }},
      {"kLocalWrite", [&] {
         hca.register_memory({0, 8, kRemoteWrite});
       }}};
  for (const auto& [cause, misuse] : cases)
    EXPECT_THAT(message_of<InputError>(misuse), Mentions(cause));
  pair.rig.run();
  EXPECT_THAT(pair.requests.sent, IsEmpty());
}

}  // namespace
}  // namespace inflight::testing
