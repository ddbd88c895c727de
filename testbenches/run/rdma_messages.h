#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "models/gpu/gpus.h"
#include "models/hca/registered_buffer.h"
#include "models/kernel/scheduler.h"
#include "models/kernel/timed_queue.h"
#include "testbenches/run/payload.h"

namespace inflight {

/// Messages that no collective library carries: RDMA writes between host memories, or within an
/// NVLink domain, copies.
class RdmaMessages {
 public:
  /// Called twice for each message, from later events: when it is sent, and when it has arrived.
  using Listener = std::function<void(int message, bool has_arrived)>;

  RdmaMessages(Gpus& gpus, Scheduler& scheduler, Listener listener);
  ~RdmaMessages();

  void send(int message, int from_gpu, int to_gpu, Bytes bytes);

  const PayloadScore& payload() const { return payload_; }

 private:
  class End;

  struct Connection {
    std::uint32_t queue_pair;
    int outstanding = 0;
  };

  struct Transfer {
    Bytes bytes = 0;
    Connection* connection = nullptr;
    int completions = 0;  ///< Of the two ends.
    std::optional<RegisteredBuffer> source;
    std::optional<RegisteredBuffer> target;
  };

  /// A message on its way through the NVLink ports at its two ends.
  struct Copy final : SharedResource::Client {
    Copy(RdmaMessages& its_owner, int its_message) : owner(its_owner), message(its_message) {}
    void on_served() override;

    RdmaMessages& owner;
    int message;
    int ports_left = 2;
  };

  Connection& connection_between(int from, int to);
  void on_completion(const Completion& completion);
  void fill(int message, std::byte* data, Bytes bytes) const;
  void end_copies();

  Gpus& gpus_;
  Fabric& fabric_;
  Scheduler& scheduler_;
  Listener listener_;
  std::map<std::pair<int, int>, std::deque<Connection>> connections_;
  std::unordered_map<int, Transfer> transfers_;
  std::map<int, std::unique_ptr<End>> ends_;  ///< By HCA.
  std::unordered_map<int, Copy> copying_;
  TimedQueue<int> copies_;  ///< Messages that have left the ports, by their arrival.
  PayloadScore payload_;
  MemberEvent<RdmaMessages, &RdmaMessages::end_copies> copy_end_{*this};
};

}  // namespace inflight
