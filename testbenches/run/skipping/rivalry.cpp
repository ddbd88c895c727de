#include "testbenches/run/skipping/rivalry.h"

#include <boost/container_hash/hash.hpp>

#include "models/base/containers.h"

namespace inflight {
namespace {

/// Calls that overlap for less than this share of the shorter one's time follow each other.
constexpr double kPassing = 0.01;

/// How long `other` may last beside `call`, if it is likely to end that soon. Otherwise 0.
Time time_to_pass(const LiveCall& call, const LiveCall& other, Time now) {
  if (!other.samples || other.last_entry == kNever) return 0;
  const Time time = other.samples->latest_time();
  const double smaller = std::min(work_of(call.planned.call) / work_of(other.planned.call), 1.0);
  const auto most = static_cast<Time>(kPassing * smaller * static_cast<double>(time));
  return std::abs(other.last_entry + time - now) < most ? 2 * most : 0;
}

bool is_in_both(const LiveCall& one, int member, const LiveCall& other) {
  if (one.entries[member] == kNever) return false;
  const std::optional<int> theirs = other.member_on(one.gpu_of(member));
  return theirs && other.entries[*theirs] != kNever;
}

bool are_neighbours(const LiveCall& call, const LiveCall& other) {
  const LiveCall& smaller = other.members() < call.members() ? other : call;
  const LiveCall& larger = &smaller == &other ? call : other;
  bool shares_a_gpu = false;
  for (int member = 0; member < smaller.members() && !shares_a_gpu; ++member)
    shares_a_gpu = larger.member_on(smaller.gpu_of(member)).has_value();
  for (int member = 0; member < call.members() && shares_a_gpu; ++member) {
    if (is_in_both(call, member, other)) return false;
  }
  return shares_a_gpu;
}

void make_rivals(const LiveCall::Pointer& one, const LiveCall::Pointer& other) {
  one->rivals.push_back(other);
  other->rivals.push_back(one);
  erase_if(one->neighbours, [&](const LiveCall::Pointer& each) { return each == other; });
  erase_if(other->neighbours, [&](const LiveCall::Pointer& each) { return each == one; });
}

}  // namespace

void Rivalry::enter(const LiveCall::Pointer& call, int member) {
  const int first = call->is_pair ? 2 : 1;
  if (call->entered < first || call->end != kNever) return;
  if (call->entered > first) {
    for (std::size_t index = call->neighbours.size(); index-- > 0;) {
      const LiveCall::Pointer other = call->neighbours[index];
      if (other->end == kNever && is_in_both(*call, member, *other)) make_rivals(call, other);
    }
    return;
  }
  const Time now = call->entries[member];
  std::vector<LiveCall*> met;
  for (const int place : call->footprint->contended) {
    std::vector<LiveCall*>& users = users_[place];
    for (LiveCall* user : users) {
      if (!std::exchange(user->is_visited, true)) met.push_back(user);
    }
    users.push_back(call.get());
  }
  for (LiveCall* other : met) {
    other->is_visited = false;
    if (are_neighbours(*call, *other)) {
      call->neighbours.push_back(other->shared_from_this());
      other->neighbours.push_back(call);
    } else if (const Time time = time_to_pass(*call, *other, now); time > 0) {
      call->passing.push_back(other->shared_from_this());
      call->passed = std::min(call->passed, now + time);
    } else {
      make_rivals(call, other->shared_from_this());
    }
  }
}

void Rivalry::check_passing(const LiveCall::Pointer& call) {
  for (const LiveCall::Pointer& other : std::exchange(call->passing, {})) {
    if (call->end == kNever && other->end == kNever) make_rivals(call, other);
  }
}

void Rivalry::leave(const LiveCall& call) {
  for (const int place : call.footprint->contended)
    erase_if(users_[place], [&](const LiveCall* user) { return user == &call; });
}

Circumstances Rivalry::circumstances_of(const LiveCall& call, const std::vector<Time>& entries) {
  const Time last = *std::max_element(entries.begin(), entries.end());
  Circumstances circumstances{
      transformed(entries, [last](Time entry) { return last - entry; }), {}, call.previous};
  const auto relative = [&](Time time) { return time == kNever ? kNever : time - call.last_entry; };
  for (const LiveCall::Pointer& rival : call.rivals) {
    const auto [overlap, is_new] =
        overlaps_.try_emplace({call.footprint.get(), rival->footprint.get()});
    if (is_new) overlap->second = overlap_of(*call.footprint, *rival->footprint);
    circumstances.rivals.push_back({boost::hash_value(std::pair(rival->kind, overlap->second)),
                                    relative(rival->last_entry), relative(rival->end)});
  }
  sort_by(circumstances.rivals,
          [](const Circumstances::Rival& rival) { return std::pair(rival.key, rival.begin); });
  return circumstances;
}

}  // namespace inflight
