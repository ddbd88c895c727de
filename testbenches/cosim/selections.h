#pragma once

#include <string>
#include <vector>

#include "testbenches/cosim/tally.h"

namespace inflight {

/// Which instances get RTL, and in which mode.
class Selections {
 public:
  /// Each is BLOCK[@INSTANCE][:shadow|:drive|:model]. INSTANCE is a glob of instances or of what
  /// holds them. Where selections overlap, the last counts. Throws InputError.
  explicit Selections(const std::vector<std::string>& texts);

  bool empty() const { return selections_.empty(); }
  RtlMode mode_for(const std::string& module, const std::string& instance);

  /// The globs of the switches that are chosen whole.
  std::vector<std::string> switches() const;

  /// Throws InputError if a selection has matched no instance, and cannot match one of those that
  /// SHARP makes as it goes.
  void require_all_can_match() const;
  /// The selections that matched nothing, as the user typed them.
  std::vector<std::string> unmatched() const;

 private:
  struct Selection {
    std::string text;
    std::string block;
    std::string instance;
    RtlMode mode = RtlMode::Shadow;
    bool matched = false;
  };

  static Selection parse(const std::string& text);
  /// The instances of a block so far, or for SHARP's the switches that could have one.
  std::vector<std::string> candidates_for(const std::string& block) const;
  bool may_match_later(const Selection& selection) const;

  std::vector<Selection> selections_;
  std::map<std::string, std::vector<std::string>> instances_;  ///< By block.
};

}  // namespace inflight
