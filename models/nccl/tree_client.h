#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "models/base/ring_queue.h"
#include "models/fabric/reduction_trees.h"
#include "models/hca/registered_buffer.h"
#include "models/nccl/algorithm.h"
#include "models/nccl/slice.h"
#include "models/sharp/message_part.h"

namespace inflight {

class TreeClient;

/// One rail's streaming or low-latency tree, and the queue pairs by which its HCAs use it.
class RailTree {
 public:
  RailTree(Fabric& fabric, const TreePlan& plan, bool is_low_latency);

  Bytes least_memory() const { return tree_.least_memory; }
  /// The most that one work request can carry.
  Bytes largest_message() const { return is_low_latency_ ? tree_.slot_payload : kMaxMessage; }
  bool ends_at(Lid lid, std::uint32_t queue_pair) const {
    return std::any_of(tree_.endpoints.begin(), tree_.endpoints.end(), [&](const Endpoint& end) {
      return end.lid == lid && end.queue_pair == queue_pair;
    });
  }

 private:
  friend class TreeClient;

  struct End final : CompletionHandler {
    void on_completion(const Completion& completion) override;
    TreeClient* client = nullptr;  ///< That of the member's current call.
  };

  /// What the checker needs to know of one operation, until all members have taken its result.
  struct Operation {
    struct Piece {
      Bytes end = 0;
      std::map<Lid, Lineage::Pointer> contributions;
    };

    std::vector<Piece> pieces;
    std::vector<Slice::Part> result;
    std::size_t members_served = 0;
  };

  std::vector<Slice::Part> result_of(std::uint32_t call, std::int64_t number);

  Fabric& fabric_;
  bool is_low_latency_;
  std::map<int, End> ends_;  ///< By HCA.
  OpenTree tree_;
  std::map<std::pair<std::uint32_t, std::int64_t>, Operation> operations_;  ///< By call and number.
};

/// SHARP's library on one member, for the length of a call. It turns operations into work requests
/// on the rail's tree. All members must post the same operations in the same order. An operation
/// cannot end before the member's own contribution has gone, so there is no clear-to-send.
class TreeClient {
 public:
  class Owner {
   public:
    /// The oldest operation has ended. There is a result for each of its contributions.
    virtual void on_results(std::vector<Slice> results) = 0;
    /// A work request was posted (+1), or acknowledged (-1). The client must outlive them all.
    virtual void count_unacknowledged(int step) = 0;
    /// A message has waited that long for one of the tree's outstanding operations to end.
    virtual void count_wait(Time time) = 0;

   protected:
    ~Owner() = default;
  };

  struct Config {
    const CollectiveCall& call;
    const GroupLayout& layout;
    int member;
    int hca;
    Bytes buffer;  ///< The same for all members.
    bool on_gpu;
  };

  struct Contribution {
    Step::Request request;
    Slice slice;  ///< All of the request's length, or in a flow from roots only the member's part.
  };

  TreeClient(Owner& owner, const Config& config, RailTree& rail);

  /// Whether `next` can follow `last` in one operation.
  static bool can_join(const Step::Request& last, const Step::Request& next);
  /// That of an operation which begins with `first`.
  static AggregationHeader header_for(const CollectiveCall& call, const GroupLayout& layout,
                                      const Step::Request& first, Bytes length);
  /// Posts the contributions, end to end, as one operation. It uses the buffer from `place` on.
  void post(const std::vector<Contribution>& contributions, Bytes place);

 private:
  friend class RailTree;

  struct Posted {
    AggregationHeader header;
    Bytes place;
    std::vector<Bytes> lengths;  ///< Of its contributions.
    std::int64_t messages_left;
  };

  struct Message {
    AggregationHeader header;
    Bytes place;
  };

  /// The member's own part if the message has that flow, and otherwise all of it.
  MessagePart own_part_if(AggregationHeader::Flow flow, const AggregationHeader& header) const;
  void stage(const std::vector<Contribution>& contributions, const Posted& operation);
  void send_messages();
  void write(const Message& message, MessagePart part);
  void on_completion(const Completion& completion);
  std::vector<Slice> results_of(const Posted& operation);

  Owner& owner_;
  Config config_;
  RailTree& rail_;
  RegisteredBuffer source_;
  RegisteredBuffer target_;
  std::int64_t operations_posted_ = 0;
  std::int64_t operations_done_ = 0;
  std::int64_t messages_outstanding_ = 0;
  std::optional<Time> waits_since_;
  RingQueue<Message> unsent_;
  RingQueue<Posted> posted_;
};

}  // namespace inflight
