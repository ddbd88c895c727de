#pragma once

#include <cstdint>
#include <vector>

namespace inflight {

/// One loop of PAT, in which every member deals with one chunk of each member's share.
///
/// Each share travels along a binomial tree of its own, and all members do the same. So a chunk is
/// named by its distance: chunk `d` belongs to the member `d` places on. It passes between the two
/// members that lie the lowest set bit of `d` apart, and at the other one it is the chunk without
/// that bit, its parent.
class PatSchedule {
 public:
  /// One slice, and what a member does with it.
  struct Move {
    bool sends;
    /// False if the chunks are loaded and stored in the same pass as another move's.
    bool moves_data;
    int reach;  ///< How many places away the peer is.
    /// The slice's chunks. One that is not less than the number of members is an unused place.
    std::vector<int> chunks;
  };

  /// `fit` chunks fit one slot of a connection, which has `slots`.
  PatSchedule(bool reduces, int members, std::int64_t fit, int slots);

  const std::vector<Move>& moves() const { return moves_; }
  /// The chunks whose partial sums are added into that one, in their order.
  std::vector<int> children_of(int chunk) const;

 private:
  using Slices = std::vector<std::vector<int>>;

  /// The chunks `first`, `first + stride` and so on, packed into slices.
  Slices slices_of(int first, int stride, bool reduces) const;
  void plan_gather();
  void plan_reduce();

  int members_;
  int span_;        ///< The power of two that holds all members.
  int packed_ = 1;  ///< Chunks in a slice.
  /// Chunks that are this far apart travel at the same time, and fill a connection's slots.
  int stride_;
  std::vector<Move> moves_;
};

}  // namespace inflight
