#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "testbenches/run/payload.h"

namespace inflight {

class Simulation;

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

/// Every HCA is an endpoint, and no CPU limits it. Throws InternalError unless each flow's writes
/// complete exactly once and in order at both ends, and each datagram arrives or is counted lost.
TrafficResult run_traffic(Simulation& simulation, const TrafficOptions& options);

/// A pattern of flows that runs beside other work, from the start until it is stopped.
class BackgroundTraffic {
 public:
  /// How long it should have to itself first, for its queues and rates to build up.
  static constexpr Time kLead = 200 * kMicrosecond;

  /// Its rates are measured from `lead` on.
  BackgroundTraffic(Simulation& simulation, const TrafficOptions& options, Time lead = kLead);
  ~BackgroundTraffic();

  void stop();
  /// After the run. Its rates are from the end of the lead until the stop.
  TrafficResult result() const;

 private:
  struct Flows;
  std::unique_ptr<Flows> flows_;
};

/// Throws InputError.
double parse_load(const std::string& text);

}  // namespace inflight
