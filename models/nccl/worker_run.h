#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>

#include "models/nccl/pipe.h"

namespace inflight {

class CallRun;
class Strand;

/// One worker of a running kernel, which goes through its steps in order.
///
/// A step waits for its slices and for room in its targets, and then for the loads of its first
/// round. It ends when its warps, its block's loads and stores, and NVLink have all done their
/// parts. With Simple, a fence and a flag then pass the slice on. LL and LL128 have a flag in every
/// line, so a receiver works on a slice while it arrives.
class WorkerRun final : private PipeUser, private SharedResource::Client {
 public:
  /// Opens its pipes. `memory_port` is its block's, or null if it has the block to itself.
  WorkerRun(CallRun& run, int member, Worker worker, SharedResource* memory_port);

  void start();
  /// For a worker that is done. Returns false while a slot that it filled has not come back.
  bool close_if_drained();

  int member() const { return member_; }
  int channel() const { return worker_.channel; }
  Protocol protocol() const { return protocol_; }
  void prefetch_pipes() const;

  bool has_strand() const { return strand_ != nullptr; }
  /// How many rounds its pipes could do without.
  std::int64_t spare_rounds();
  /// What it gives its HCA to send in those rounds.
  Bytes network_bytes(std::int64_t begin, std::int64_t end);
  /// Tells its pipes of rounds that it will not do, and counts what they would have used.
  void leave_out(std::int64_t begin, std::int64_t end);

 private:
  enum class State : std::uint8_t { Idle, AwaitsPipes, Works, AwaitsLastLines };

  struct End {
    Peer peer;
    Pipe* pipe;
    int holder;  ///< The member whose memory is read or written.
  };
  using Ends = boost::container::small_vector<End, 1>;
  /// By whether it sends, the peer and the path.
  using Loads = boost::container::flat_map<std::tuple<bool, int, Peer::Path>, Pipe::Load>;

  void on_slice() override;
  void on_room() override;
  void on_served() override;

  bool streams() const { return protocol_ != Protocol::Simple; }
  const Step& describe(std::int64_t index);
  /// Calls `visit` with one step for each kind among those rounds, and how many it stands for.
  template <class Visit>
  void for_each_kind_of_step(std::int64_t begin, std::int64_t end, const Visit& visit);
  void add_load(const Step& step, std::int64_t times, Loads& loads) const;
  void open_pipes();
  bool find_pipes(const Peers& peers, bool sends, Ends& ends);
  bool is_on_network(const Peer& peer) const;
  Bytes on_network(const Peer& target, Bytes bytes) const;
  void count_operands();
  void prepare(const Step& step);
  void advance();
  void go_to_next_step();
  bool has_no_lines(const Step& step) const;
  void pass_empty_step(const Step& step);
  Time barrier_time() const;
  /// Returns how long it will take.
  Time start_fence();
  void begin_if_ready();
  void move_data();
  /// Counts what the prepared step uses, and calls `use` with each NVLink port and its time there.
  template <class Use>
  void count_use(std::int64_t times, const Use& use);
  void finish_if_done();
  Slice compute(std::vector<Slice> operands);
  void finish_step();

  CallRun& run_;
  SharedResource* memory_port_;
  int member_;
  int gpu_;
  Protocol protocol_;
  State state_ = State::Idle;
  bool has_pipes_ = false;  ///< A plain copy has no connections to set up.
  bool ever_receives_from_network_ = false;
  bool synchronises_ = false;
  bool sends_to_network_ = false;
  bool receives_from_network_ = false;
  int slots_out_ = 0;
  int jobs_left_ = 0;  ///< On shared resources.
  StepShape shape_;
  StepCost cost_;
  Time not_before_ = 0;  ///< The earliest that the step can begin, and later that it can end.
  Time fence_end_ = 0;
  // As in GpuUse.
  Time stepping_ = 0;
  Time working_ = 0;
  Ends sources_;
  Ends targets_;
  Step::Request request_;
  double fill_ = 0;  ///< That of the fullest pipe after its last slice.
  std::int64_t next_ = 0;
  Strand* strand_ = nullptr;
  Worker worker_;
};

}  // namespace inflight
