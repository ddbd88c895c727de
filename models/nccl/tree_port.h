#pragma once

#include <deque>
#include <optional>

#include "models/nccl/pipe.h"
#include "models/nccl/tree_client.h"

namespace inflight {

/// One head's proxy toward its rail's tree, for the length of a call. It joins the slices of eight
/// channels into one operation. These groups post in strict rotation, so that every member's k-th
/// operation is the same one.
class TreePort final : private TreeClient::Owner {
 public:
  static constexpr std::size_t kJoinedChannels = 8;

  struct Config {
    const CollectiveCall& call;
    const GroupLayout& layout;
    const Gpus& gpus;
    int member;
    int depth;
    Time flush_latency;
    bool is_low_latency;
  };

  /// A trial has no `rail`. An operation there takes only its time on the HCA's link.
  TreePort(PipeHost& host, const Config& config, RailTree* rail)
      : host_(host), config_(config), rail_(rail) {}

  /// Call it for each channel in order. All channels must have the same number of slices.
  Pipe& add_channel() { return channels_.emplace_back(*this); }
  /// Call it once all channels are open.
  void start();

 private:
  class Channel final : public Pipe {
   public:
    explicit Channel(TreePort& port);

    void open_sender(const Load& load, PipeUser& user) override;

   private:
    friend class TreePort;

    void carry(Slice slice, const Step& step, Time fence) override;
    Slice deliver() override;

    TreePort& port_;
    Load load_;
    RingQueue<Step::Request> requests_;
    RingQueue<Slice> results_;
    std::int64_t ready_ = 0;
    std::int64_t released_ = 0;
  };

  bool is_ready(std::size_t first, std::size_t end) const;
  void post_ready_operations();
  void post(std::vector<TreeClient::Contribution> contributions);
  void answer_in_trial(const std::vector<TreeClient::Contribution>& contributions);
  void on_results(std::vector<Slice> results) override;
  void count_unacknowledged(int step) override;
  void count_wait(Time time) override { host_.use_of(config_.member).awaiting_operation += time; }

  PipeHost& host_;
  Config config_;
  RailTree* rail_;
  std::deque<Channel> channels_;
  std::optional<TreeClient> client_;
  Bytes round_bytes_ = 0;     ///< The room for one slice of every channel.
  std::int64_t round_ = 0;    ///< How many slices all channels have posted.
  std::size_t turn_ = 0;      ///< The channel that posts next.
  Bytes place_ = 0;           ///< Where in the client's buffer its slice will lie.
  Time link_free_ = 0;        ///< In a trial.
  std::size_t answered_ = 0;  ///< The channel that gets the next result.
};

}  // namespace inflight
