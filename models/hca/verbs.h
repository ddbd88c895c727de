#pragma once

#include <optional>
#include <string>

#include "models/base/ring_queue.h"
#include "models/transport/work_request.h"

namespace inflight {

class CompletionHandler {
 public:
  /// Called at the time when software sees it. It may post more work.
  virtual void on_completion(const Completion& completion) = 0;

 protected:
  ~CompletionHandler() = default;
};

/// A handler for software that polls.
class CompletionQueue final : public CompletionHandler {
 public:
  explicit CompletionQueue(std::uint32_t depth) : depth_(depth) {}

  /// Throws StallError if the queue overflows, which on a real HCA is fatal too.
  void on_completion(const Completion& completion) override;
  std::optional<Completion> poll();

 private:
  std::uint32_t depth_;
  RingQueue<Completion> entries_;
};

enum Access : unsigned {
  kLocalWrite = 1,
  kRemoteWrite = 2,
  kRemoteRead = 4,
  kRemoteAtomic = 8,
  kAllAccess = 15,
};

/// Regions are zero-based: a MemoryAddress counts from `address`. One key serves as lkey and rkey.
struct RegionRequest {
  std::uint64_t address = 0;
  Bytes bytes = 0;
  unsigned access = kAllAccess;
  bool on_gpu = false;  ///< The CPU cannot copy from it, so nothing in it is sent inline.
  /// For ranks that agree on keys beforehand. It must be under 2^31, and free.
  std::optional<std::uint32_t> key = {};
};

struct QueuePairOptions {
  bool datagrams = false;  ///< UD; otherwise RC.
  std::uint8_t service_level = 0;
  CompletionHandler* receive_handler = nullptr;  ///< If not the one for work requests.
  std::optional<std::uint32_t> first_psn = {};   ///< Otherwise it is random.
  /// Toward an aggregation node: the lane for requests, and the header in each.
  std::optional<VirtualLane> reduction_lane = {};
  Bytes extension_bytes = 0;
  bool is_measured = true;  ///< Whether its packets count in the latencies.
};

enum class Poster {
  Cpu,        ///< Takes host.post_time, one call after another, and rings the doorbell.
  Generator,  ///< Rings at once: a source of traffic that no CPU limits.
  Outside,    ///< Rings nothing: a CPU model then writes to Hca::doorbell.
};

/// An HCA as software sees it. Setting up takes no simulated time. Misuse that a driver would
/// refuse throws InputError; what the hardware finds comes as a failed completion, and puts the
/// queue pair in the error state, where all its requests are flushed. A datagram that does not fit
/// fails only its own receive request.
class Verbs {
 public:
  /// Returns the key.
  virtual std::uint32_t register_memory(const RegionRequest& region) = 0;
  virtual void deregister_memory(std::uint32_t key) = 0;

  /// Handlers must outlive the queue pair's traffic.
  virtual Endpoint create_queue_pair(CompletionHandler& handler,
                                     const QueuePairOptions& options) = 0;
  virtual void connect(std::uint32_t queue_pair, const Endpoint& remote) = 0;
  virtual void join_multicast(std::uint32_t queue_pair, Lid group) = 0;

  /// Posts `count` requests with one doorbell.
  virtual void post_list(std::uint32_t queue_pair, const WorkRequest* requests, std::size_t count,
                         Poster poster) = 0;
  void post(std::uint32_t queue_pair, const WorkRequest& request, Poster poster = Poster::Cpu) {
    post_list(queue_pair, &request, 1, poster);
  }
  virtual void post_receive(std::uint32_t queue_pair, const ReceiveRequest& request) = 0;

  /// Throws StallError, naming the queue pair and the cause, unless `completion` is a success.
  void require_success(const Completion& completion) const {
    if (completion.status != Status::Success) throw_failure(completion.queue_pair);
  }

 protected:
  ~Verbs() = default;

 private:
  [[noreturn]] virtual void throw_failure(std::uint32_t queue_pair) const = 0;
};

/// The numbers of two queue pairs that are connected to each other.
struct QueuePairs {
  std::uint32_t first;
  std::uint32_t second;
};

QueuePairs connect_nodes(Verbs& first, CompletionHandler& first_handler, Verbs& second,
                         CompletionHandler& second_handler, const QueuePairOptions& options = {});

}  // namespace inflight
