#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/gpu/gpus.h"

namespace inflight {

struct CallCounts;

/// All that can make one call of a kind go otherwise than another. Times count from the entry of
/// its last member.
struct Circumstances {
  /// Another call that contended with it.
  struct Rival {
    std::uint64_t key;  ///< Its kind, and the places that they share.
    Time begin;         ///< Each is kNever if it had not come yet.
    Time end;
  };

  std::vector<Time> leads;     ///< By member: how long it waited for the last.
  std::vector<Rival> rivals;   ///< By key, and then by `begin`.
  std::uint64_t previous = 0;  ///< The kind of the call that its first HCA served before.
};

/// One simulated call.
struct CallSample {
  Circumstances circumstances;
  std::vector<Time> exits;  ///< By member.
  /// Whether it kept one pace for so long that most of its rounds were left out.
  bool was_steady = false;
  /// Whether it may be repeated before another sample has confirmed it.
  bool stands_alone = false;
  /// Whether flow control held it back. Its time then depends on the credits that were left over.
  bool was_stalled = false;
  std::vector<GpuUse> uses = {};
  std::shared_ptr<const CallCounts> counts = nullptr;

  // SampleSet fills these in.
  Time first_exit = 0;
  Time mean_exit = 0;
  Time last_exit = 0;
};

/// The samples of one kind of call, and whether they tell how the next will go.
class SampleSet {
 public:
  using Sample = std::shared_ptr<const CallSample>;

  struct Sort {
    bool can_wait;  ///< No member can end before the last has come, however late that is.
    bool is_pair;   ///< As in LiveCall.
    /// Its sender may end long before its receiver, so each end is looked up by itself.
    bool is_message;
  };

  explicit SampleSet(const Sort& sort) : sort_(sort) {}

  /// The exit that a look-up is to decide. Only a message needs the second.
  using Exit = Time CallSample::*;
  static constexpr Exit kFirst = &CallSample::first_exit;
  static constexpr Exit kLast = &CallSample::last_exit;

  /// Whether samples are still worth their cost.
  bool wants_samples() const;
  /// A measured call's first member has left after `time`, so its sample will soon be added.
  void expect(Time time) { first_time_ = time; }
  /// How long the call that ended last contended, or 0.
  Time latest_time() const { return latest_time_; }
  void note_end(Time time) { latest_time_ = time; }
  /// `allowance` is as in Question.
  void add(CallSample sample, Time allowance);
  /// Whether the samples could have stood for the last one that was added.
  bool last_agreed() const { return last_agreed_; }
  Time shortest() const { return shortest_; }

  /// Whether a call is likely to be repeated from a sample, so that its members should be held.
  bool is_promising() const { return credit_ > 0 || (taken_ == 0 && first_time_ > 0); }
  /// How long the first member of such a call may be held for the last, or kNever.
  Time patience(int member) const;
  /// Once they have waited so long, members have done all that they can without the rest.
  Time settling_time() const;
  /// How long after its last entry a held call should first be looked up.
  Time first_look() const;

  /// Of a held call.
  struct Question {
    Circumstances circumstances;
    Time elapsed;  ///< Since its last entry.
    Exit exit;
    Time allowance;  ///< The doubt that an answer may have.
    bool is_only;    ///< No other call could add a sample meanwhile.
  };
  struct Answer {
    Sample sample;  ///< The call is to end as this one did.
    /// Otherwise, when to ask again. If that is kNever too, the call must be simulated.
    Time again = kNever;
    /// How far the sample may be off, if the samples do not agree.
    Time doubt = 0;
  };
  Answer look_up(const Question& question);
  /// A held call had to be simulated after all.
  void note_miss();

 private:
  struct Near {
    const Sample* sample;
    double distance;  ///< As a share of its time.
  };

  double distance(const Circumstances& circumstances, const CallSample& sample, Time elapsed) const;
  std::vector<Near> near(const Circumstances& circumstances, Time elapsed, Exit exit) const;
  bool agree(const std::vector<Near>& samples, Exit exit) const;
  /// Those of them that may stand for the call, if any.
  std::vector<Near> trusted(const std::vector<Near>& samples, Exit exit) const;
  bool lies_among(const std::vector<Near>& samples, Exit exit) const;
  Time doubt_of(const std::vector<Near>& samples, Exit exit) const;
  void note_hit();

  Sort sort_;
  std::vector<Sample> samples_;
  Time earliest_exit_ = kNever;
  Time shortest_ = kNever;
  Time first_time_ = 0;  ///< Until there is a sample: how long a call took that is just ending.
  Time latest_time_ = 0;
  bool last_agreed_ = false;
  int credit_ = 0;
  std::int64_t taken_ = 0;
  std::int64_t hits_ = 0;
  std::int64_t repeats_ = 0;
  std::int64_t next_check_ = 0;  ///< The count of repeats at which one is simulated again.
};

}  // namespace inflight
