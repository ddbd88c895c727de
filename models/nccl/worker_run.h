#pragma once

#include <boost/container/small_vector.hpp>

#include "models/nccl/pipe.h"

namespace inflight {

class CallRun;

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

 private:
  enum class State : std::uint8_t { Idle, AwaitsPipes, Works, AwaitsLastLines };

  struct End {
    Peer peer;
    Pipe* pipe;
    int gpu;  ///< Whose memory is read or written.
  };
  using Ends = boost::container::small_vector<End, 1>;

  void on_slice() override;
  void on_room() override;
  void on_served() override;

  bool streams() const { return protocol_ != Protocol::Simple; }
  const Step& describe(std::int64_t index);
  void open_pipes();
  bool find_pipes(const Peers& peers, bool sends, Ends& ends);
  void count_operands();
  void go_to_next_step();
  bool has_no_lines(const Step& step) const;
  void pass_empty_step(const Step& step);
  Time barrier_time() const;
  /// Returns how long it will take.
  Time start_fence();
  void begin_if_ready();
  void move_data();
  void use_nvlink();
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
  bool synchronises_ = false;
  bool sends_to_network_ = false;
  bool receives_from_network_ = false;
  int slots_out_ = 0;
  int jobs_left_ = 0;  ///< On shared resources.
  StepShape shape_;
  StepCost cost_;
  Time not_before_ = 0;  ///< The earliest that the step can begin, and later that it can end.
  Time fence_end_ = 0;
  Ends sources_;
  Ends targets_;
  Step::Request request_;
  double fill_ = 0;  ///< That of the fullest pipe after its last slice.
  std::int64_t next_ = 0;
  Worker worker_;
};

}  // namespace inflight
