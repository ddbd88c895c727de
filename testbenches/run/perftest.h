#pragma once

#include <optional>
#include <vector>

#include "models/transport/work_request.h"
#include "testbenches/run/payload.h"

namespace inflight {

class Simulation;

struct PerftestOptions {
  Verb verb = Verb::Write;  ///< For the atomic tests, FetchAdd.
  bool times_latency = false;
  bool datagrams = false;
  bool on_gpu = false;
  enum class Sides : std::uint8_t { Client, Server, Both };
  Sides gpu_sides = Sides::Both;  ///< Whose buffers `on_gpu` is about.
  std::uint8_t service_level = 0;
  std::vector<Bytes> sizes;  ///< Rising.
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
  double least_ns = 0;  ///< This and the rest are for the latency test.
  double most_ns = 0;
  double mean_ns = 0;
  double p99_ns = 0;
  double p999_ns = 0;

  double gbits_per_second() const { return 8 * static_cast<double>(bytes) / time_ns; }
};

struct PerftestResult {
  Time end = 0;
  std::vector<PerftestRow> rows;
  PayloadScore payload;
};

/// Runs one of perftest's programs, with the first node as its client and the last as its server.
PerftestResult run_perftest(Simulation& simulation, const PerftestOptions& options);

}  // namespace inflight
