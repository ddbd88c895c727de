#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <vector>

#include "models/base/random.h"
#include "models/hca/dma_engine.h"
#include "models/hca/queue_pair.h"
#include "models/link/link_port.h"
#include "models/link/runtime.h"
#include "models/stats/busy_time.h"
#include "models/stats/latency_histogram.h"

namespace inflight {

/// The names are those of the mlx5 driver's counters, where it has such a counter.
struct HcaCounters {
  std::int64_t rx_write_requests = 0;
  std::int64_t rx_read_requests = 0;
  std::int64_t rx_atomic_requests = 0;
  std::int64_t out_of_buffer = 0;
  std::int64_t out_of_sequence = 0;
  std::int64_t duplicate_request = 0;
  std::int64_t packet_seq_err = 0;
  std::int64_t implied_nak_seq_err = 0;
  std::int64_t local_ack_timeout_err = 0;
  std::int64_t rnr_nak_retry_err = 0;
  std::int64_t np_ecn_marked_roce_packets = 0;
  std::int64_t np_cnp_sent = 0;
  std::int64_t rp_cnp_handled = 0;
  std::int64_t placed_out_of_order = 0;
  std::int64_t context_misses = 0;
};

/// Where an HCA's time went, and what it has read from memory. models/stats/metrics.h says what
/// each figure means.
struct HcaUse {
  Bytes bytes_fetched = 0;
  Time posting = 0;
  Time starting_messages = 0;
  BusyTime send_buffer_full;
  BusyTime awaiting_cpu;
  BusyTime paced;
  BusyTime tenant_limited;
  BusyTime read_window_full;
  BusyTime congestion_window_full;
  BusyTime awaiting_timeout;
  BusyTime awaiting_holes;
  BusyTime send_awaiting_context;
  BusyTime receive_awaiting_context;
  BusyTime in_atomics;
};

/// What an HCA's engines share: its queue pairs and their cache, its memory regions, the way to the
/// host, and the delivery of completions.
class HcaCore {
 public:
  HcaCore(std::string its_name, const HcaConfig& its_config, Bytes its_mtu, LinkPort& its_port,
          tlm::tlm_initiator_socket<>& socket, Runtime& its_runtime,
          std::function<void()> on_unblocked);

  /// Null if there is none.
  QueuePair* find(std::uint32_t number) const {
    const std::uint32_t index = number - kFirstQueuePair;
    return index < queue_pairs.size() ? queue_pairs[index].get() : nullptr;
  }

  /// How many packets a message takes. An empty one takes one.
  std::int64_t packets_for(Bytes bytes) const { return std::max<Bytes>(divide_up(bytes, mtu), 1); }

  std::uint32_t add_region(const RegionRequest& request);
  void remove_region(std::uint32_t key) { regions_.erase(key); }

  struct Place {
    DmaTarget target;
    bool on_gpu;
  };
  /// Empty unless the key, the bounds and `access` are right. Nothing is checked for 0 bytes.
  std::optional<Place> locate(MemoryAddress address, Bytes bytes, unsigned access);
  /// Where in host memory the DMA of WQEs, CQEs and contexts goes.
  const DmaTarget& control();

  /// Puts a queue pair in the cache, in place of a random one if that is full.
  void cache(QueuePair& queue_pair);
  /// After a cache miss: caches it, and reads its context. `done` gets the time of its arrival.
  void fetch_context(QueuePair& queue_pair, Time now, DmaEngine::Done done);

  /// Writes a CQE, which software sees a little after it reaches memory.
  void complete(CompletionHandler& handler, const Completion& completion, Time now);
  /// Completes every work request that has been answered, and fails on one that cannot be sent.
  void retire(QueuePair& queue_pair, Time now);
  /// Moves to the error state. The oldest work request gets `status`, unless the fault was
  /// the peer's, and everything else is flushed.
  void fail(QueuePair& queue_pair, Status status, Time now);
  void flush(QueuePair& queue_pair, Status first, Time now);

  /// What every packet touches comes first, up to the start of `dma`.
  static constexpr std::size_t kHotBytes = 192;

  alignas(64) Calendar& calendar;
  Runtime& runtime;
  LinkPort& port;
  Bytes mtu;
  std::vector<std::unique_ptr<QueuePair>> queue_pairs;
  DmaEngine dma;
  const std::string name;
  const HcaConfig config;
  HcaCounters counters;
  HcaUse use;
  std::map<Lid, std::vector<QueuePair*>> multicast;
  RandomStream random;
  /// Of the data packets that came here, from the head leaving to the tail arriving.
  LatencyHistogram packet_latency;

 private:
  static constexpr std::uint32_t kFirstGivenKey = 1U << 31;

  struct Region {
    RegionRequest request;
    std::optional<DmaTarget> target;  ///< Looked up on first use, when sockets are bound.
  };

  struct PendingCompletion {
    Time at;
    CompletionHandler* handler;
    Completion completion;
  };

  void deliver_completion();

  boost::unordered_flat_map<std::uint32_t, Region> regions_;
  std::uint32_t next_key_ = kFirstGivenKey;
  std::optional<DmaTarget> control_;
  std::vector<QueuePair*> cached_;
  RingQueue<PendingCompletion> completions_;
  MemberEvent<HcaCore, &HcaCore::deliver_completion> completion_{*this};
};

}  // namespace inflight
