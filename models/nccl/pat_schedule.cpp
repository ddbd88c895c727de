#include "models/nccl/pat_schedule.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>

#include "models/base/containers.h"
#include "models/nccl/powers_of_two.h"

namespace inflight {
namespace {

int reach_of(int chunk) { return chunk & -chunk; }
int parent_of(int chunk) { return chunk - reach_of(chunk); }

/// The slices that a member's peers have sent by some point of the schedule, and it has not taken.
class Arrivals {
 public:
  explicit Arrivals(int span) : is_waiting_(span) {}

  void add(const std::vector<int>& chunks) {
    for (const int chunk : chunks) is_waiting_[chunk] = true;
    by_reach_[reach_of(chunks.front())].push_back(chunks);
  }

  /// Takes slices from that chunk's connection until it has the chunk. Returns whether it took any.
  bool take_up_to(int chunk, bool moves_data, std::vector<PatSchedule::Move>& moves) {
    if (!is_waiting_[chunk]) return false;
    for (auto& slices = by_reach_[reach_of(chunk)]; is_waiting_[chunk]; slices.pop_front()) {
      for (const int taken : slices.front()) is_waiting_[taken] = false;
      moves.push_back({false, moves_data, reach_of(chunk), std::move(slices.front())});
    }
    return true;
  }

 private:
  std::vector<bool> is_waiting_;  ///< By chunk.
  std::map<int, std::deque<std::vector<int>>> by_reach_;
};

}  // namespace

PatSchedule::PatSchedule(bool reduces, int members, std::int64_t fit, int slots)
    : members_(members), span_(power_of_two_at_least(members)) {
  const int most = power_of_two_at_least(members / 2);
  while (2 * packed_ <= std::min<std::int64_t>(fit, most)) packed_ *= 2;
  stride_ = span_ / std::min(packed_ * power_of_two_at_most(slots), most);
  if (reduces) {
    plan_reduce();
  } else {
    plan_gather();
  }
}

/// A sum takes the farthest chunks first, so that their parents are complete before they are due.
/// That leaves unused places among them, which are sent too.
PatSchedule::Slices PatSchedule::slices_of(int first, int stride, bool reduces) const {
  const int count = span_ / stride;
  Slices slices((count + packed_ - 1) / packed_);
  for (int index = 0; index < count; ++index) {
    const int chunk = first + stride * (reduces ? reversed_bits(count - 1 - index, count) : index);
    if (chunk < members_ || (reduces && packed_ > 1)) slices[index / packed_].push_back(chunk);
  }
  erase_if(slices, [](const std::vector<int>& slice) { return slice.empty(); });
  return slices;
}

/// The far levels double the chunks in flight until the slots are full. Below them, it goes depth
/// first, so that a chunk can leave its slot as early as possible.
void PatSchedule::plan_gather() {
  Arrivals arrivals(span_);
  const auto send = [&](const Slices& slices) {
    for (const std::vector<int>& slice : slices) {
      for (const int chunk : slice) arrivals.take_up_to(parent_of(chunk), false, moves_);
      moves_.push_back({true, true, reach_of(slice.front()), slice});
      arrivals.add(slice);
    }
  };
  for (int reach = span_ / 2; reach >= stride_; reach /= 2)
    send(slices_of(reach, 2 * reach, false));

  const std::function<void(int, int)> send_children = [&](int parent, int farthest) {
    for (int reach = farthest; reach > 1; reach /= 2) {
      send(slices_of(parent + reach, stride_, false));
      send_children(parent + reach, reach / 2);
    }
    send(slices_of(parent + 1, stride_, false));
    // What is left has no children, and is only copied out.
    for (const int first : {parent, parent + 1}) {
      for (int chunk = first; chunk < members_; chunk += stride_)
        arrivals.take_up_to(chunk, true, moves_);
    }
  };
  send_children(0, stride_ / 2);
}

/// The other way round: near levels first, and a slice leaves once its last child is added in.
void PatSchedule::plan_reduce() {
  Arrivals arrivals(span_);
  const auto send = [&](const Slices& slices) {
    for (const std::vector<int>& slice : slices) {
      bool has_added = false;
      for (const int chunk : slice) {
        if (chunk % 2 == 0 && arrivals.take_up_to(chunk + 1, true, moves_)) has_added = true;
      }
      moves_.push_back({true, !has_added, reach_of(slice.front()), slice});
      arrivals.add(slice);
    }
  };
  const auto receive = [&](const Slices& slices) {
    for (const std::vector<int>& slice : slices) arrivals.take_up_to(slice.front(), true, moves_);
  };
  for (int first = stride_ - 1; first > 0; --first) {
    const Slices slices = slices_of(first, stride_, true);
    send(slices);
    if (first % 2 == 0) receive(slices);
  }
  for (int reach = stride_; reach < span_; reach *= 2) {
    const Slices slices = slices_of(reach, 2 * reach, true);
    send(slices);
    receive(slices);
  }
  receive(slices_of(1, stride_, true));
}

std::vector<int> PatSchedule::children_of(int chunk) const {
  const int own_reach = chunk == 0 ? span_ : reach_of(chunk);
  std::vector<int> children;
  const auto add = [&](int reach) {
    if (reach < own_reach && chunk + reach < members_) children.push_back(chunk + reach);
  };
  for (int reach = stride_ / 2; reach > 1; reach /= 2) add(reach);
  for (int reach = stride_; reach < span_; reach *= 2) add(reach);
  add(1);
  return children;
}

}  // namespace inflight
