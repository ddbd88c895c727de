#include "models/nccl/exchange_schedule.h"

#include <numeric>

#include "models/nccl/powers_of_two.h"

namespace inflight {
namespace {

int index_in(const std::vector<int>& list, int item) {
  return static_cast<int>(std::find(list.begin(), list.end(), item) - list.begin());
}

}  // namespace

ExchangeSchedule::ExchangeSchedule(const GroupLayout& layout, int member)
    : layout_(layout), subgroup_size_(layout.nodes() > 1 ? kRoundsPerBatch : layout.size()) {
  for (int node = 0; node < layout.nodes(); ++node) {
    const auto members = static_cast<int>(layout.node(node).members.size());
    if (members != subgroup_size_) subgroup_size_ = std::gcd(subgroup_size_, members);
  }
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::vector<int>& members = layout.node(node).members;
    for (std::size_t first = 0; first < members.size(); first += subgroup_size_)
      subgroups_.push_back(&members[first]);
  }
  own_ = place_of(member);
  // The triangular numbers reach every remainder of a power of two.
  const auto subgroups = static_cast<int>(subgroups_.size());
  const int modulus = power_of_two_at_least(subgroups);
  for (int index = 0, distance = 0; index < modulus; ++index) {
    distance = (distance + index) & (modulus - 1);
    if (distance < subgroups) distances_.push_back(distance);
  }
}

ExchangeSchedule::Place ExchangeSchedule::place_of(int member) const {
  const std::vector<int>& members = layout_.node(layout_.node_of(member)).members;
  const int index = index_in(members, member);
  const auto first = std::find(subgroups_.begin(), subgroups_.end(), members.data());
  return {static_cast<int>(first - subgroups_.begin()) + index / subgroup_size_,
          index % subgroup_size_};
}

int ExchangeSchedule::peer_in(int round, int direction) const {
  const auto subgroups = static_cast<int>(subgroups_.size());
  const int subgroup = own_.subgroup + direction * distances_[round / subgroup_size_];
  const int index = own_.index + direction * (round % subgroup_size_);
  return subgroups_[(subgroup + subgroups) % subgroups][(index + subgroup_size_) % subgroup_size_];
}

int ExchangeSchedule::round_between(int from, int to) const {
  const auto subgroups = static_cast<int>(subgroups_.size());
  const Place sender = place_of(from);
  const Place receiver = place_of(to);
  return index_in(distances_, (receiver.subgroup - sender.subgroup + subgroups) % subgroups) *
             subgroup_size_ +
         (receiver.index - sender.index + subgroup_size_) % subgroup_size_;
}

/// With its bits reversed, a count puts the first rounds as far apart as they can be.
int ExchangeSchedule::channel_of(int round, int part, int channels) const {
  const int count = layout_.nodes() > 1 ? round / subgroup_size_ : round;
  return (reversed_bits(count, channels) + part) % channels;
}

}  // namespace inflight
