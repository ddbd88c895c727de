#pragma once

#include <optional>
#include <vector>

#include "models/base/collective_kind.h"
#include "models/transport/work_request.h"
#include "testbenches/run/numbers/tensors.h"
#include "testbenches/run/payload.h"

// The three micro-benchmarks: what each takes, and what it measures.

namespace inflight {

constexpr Bytes kMaxBenchmarkSize = 1024 * kGiB;
constexpr double kMinLoad = 1e-4;

/// RDMA writes from one HCA to another, on a queue pair of their own.
struct FlowSpec {
  int source = 0;
  int destination = 0;
  std::uint8_t service_level = 0;
};

struct TrafficOptions {
  enum class Pattern {
    Uniform,      ///< Datagrams, each to a random other HCA.
    Permutation,  ///< A flow from each HCA and to each, in one random cycle.
    Incast,       ///< A flow from each of the first `senders` to the last HCA.
    Multicast,    ///< Datagrams from the first HCA to a group of all the others.
    Flows,        ///< Only `flows`.
  };

  Pattern pattern = Pattern::Uniform;
  std::optional<int> senders;  ///< By default all the others.
  std::uint8_t service_level = 0;
  std::vector<FlowSpec> flows;  ///< Beside the pattern's.

  /// What each source offers, as a share of its link's rate. At 1 it always has more to send.
  double load = 1;
  /// Of a datagram or a write. By default one MTU, or 64 KiB.
  std::optional<Bytes> message;
  /// What a flow keeps posted and not yet acknowledged. By default enough never to limit it.
  std::optional<Bytes> window;
  /// What each source sends. Without it, they post until `duration`.
  std::optional<Bytes> size;
  Time duration = 0;
  Time warm_up = 0;
  bool is_measured = true;  ///< Whether its packets count in the run's latencies.

  bool has_datagrams() const {
    return pattern == Pattern::Uniform || pattern == Pattern::Multicast;
  }
  bool has_flows() const { return !has_datagrams() || !flows.empty(); }
};

struct FlowResult {
  FlowSpec flow;
  Bytes bytes = 0;  ///< Delivered in the whole run.
  Time end = 0;
  std::int64_t writes_measured = 0;
  /// From the warm-up to `duration`, or with a size, from the start to the flow's own end.
  double gbits_per_second = 0;
};

struct TrafficResult {
  Time end = 0;
  /// The mean busy share of the receivers' links, from the warm-up to `duration` or to the end.
  double throughput = 0;
  std::vector<FlowResult> flows;
  std::int64_t datagrams_sent = 0;
  std::int64_t datagrams_received = 0;  ///< Each once for each receiver.
  /// Copies that a multicast tree delivered again while it changed.
  std::int64_t datagrams_repeated = 0;
  PayloadScore payload;

  /// Jain's index of the flows' rates: 1 if they are equal, 1/n if one has all.
  double fairness() const;
  double mean_rate() const;
};

/// One of perftest's programs, with the first node as its client and the last as its server.
struct PerftestOptions {
  Verb verb = Verb::Write;  ///< For the atomic tests, FetchAdd.
  bool times_latency = false;
  bool datagrams = false;
  bool on_gpu = false;
  enum class Sides : std::uint8_t { Client, Server, Both };
  Sides gpu_sides = Sides::Both;  ///< Whose buffers `on_gpu` is about.
  std::uint8_t service_level = 0;
  std::vector<Bytes> sizes;  ///< By default perftest's: 2 B for latency, and 64 KiB for bandwidth.
  /// For each queue pair. By default perftest's 5000 or 1000 over all of them, and fewer where
  /// those would move over 1 GiB or 64 MiB.
  std::optional<std::int64_t> iterations;

  // For the bandwidth tests.
  std::int64_t tx_depth = 128;  ///< Of each queue pair.
  std::int64_t queue_pairs = 1;
  std::int64_t post_list = 1;  ///< Work requests in one call, up to tx_depth.
  bool bidirectional = false;  ///< The server posts as the client does, and rows count both.
};

struct PerftestRow {
  Bytes bytes = 0;
  std::int64_t iterations = 0;  ///< Of each queue pair.
  /// Bandwidth test: from the first post to the last completion, for each message. Latency test:
  /// the median of a round trip, halved for a write or a send.
  double time_ns = 0;

  // Only for the latency test.
  double min_ns = 0;
  double max_ns = 0;
  double mean_ns = 0;
  double p99_ns = 0;
  double p999_ns = 0;

  double gbits_per_second() const { return 8 * static_cast<double>(bytes) / time_ns; }
};

/// One collective over all GPUs, at one size after another, as nccl-tests times it.
struct CollectiveSweep {
  /// nccl-tests' defaults for -w and -n.
  static constexpr int kWarmUps = 1;
  static constexpr int kIterations = 20;
  static constexpr int kMaxCalls = 10000;  ///< Of `iterations`, and of `warm_ups`.

  CollectiveKind kind = CollectiveKind::AllReduce;
  std::vector<Bytes> sizes = {};            ///< By default 32 MiB, or all of `tensors`.
  std::optional<DataType> type = {};        ///< By default fp32, or that of `tensors`.
  std::optional<ReduceOp> op = {};          ///< By default the sum.
  std::optional<int> root = {};             ///< Of a broadcast or a reduce. By default rank 0.
  std::optional<UserTensors> tensors = {};  ///< The payload, in place of seeded data.
  std::optional<TrafficOptions> background = {};  ///< Flows that run beside it.
  /// nccl-tests' -n and -w. With neither, only as many calls are simulated as the time needs.
  std::optional<int> iterations = {};
  std::optional<int> warm_ups = {};

  bool has_own_counts() const { return iterations || warm_ups; }
};

inline bool has_root(CollectiveKind kind) {
  return kind == CollectiveKind::Broadcast || kind == CollectiveKind::Reduce;
}

/// In the order of TrafficOptions::Pattern.
std::vector<std::string> pattern_names();
/// Each verb's bandwidth test and then its latency test: write_bw, write_lat, send_bw and so on.
std::vector<std::string> perftest_names();
/// The options of the test with that name. Throws InputError.
PerftestOptions perftest_named(const std::string& name);
std::string name_of(const PerftestOptions& test);

}  // namespace inflight
