#pragma once

#include <vector>

#include "models/nccl/group_layout.h"

namespace inflight {

/// A block runs the sends and receives of up to this many rounds at once.
constexpr int kRoundsPerBatch = 8;

/// One member's order of sends and receives. In each round every member sends to one member and
/// receives from one, and no two send to the same. Round 0 is the copy to itself.
///
/// The nodes are cut into equal subgroups of up to eight members. A subgroup sends to all of
/// another before it goes on, and takes them at distances 0, 1, 3, 6 and so on.
class ExchangeSchedule {
 public:
  ExchangeSchedule(const GroupLayout& layout, int member);

  int receiver_in(int round) const { return peer_in(round, +1); }
  int sender_in(int round) const { return peer_in(round, -1); }
  int round_between(int from, int to) const;
  /// Which of `channels`, a power of two, carries that part of a round. Across nodes, the rounds
  /// with one subgroup share their channels.
  int channel_of(int round, int part, int channels) const;

 private:
  struct Place {
    int subgroup;
    int index;
  };

  Place place_of(int member) const;
  int peer_in(int round, int direction) const;

  const GroupLayout& layout_;
  int subgroup_size_;
  std::vector<const int*> subgroups_;  ///< Where each one's members begin.
  std::vector<int> distances_;
  Place own_{};
};

}  // namespace inflight
