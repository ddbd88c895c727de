#pragma once

#include <deque>

#include "models/base/twin_client.h"
#include "models/kernel/scheduler.h"
#include "models/link/vl_arbiter_block.h"
#include "models/switch/input_queued/crossbar.h"

namespace inflight {

struct SwitchParts;

/// The twins of the arbiters that choose a lane for each output of a crossbar, as PORT.crossbar.
///
/// A twin that drives is asked so early that its answer is there when the output comes free, and
/// otherwise the output waits for it. Where packets cross faster than it answers, several questions
/// are under way, on the guess that the same lanes go on contending. It charges a lane as it
/// answers, so that lane keeps its grant until a packet has used it.
class LaneTwins final : public Crossbar::LaneChooser {
 public:
  /// Null if no output has a twin. Otherwise the crossbar consults it from now on.
  static std::unique_ptr<LaneTwins> make(const SwitchParts& parts, Crossbar& crossbar);
  LaneTwins(const SwitchParts& parts, const Crossbar& crossbar);

  bool drives(int output) const override {
    return outputs_[output].twin && outputs_[output].twin->drives();
  }
  unsigned choose(int output, unsigned lanes, Time cycle_end) override;
  void on_grant(int output, VirtualLane lane, bool was_contested) override;

 private:
  struct Output {
    Output(LaneTwins& its_owner, int its_index) : owner(its_owner), index(its_index) {}
    void on_due() { owner.ask_ahead(*this); }

    LaneTwins& owner;
    int index;
    std::unique_ptr<TwinClient<VlArbiterBlock>> twin;
    VlArbiterBlock::Request contest{};  ///< The latest.
    PacketLabel about;
    std::vector<VirtualLane> grants;  ///< Those not used yet, oldest first.
    int unanswered = 0;
    unsigned last_asked = 0;  ///< The contenders of the latest question.
    Time next_question = 0;
    MemberEvent<Output, &Output::on_due> ahead{*this, Event::Kind::Arbitration};
  };

  /// Of `lanes`, those that could cross before `cycle_end`.
  void note_contest(Output& output, unsigned lanes, Time cycle_end) const;
  /// The lane of the oldest grant to one of its contenders, as a mask.
  static unsigned standing_grant(const Output& output);
  void ask(Output& output);
  /// Unless a question that is under way will do.
  void ask_if_needed(Output& output);
  void ask_ahead(Output& output);
  /// How long before its output comes free a twin is asked.
  Time lead(const Output& output) const;

  const Crossbar& crossbar_;
  Scheduler& scheduler_;
  Time cycle_;
  std::shared_ptr<const LaneTables> tables_;
  std::deque<Output> outputs_;
};

}  // namespace inflight
