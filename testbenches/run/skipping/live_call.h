#pragma once

#include "testbenches/run/skipping/sample_set.h"
#include "testbenches/run/skipping/simulated_calls.h"

namespace inflight {

/// A call from its first member's entry to its last one's exit.
struct LiveCall : std::enable_shared_from_this<LiveCall> {
  using Pointer = std::shared_ptr<LiveCall>;
  enum class Mode : std::uint8_t { Held, Repeated, Simulated };

  LiveCall(const PlannedCall& its_plan, Communicator& its_communicator, JobClock& clock,
           std::function<void(const Pointer&)> wake)
      : planned(its_plan),
        communicator(its_communicator),
        entries(members(), kNever),
        on_exits(members()),
        alarm(clock, [this, wake = std::move(wake)] { wake(shared_from_this()); }) {}

  int members() const { return planned.call.members; }
  bool is_message() const { return planned.call.is_message; }
  int gpu_of(int member) const { return communicator.layout().gpu_of(member); }
  std::optional<int> member_on(int gpu) const {
    for (int member = 0; member < members(); ++member) {
      if (gpu_of(member) == gpu) return member;
    }
    return {};
  }
  Time first_entry() const { return *std::min_element(entries.begin(), entries.end()); }

  const PlannedCall& planned;
  Communicator& communicator;
  std::shared_ptr<const Footprint> footprint;
  std::uint64_t kind = 0;
  std::uint64_t previous = 0;          ///< As in Circumstances.
  std::shared_ptr<SampleSet> samples;  ///< Null if there is no other call of its kind.
  std::int64_t era = 0;
  std::int64_t number = 0;  ///< In the order of first entries.
  /// It has two members, and one does next to nothing without the other.
  bool is_pair = false;
  Mode mode = Mode::Held;

  std::vector<Time> entries;  ///< By member.
  std::vector<std::function<void()>> on_exits;
  std::optional<int> released;  ///< The end of a message that left while the other was held.
  int entered = 0;
  int exited = 0;
  Time last_entry = kNever;
  /// When it stops contending: a message at its last exit, and a collective at its first.
  Time end = kNever;
  std::vector<Pointer> rivals;
  /// Calls that contend for its places and share a GPU with it. They are rivals only once that GPU
  /// is in both, and otherwise follow each other.
  std::vector<Pointer> neighbours;
  /// Calls that were about to end when it began. They become its rivals if they last until
  /// `passed`.
  std::vector<Pointer> passing;
  Time passed = kNever;
  bool is_visited = false;  ///< Only during a search.

  SimulatedCalls::Call* simulation = nullptr;
  bool is_measured = false;
  bool is_distorted = false;  ///< It did not meet other calls at the right times.
  bool has_missed = false;    ///< It was held, and no sample could stand for it.
  bool follows = false;       ///< It is held until calls like it have been simulated.
  SampleSet::Sample sample;   ///< Of a repeated call, unless it has since been simulated.
  std::multimap<Time, int> exits_due;
  JobClock::Alarm alarm;
};

}  // namespace inflight
