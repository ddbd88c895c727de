#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "models/fabric/fabric.h"
#include "models/fabric/reduction_trees.h"
#include "models/nccl/pipe.h"

namespace inflight {

class TreePort;

/// One rail's streaming or low-latency tree, and the queue pairs by which its HCAs use it.
class RailTree {
 public:
  RailTree(Fabric& fabric, const TreePlan& plan, bool is_low_latency);

  Bytes least_memory() const { return tree_.least_memory; }
  bool ends_at(Lid lid, std::uint32_t queue_pair) const {
    return std::any_of(tree_.endpoints.begin(), tree_.endpoints.end(), [&](const Endpoint& end) {
      return end.lid == lid && end.queue_pair == queue_pair;
    });
  }

 private:
  friend class TreePort;

  struct End final : CompletionHandler {
    void on_completion(const Completion& completion) override;
    TreePort* port = nullptr;  ///< The port of the member's current call.
  };

  /// What the checker needs to know of one operation, until all members have taken its result.
  struct Operation {
    std::map<Lid, Lineage::Pointer> contributions;
    std::vector<Slice::Part> result;
    std::size_t members_served = 0;
  };

  std::vector<Slice::Part> result_of(std::uint32_t call, std::int64_t number, Bytes length);

  Fabric& fabric_;
  bool is_low_latency_;
  std::map<int, End> ends_;  ///< By HCA.
  OpenTree tree_;
  std::map<std::pair<std::uint32_t, std::int64_t>, Operation> operations_;  ///< By call and number.
};

/// One head's proxy toward its rail's tree, for the length of a call. Its channels post in strict
/// rotation, so that every member's k-th operation is the same one. A result cannot come before the
/// member's own contribution has gone, so there is no clear-to-send.
class TreePort {
 public:
  struct Config {
    const CollectiveCall& call;
    const GroupLayout& layout;
    const Gpus& gpus;
    int member;
    int depth;
    Time flush_latency;
  };

  TreePort(PipeHost& host, const Config& config, RailTree& rail);

  /// Call it for each channel in order. All channels must have the same number of operations.
  Pipe& add_channel() { return channels_.emplace_back(*this); }
  /// Call it once all channels are open.
  void start();

 private:
  friend class RailTree;

  class Channel final : public Pipe {
   public:
    explicit Channel(TreePort& port);

    void open_sender(const Load& load, PipeUser& user) override;

   private:
    friend class TreePort;

    void carry(Slice slice, const Step& step, Time fence) override;
    Slice deliver() override;
    Bytes offset_of(std::int64_t slice) const { return base_ + slice % depth_ * load_.largest; }

    TreePort& port_;
    Load load_;
    Bytes base_ = 0;  ///< Where its slots begin in the port's two buffers.
    RingQueue<Step::Request> requests_;
    RingQueue<Slice> results_;
    std::int64_t ready_ = 0;
    std::int64_t posted_ = 0;
    std::int64_t taken_ = 0;
    std::int64_t released_ = 0;
  };

  struct Posted {
    Channel* channel;
    Bytes length;
    Bytes received = 0;
    std::int64_t pieces_left;
  };

  void post_ready_operations();
  void begin_operation(Channel& channel);
  void on_completion(const Completion& completion);

  PipeHost& host_;
  Config config_;
  RailTree& rail_;
  int hca_;
  std::deque<Channel> channels_;
  std::optional<RegisteredBuffer> source_;
  std::optional<RegisteredBuffer> target_;
  std::size_t turn_ = 0;
  std::int64_t operations_posted_ = 0;
  std::int64_t operations_done_ = 0;
  std::int64_t pieces_outstanding_ = 0;
  RingQueue<WorkRequest> pieces_;  ///< Of the operation being posted.
  RingQueue<Posted> posted_;
};

}  // namespace inflight
