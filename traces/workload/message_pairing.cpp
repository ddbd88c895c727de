#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "models/base/containers.h"
#include "traces/workload/call_alignment.h"

namespace inflight {
namespace {

/// Whether `test` holds for each send and the receive that `shift` gives it.
template <class Test>
bool all_pairs(const CallList& sends, const CallList& receives, int shift, const Test& test) {
  const int end = std::min(receives.size(), sends.size() - shift);
  for (int index = std::max(0, -shift); index < end; ++index) {
    if (!test(*sends.calls[index + shift], *receives.calls[index])) return false;
  }
  return true;
}

/// p2p_seq_id counts a rank's launches in a group, whatever their peers. So it pairs two ranks'
/// messages only if each of those launches has the other rank for a peer.
bool counts_one_peer(const CallList& list) {
  const Call& first = *list.calls.front();
  std::map<std::int64_t, bool> has_peer;
  for (const Call& call : list.rank->calls) {
    if (call.role == Operation::Kind::Collective || call.group != first.group) continue;
    if (!call.sequence) return false;
    has_peer[*call.sequence] |= call.peer == first.peer;
  }
  // The ring may begin in the middle of a launch.
  return std::all_of(std::next(has_peer.begin()), has_peer.end(),
                     [](const auto& launch) { return launch.second; });
}

bool is_in_pair(const CallList& list) {
  return list.rank->groups[list.calls.front()->group].ranks.size() == 2;
}

bool has_batches(const CallList& list) {
  return any_of(list.rank->calls, [](const Call& call) { return call.joins_previous; });
}

std::optional<int> shift_by_numbers(const CallList& sends, const CallList& receives) {
  if (!counts_one_peer(sends) || !counts_one_peer(receives)) return {};
  const auto first = std::max(sends.calls.front()->sequence, receives.calls.front()->sequence);
  if (sends.calls.back()->sequence < first || receives.calls.back()->sequence < first) {
    // Either they kept no message in common, or they batch differently and so count differently.
    if (!is_in_pair(sends) || has_batches(sends) || has_batches(receives)) return {};
    return sends.size();
  }
  const auto count_up_to_first = [&](const CallList& list) {
    return count_if(list.calls, [&](const Call* call) { return call->sequence <= first; });
  };
  const int shift = static_cast<int>(count_up_to_first(sends) - count_up_to_first(receives));
  const auto have_one_number = [](const Call& send, const Call& receive) {
    return send.sequence == receive.sequence;
  };
  return all_pairs(sends, receives, shift, have_one_number) ? std::optional(shift) : std::nullopt;
}

/// How many of the list's messages stand before each of the rank's collectives, by the group's
/// name and the collective's number.
std::map<std::pair<std::string_view, std::int64_t>, int> count_before_collectives(
    const CallList& list) {
  std::map<std::pair<std::string_view, std::int64_t>, int> counts;
  int before = 0;
  for (const Call& call : list.rank->calls) {
    if (before < list.size() && list.calls[before] == &call) ++before;
    if (call.role == Operation::Kind::Collective && call.sequence)
      counts.try_emplace({list.rank->groups[call.group].name, *call.sequence}, before);
  }
  return counts;
}

/// A message lies on the same side of a collective on both ranks, unless it is asynchronous. So
/// the shift on which most of the collectives agree wins.
std::optional<int> shift_by_collectives(const CallList& sends, const CallList& receives) {
  const auto received = count_before_collectives(receives);
  std::map<int, int> votes;
  for (const auto& [collective, sent] : count_before_collectives(sends)) {
    if (const auto found = received.find(collective); found != received.end())
      ++votes[sent - found->second];
  }
  if (votes.empty()) return {};
  return max_by(votes, [](const auto& each) { return each.second; })->first;
}

/// When a job stands still, hung or at the end of a step, both ends of a message are complete or
/// neither is.
int shift_by_last_completed(const CallList& sends, const CallList& receives) {
  const auto completed = [](const CallList& list) {
    return list.calls.rend() - std::find_if(list.calls.rbegin(), list.calls.rend(),
                                            [](const Call* call) { return !call->is_unfinished; });
  };
  return static_cast<int>(completed(sends) - completed(receives));
}

}  // namespace

int find_message_shift(const CallList& sends, const CallList& receives,
                       AssumptionLog& assumptions) {
  const auto fits = [&](int shift) {
    return all_pairs(sends, receives, shift, [](const Call& send, const Call& receive) {
      return send.bytes == receive.bytes && send.type == receive.type;
    });
  };
  std::optional<int> likelier = shift_by_collectives(sends, receives);
  std::optional<int> other = shift_by_numbers(sends, receives);
  // In a larger group, overwritten messages with a third rank may have advanced the numbers.
  if (is_in_pair(sends)) std::swap(likelier, other);
  if (likelier && fits(*likelier)) return *likelier;
  if (other && fits(*other)) return *other;
  assumptions.note(
      "the messages from one rank to another are paired from the last that each completed, as if "
      "both were dumped at one moment");
  return shift_by_last_completed(sends, receives);
}

}  // namespace inflight
