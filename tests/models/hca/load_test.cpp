// Many queue pairs at once: exactly-once delivery under faults, fairness and rate control.

#include <fmt/core.h>

#include "models/stats/latency_histogram.h"
#include "models/transport/sequence_check.h"
#include "tests/models/hca/rig.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// One direction of a connection: random requests, each with memory of its own, checked as they
/// complete.
class Stream {
 public:
  static constexpr std::size_t kRequests = 120;

  Stream(Host& from, Host& to, std::uint32_t sender, std::uint32_t receiver)
      : from_(from), to_(to), sender_(sender), receiver_(receiver) {
    remote_.set_word(0);
    for (std::size_t index = 0; index < kRequests; ++index) add_step(index);
    // So few that the receiver is often not ready.
    for (int posted = 0; posted < 3; ++posted) post_receive();
    for (std::uint32_t depth = 1 + from.random.below(40); depth > 0; --depth) post_next();
  }

  void on_sent(const Completion& completion) {
    ASSERT_EQ(completion.id, completed_++);
    Step& step = steps_[completion.id];
    const WorkRequest& request = step.request;
    if (fetches(request.verb)) {
      EXPECT_EQ(local_.read(request.local.offset, request.bytes), step.data) << completion.id;
    } else if (request.verb == Verb::Write) {
      check_and_wipe(step);
    }
    post_next();
  }

  void on_received(const Completion& completion) {
    ASSERT_EQ(completion.id, receiving_.at(received_++));
    EXPECT_EQ(completion.bytes, steps_[completion.id].request.bytes);
    EXPECT_EQ(completion.immediate, steps_[completion.id].request.immediate);
    for (; landed_ <= completion.id; ++landed_) {
      if (!fetches(steps_[landed_].request.verb)) check_and_wipe(steps_[landed_]);
    }
    post_receive();
  }

  void check_end() const {
    EXPECT_EQ(completed_, kRequests);
    EXPECT_EQ(received_, receiving_.size());
    EXPECT_EQ(remote_.word(), counter_);
    for (const Step& step : steps_) {
      if (!step.is_wiped) continue;
      EXPECT_EQ(landing_of(step), Data(step.data.size())) << "it landed twice: " << step.request.id;
    }
  }

 private:
  static constexpr Bytes kSlot = 6 * kKiB;

  struct Step {
    WorkRequest request;
    Data data;  ///< What it must deliver, or fetch.
    bool is_read_back = false;
    bool is_wiped = false;
  };

  void add_step(std::size_t index) {
    RandomStream& random = from_.random;
    const Bytes offset = static_cast<Bytes>(index + 1) * kSlot;
    const Bytes bytes = random.below(2) == 0 ? random.below(kSlot) : random.below(4) * 64;
    const auto verb = static_cast<Verb>(random.below(8) % 5);
    WorkRequest request = work(verb, local_.at(offset), remote_.at(offset), bytes);
    Data data = (verb == Verb::Read ? remote_ : local_).read(offset, bytes);
    if (verb > Verb::Read) {
      const std::uint64_t compare = counter_ + random.below(2);
      request = atomic(verb, local_.at(offset), remote_.at(), random.next(), compare);
      data.resize(sizeof counter_);
      std::memcpy(data.data(), &counter_, sizeof counter_);
      if (verb == Verb::FetchAdd) counter_ += request.operand;
      if (verb == Verb::CompareSwap && compare == counter_) counter_ = request.operand;
    } else if (verb == Verb::Read && index > 0 && !fetches(steps_.back().request.verb)) {
      steps_.back().is_read_back = true;
      request.remote = steps_.back().request.remote;
      request.bytes = steps_.back().request.bytes;
      data = steps_.back().data;
    } else if (verb != Verb::Read && random.below(2) == 0) {
      request.immediate = random.below(1000);
    }
    if (verb == Verb::Send || request.immediate) receiving_.push_back(index);
    request.id = index;
    steps_.push_back({request, data});
  }

  Data landing_of(const Step& step) const {
    return remote_.read(step.request.remote.offset, step.request.bytes);
  }

  /// Wiping shows up any packet that lands again.
  void check_and_wipe(Step& step) {
    if (step.is_wiped) return;
    EXPECT_EQ(landing_of(step), step.data) << step.request.id;
    if (step.is_read_back) return;
    std::memset(remote_.data(step.request.remote.offset, step.request.bytes), 0, step.data.size());
    step.is_wiped = true;
  }

  void post_next() {
    if (posted_ < kRequests) from_.hca.post(sender_, steps_[posted_++].request, Poster::Generator);
  }

  void post_receive() {
    if (receives_posted_ == receiving_.size()) return;
    const WorkRequest& request = steps_[receiving_[receives_posted_++]].request;
    to_.hca.post_receive(receiver_, {request.id, request.remote, kSlot});
  }

  Host& from_;
  Host& to_;
  std::uint32_t sender_;
  std::uint32_t receiver_;
  const Buffer& local_ = from_.buffer((kRequests + 1) * kSlot);
  const Buffer& remote_ = to_.buffer((kRequests + 1) * kSlot);
  std::vector<Step> steps_;
  std::vector<std::size_t> receiving_;  ///< The steps that take a receive request.
  std::uint64_t counter_ = 0;
  std::size_t posted_ = 0;
  std::size_t completed_ = 0;
  std::size_t receives_posted_ = 0;
  std::size_t received_ = 0;
  std::size_t landed_ = 0;
};

std::string stress_settings(std::uint64_t seed) {
  RandomStream random(seed, "settings");
  const auto one_of = [&](const std::string& key, const std::vector<std::string>& values) {
    return " " + key + "=" + values[random.below(static_cast<std::uint32_t>(values.size()))];
  };
  std::string settings =
      "fabric.nodes=4 fabric.nodes_per_leaf=2 fabric.spines=3 link.bit_error_rate=5e-7 "
      "hca.rnr_timer=10us fabric.reroute_delay=30us "
      "fabric.faults=spine0.port1:rate=25Gb/s@0ns,spine1.port1:down@20us,spine1.port1:up@90us,"
      "node1:ber=2e-6@40us";
  settings +=
      seed % 2 == 0 ? " fabric.routing=adaptive" + one_of("hca.reorder_window", {"4", "auto"}) : "";
  settings += one_of("link.mtu", {"256B", "1KiB", "2KiB"});
  settings += one_of("hca.ack_interval", {"1", "32"});
  settings += one_of("hca.outstanding_reads", {"1", "3", "16"});
  settings += one_of("hca.congestion_control", {"none", "becn"});
  // A starved host can hold an acknowledgement up for a millisecond. Otherwise the timer is so
  // short that it also fires when nothing was lost.
  if (random.below(2) == 0) return settings + " hca.timeout=20us";
  return settings + " hca.timeout=5ms" + one_of("hca.cached_contexts", {"1", "3", "4096"}) +
         one_of("pcie.outstanding_reads", {"2", "256"});
}

class Stress : public ::testing::TestWithParam<int> {};

// --gtest_random_seed=N gives other cases.
TEST_P(Stress, EveryByteLandsOnceAndEveryCompletionComesInOrder) {
  const std::uint64_t seed = GetParam() + 100 * GTEST_FLAG_GET(random_seed);
  const std::string settings = stress_settings(seed);
  SCOPED_TRACE(fmt::format("seed {}: {}", seed, settings));
  Rig rig(settings, true, seed);
  std::deque<Stream> streams;
  // By node and queue pair, the stream that leaves there and the one that ends there.
  std::map<std::pair<int, std::uint32_t>, std::pair<Stream*, Stream*>> ends;
  for (const auto& [one, other] : {std::pair{0, 2}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {0, 1}}) {
    QueuePairOptions options;
    options.first_psn = kPsnRange - 100;
    options.service_level = streams.size() % 3;
    const QueuePairs pairs = rig.connect(one, other, options);
    Stream& out = streams.emplace_back(rig.host(one), rig.host(other), pairs.first, pairs.second);
    Stream& back = streams.emplace_back(rig.host(other), rig.host(one), pairs.second, pairs.first);
    ends[{one, pairs.first}] = {&out, &back};
    ends[{other, pairs.second}] = {&back, &out};
  }
  for (int node = 0; node < 4; ++node) {
    rig.host(node).then = [&, node](const Completion& completion) {
      rig.host(node).hca.require_success(completion);
      const auto [leaving, ending] = ends.at({node, completion.queue_pair});
      completion.received ? ending->on_received(completion) : leaving->on_sent(completion);
    };
  }
  rig.run();
  for (const Stream& stream : streams) stream.check_end();
  EXPECT_GT(rig.fabric().runtime().dropped_packets, 10);
  EXPECT_EQ(rig.counter(2, "placed_out_of_order") > 0, seed % 2 == 0);
}

INSTANTIATE_TEST_SUITE_P(Hca, Stress, ::testing::Range(0, 10));

TEST(OutOfOrder, AdaptiveRoutingReordersWithoutAnyResending) {
  const Result result =
      simulate("perftest write_bw -n 50 --payload --counters" +
               set("fabric.nodes=4 fabric.nodes_per_leaf=2 fabric.routing=adaptive "
                   "fabric.faults=spine0.port1:rate=100Gb/s@0ns"));
  EXPECT_GT(result.counter("node3", "placed_out_of_order"), 100);
  EXPECT_EQ(result["/totals/retransmitted_packets"], 0);
}

/// Posts one long message on each of `count` new queue pairs.
void start_long(Rig& rig, int from, int to, Verb verb, Bytes bytes, int count = 1,
                std::uint8_t service_level = 0) {
  QueuePairOptions options;
  options.service_level = service_level;
  const WorkRequest request =
      work(verb, rig.host(from).buffer(bytes).at(), rig.host(to).buffer(bytes).at(), bytes);
  for (; count > 0; --count) rig.host(from).hca.post(rig.connect(from, to, options).first, request);
}

TEST(Fairness, QueuePairsShareThePortPacketByPacket) {
  Rig rig("", false);
  start_long(rig, 0, 1, Verb::Write, 8 * kMiB, 3);
  start_long(rig, 0, 2, Verb::Write, 2 * kMiB);
  rig.run();
  // Four share the link until the short one ends, and then three.
  const auto time_for = [](Bytes bytes) { return bytes / 4096 * 4122 * 20; };
  const std::vector<Host::Seen>& seen = rig.host(0).seen;
  ASSERT_EQ(seen.size(), 4U);
  EXPECT_NEAR(seen[0].at, time_for(8 * kMiB), 8 * kMicrosecond);
  for (int late = 1; late < 4; ++late)
    EXPECT_NEAR(seen[late].at, time_for(26 * kMiB), 5 * kMicrosecond);
}

TEST(Fairness, ALaneThatKeepsMissingTheCacheStarvesNoOther) {
  Rig rig("hca.cached_contexts=1", false);
  start_long(rig, 0, 1, Verb::Write, kMiB, 8);
  start_long(rig, 0, 2, Verb::Write, 256 * kKiB, 1, 1);
  rig.run();
  const std::vector<Host::Seen>& seen = rig.host(0).seen;
  EXPECT_EQ(seen.at(0).bytes, 256 * kKiB);
  EXPECT_LT(seen.at(0).at, seen.back().at / 10);
}

const char* const kRateControl = " --set hca.congestion_control=becn";

TEST(RateControl, EmptiesAnIncastsQueuesAndKeepsItsLinkBusy) {
  for (const std::string nodes : {"9", "33"}) {
    const std::string incast =
        "traffic incast --duration 4ms --warmup 2ms --set fabric.nodes=" + nodes;
    const Result controlled = simulate(incast + kRateControl);
    EXPECT_LT(controlled["/latency/p50_ns"], simulate(incast)["/latency/p50_ns"] / 10);
    EXPECT_GT(controlled["/throughput"], 0.9);
    EXPECT_GT(controlled["/fairness"], 0.99);
  }
}

TEST(RateControl, SparesAVictim) {
  const std::string incast =
      "traffic incast --senders 7 --flow 7:14 --duration 3ms" +
      set("fabric.nodes=16 fabric.nodes_per_leaf=8 fabric.spines=1 link.uplink.rate=800Gb/s");
  EXPECT_NEAR(simulate(incast)["/flows/7/goodput_Gbps"], 397.0 / 7, 1);
  EXPECT_GT(simulate(incast + kRateControl)["/flows/7/goodput_Gbps"], 3 * 397.0 / 7);
}

TEST(RateControl, SlowsTheResponsesOfAReadIncast) {
  Rig rig("fabric.nodes=5 hca.congestion_control=becn", false);
  rig.fabric().runtime().latencies = true;
  for (int server = 1; server < 5; ++server) start_long(rig, 0, server, Verb::Read, 32 * kMiB);
  rig.run();
  EXPECT_GT(rig.counter(1, "rp_cnp_handled"), 0);
  // Four full input buffers would take over 10 us to drain.
  const LatencyHistogram latencies(rig.fabric().statistics()[kPacketLatencyNode]);
  EXPECT_LT(latencies.percentile(0.5), 2 * kMicrosecond);
}

}  // namespace
}  // namespace inflight::testing
