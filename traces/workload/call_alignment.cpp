#include "traces/workload/call_alignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr int kMaxShift = 64;
/// Fewer shared calls than this can end in step by chance.
constexpr int kConvincingOverlap = 8;

/// The lower median of `values`, which must not be empty. It reorders them.
Time median(std::vector<Time>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

bool agree(const Call& left, const Call& right) {
  return left.kind == right.kind && left.fan == right.fan && left.type == right.type &&
         (left.bytes == right.bytes || left.kind == CollectiveKind::AllToAll);
}

/// How unevenly the ends differ if call k of `first` is call k + shift of `other`. Members finish
/// a collective together, so the right shift shows even among calls of one size.
Time misfit(const CallList& first, const CallList& other, int shift, int least_overlap) {
  const int begin = std::max(0, -shift);
  const int end = std::min(first.size(), other.size() - shift);
  if (end - begin < least_overlap) return kNever;
  std::vector<Time> differences;
  for (int index = begin; index < end; ++index) {
    const Call& left = *first.calls[index];
    const Call& right = *other.calls[index + shift];
    if (!agree(left, right)) return kNever;
    if (left.measured && right.measured) differences.push_back(left.end - right.end);
  }
  if (differences.empty()) return kNever;
  const Time typical = median(differences);
  for (Time& difference : differences) difference = std::abs(difference - typical);
  return median(differences);
}

int best_shift(const CallList& first, const CallList& other) {
  // Without better evidence, captures that end in peace end with the same call.
  const bool ends_whole = !first.rank->cut_at_end && !other.rank->cut_at_end;
  int best = ends_whole ? other.size() - first.size() : 0;
  Time best_misfit = misfit(first, other, best, 1);
  const int overlap = std::max(kConvincingOverlap, std::min(first.size(), other.size()) / 2);
  for (int distance = 0; distance <= kMaxShift; ++distance) {
    for (const int shift : {distance, -distance}) {
      const Time candidate = misfit(first, other, shift, shift == 0 ? 1 : overlap);
      if (candidate < best_misfit / 2) {
        best = shift;
        best_misfit = candidate;
      }
    }
  }
  return best_misfit == kNever ? 0 : best;
}

bool numbered(const CallList& list) {
  // Sends and receives are numbered among all of a rank's, whatever the peer.
  return !list.calls.empty() && all_of(list.calls, [](auto* call) {
    return call->sequence && call->role == Operation::Kind::Collective;
  });
}

std::vector<int> count_early_by_number(const std::vector<CallList>& lists) {
  std::optional<std::int64_t> first_shared;
  for (const CallList& list : lists)
    first_shared = std::max(first_shared, list.calls.front()->sequence);
  const auto count = [&](const CallList& list, auto compare) {
    return static_cast<int>(
        count_if(list.calls, [&](auto* call) { return compare(call->sequence, first_shared); }));
  };
  // Coalesced calls share a number, and a ring buffer can begin among them.
  int kept = std::numeric_limits<int>::max();
  for (const CallList& list : lists) {
    if (list.rank->is_ring_buffer && list.rank->cut_at_start &&
        list.calls.front()->sequence == first_shared)
      kept = std::min(kept, count(list, std::equal_to()));
  }
  std::vector<int> early;
  early.reserve(lists.size());
  for (const CallList& list : lists)
    early.push_back(count(list, std::less()) + std::max(count(list, std::equal_to()) - kept, 0));
  return early;
}

/// For each list, how many calls at its start some other rank did not capture.
std::vector<int> count_early_calls(const std::vector<CallList>& lists, AssumptionLog& assumptions) {
  if (all_of(lists, numbered)) return count_early_by_number(lists);
  const auto any = [&](auto test) { return any_of(lists, test); };
  std::vector<int> early(lists.size());
  if (!any([](const CallList& list) { return list.rank->cut_at_start; })) return early;
  if (lists.front().rank->is_ring_buffer) {
    if (any([](const CallList& list) { return list.calls.empty(); })) {
      for (std::size_t index = 0; index < lists.size(); ++index) early[index] = lists[index].size();
      return early;
    }
    if (lists.front().calls.front()->role == Operation::Kind::Send) {
      const int shift = find_message_shift(lists[0], lists[1], assumptions);
      return {std::max(shift, 0), std::max(-shift, 0)};
    }
  }
  for (std::size_t index = 1; index < lists.size(); ++index) {
    early[index] = best_shift(lists.front(), lists[index]);
  }
  const int least = *std::min_element(early.begin(), early.end());
  for (int& count : early) count -= least;
  return early;
}

/// An empty dump is that of an idle rank, unless another rank has finished a call with it.
void refuse_empty_dump(const std::vector<CallList>& lists, const std::string& where) {
  const auto empty = find_if(lists, [](const CallList& list) {
    return list.rank->is_ring_buffer && list.rank->summary.collectives.empty() &&
           !list.rank->cut_at_start;
  });
  const auto witness = find_if(lists, [](const CallList& list) {
    return !list.calls.empty() && !list.calls.front()->is_unfinished;
  });
  if (empty == lists.end() || witness == lists.end()) return;
  throw InputError(fmt::format(
      "{}: the dump has no entries, but {} has {} with it in {}; set TORCH_FR_BUFFER_SIZE on every "
      "rank, or let one rank stand for all with --mirror N",
      empty->rank->summary.file, witness->rank->summary.file, counted(witness->size(), "call"),
      where));
}

[[noreturn]] void report_missing(const CallList& waiting, const CallList& absent, int index,
                                 const std::string& where) {
  throw StallError(fmt::format(
      "rank {} waits in call #{} of {} ({}) for rank {}, which never makes it: {} has {} there and "
      "{} has {}; capture the same steps on every rank",
      waiting.rank->summary.rank, index + 1, where, describe(*waiting.calls[index]),
      absent.rank->summary.rank, waiting.rank->summary.file, counted(waiting.size(), "call"),
      absent.rank->summary.file, absent.size()));
}

void require_agreement(const CallList& first, const CallList& other, const std::string& where) {
  const bool by_number = numbered(first) && numbered(other);
  for (int index = 0; index < std::min(first.size(), other.size()); ++index) {
    const Call& left = *first.calls[index];
    const Call& right = *other.calls[index];
    if (by_number && left.sequence < right.sequence) report_missing(first, other, index, where);
    if (by_number && left.sequence > right.sequence) report_missing(other, first, index, where);
    if (agree(left, right)) continue;
    throw InputError(fmt::format(
        "the ranks disagree on call #{} of {}: {} has {}, but {} has {}; give captures of the same "
        "steps of one job{}",
        index + 1, where, first.rank->summary.file, describe(left), other.rank->summary.file,
        describe(right),
        first.size() == other.size()
            ? ""
            : fmt::format(" (they make {} and {} calls, so one may be missing)", first.size(),
                          other.size())));
  }
}

}  // namespace

void align_calls(std::vector<CallList>& lists, const std::string& where,
                 AssumptionLog& assumptions) {
  refuse_empty_dump(lists, where);
  const std::vector<int> early = count_early_calls(lists, assumptions);
  for (std::size_t index = 0; index < lists.size(); ++index) {
    std::vector<const Call*>& calls = lists[index].calls;
    const int count = std::min(early[index], lists[index].size());
    calls.erase(calls.begin(), calls.begin() + count);
    assumptions.note("a call made before another rank's capture began is left out", count);
  }

  const auto shorter = [](const CallList& a, const CallList& b) { return a.size() < b.size(); };
  const CallList& longest = *std::max_element(lists.begin(), lists.end(), shorter);
  for (const CallList& list : lists) require_agreement(longest, list, where);
  // A rank that was not cut off has made all its calls, so it cannot have fewer than another.
  for (const CallList& list : lists) {
    if (shorter(list, longest) && !list.rank->cut_at_end) {
      report_missing(longest, list, list.size(), where);
    }
  }
  const int shared = std::min_element(lists.begin(), lists.end(), shorter)->size();
  for (CallList& list : lists) {
    assumptions.note("a call that ran after another rank's capture ended is left out",
                     list.size() - shared);
    list.calls.resize(shared);
  }
}

void ClockAlignment::add(int rank, const Call& call, int other_rank, const Call& other_call) {
  if (rank == other_rank || !call.measured || !other_call.measured) return;
  differences_[rank][other_rank].push_back(call.end - other_call.end);
  differences_[other_rank][rank].push_back(other_call.end - call.end);
}

std::vector<Time> ClockAlignment::starts(AssumptionLog& assumptions) {
  std::vector<Time> starts(differences_.size());
  std::vector<bool> placed(differences_.size());
  const bool has_times = any_of(differences_, [](const auto& each) { return !each.empty(); });
  for (int anchor = 0; anchor < static_cast<int>(differences_.size()); ++anchor) {
    if (placed[anchor]) continue;
    if (anchor > 0 && has_times) {
      assumptions.note("a set of ranks that shares no call with rank 0 starts at time zero");
    }
    placed[anchor] = true;
    std::vector<int> connected{anchor};
    Time earliest = 0;
    for (std::size_t next = 0; next < connected.size(); ++next) {
      const int rank = connected[next];
      for (auto& [other, differences] : differences_[rank]) {
        if (placed[other]) continue;
        placed[other] = true;
        connected.push_back(other);
        starts[other] = std::clamp(starts[rank] + median(differences), -kNever, kNever);
        earliest = std::min(earliest, starts[other]);
      }
    }
    for (const int rank : connected) starts[rank] -= earliest;
  }
  return starts;
}

}  // namespace inflight
