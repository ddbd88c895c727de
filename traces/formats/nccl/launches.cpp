// A log has a line for each call to NCCL, and none for ncclGroupStart or ncclGroupEnd. But opCount
// counts a communicator's launches, so the calls of a group share one. Two launches can share one
// too, since some do not count: sends and receives before NCCL 2.9, any launch that uses shared
// memory alone, and from 2.27 any in which the rank does not use the network.

#include <algorithm>
#include <set>
#include <utility>

#include "traces/formats/nccl/job.h"

namespace inflight::nccl {
namespace {

using Calls = std::vector<LoggedCall>;

/// A message's direction and peer.
std::pair<bool, int> channel_of(const LoggedCall& call) { return {call.sends(), call.peer}; }

bool is_remote(const Job& job, const Gpu& gpu, const LoggedCall& call) {
  const std::map<int, int>& members = job.communicators[call.communicator].members;
  const auto peer = members.find(call.peer);
  return peer != members.end() && job.gpus[peer->second].host != gpu.host;
}

/// Which launches of messages were seen to advance a communicator's opCount.
struct CountedLaunches {
  bool any = false;
  bool local = false;  ///< One whose peers were all on the rank's own host.
};

std::vector<CountedLaunches> observe_counting(const Job& job) {
  struct Run {
    const LoggedCall* last = nullptr;
    bool is_local = true;
  };
  std::vector<CountedLaunches> countings(job.communicators.size());
  for (const Gpu& gpu : job.gpus) {
    std::map<int, Run> runs;
    for (const LoggedCall& call : gpu.calls) {
      if (call.op_count == kNone) continue;
      Run& run = runs[call.communicator];
      if (run.last != nullptr && run.last->op_count != call.op_count) {
        countings[call.communicator].any |= run.last->is_message();
        countings[call.communicator].local |= run.is_local;
        run.is_local = true;
      }
      run.last = &call;
      run.is_local = run.is_local && call.is_message() && !is_remote(job, gpu, call);
    }
  }
  return countings;
}

/// How many of the messages from `first` on are a send to and a receive from each member, with or
/// without the rank itself. Zero if they are not.
std::size_t exchange_length(const Calls& calls, std::size_t first, std::size_t end, int members) {
  const LoggedCall& opening = calls[first];
  // Loops over the members start at the first, or at or after the rank itself.
  if (opening.peer > 1 && opening.peer != opening.member &&
      opening.peer != (opening.member + 1) % members)
    return 0;
  const std::size_t full = 2 * static_cast<std::size_t>(members);
  std::set<std::pair<bool, int>> seen;
  std::size_t others = 0;  // How many come before the first with the rank itself.
  for (std::size_t index = first; index < end && seen.insert(channel_of(calls[index])).second;
       ++index) {
    if (others == index - first && calls[index].peer != opening.member) ++others;
  }
  if (seen.size() == full) return full;
  // Among three ranks, a pipeline's middle stage looks the same.
  return members > 3 && others == full - 2 ? others : 0;
}

/// Marks the groups in a run of messages with one communicator and opCount. Returns how many of the
/// messages had to be guessed at.
std::int64_t split_run(const Job& job, Gpu& gpu, std::size_t first, std::size_t end,
                       CountedLaunches counting) {
  Calls& calls = gpu.calls;
  const int members = job.communicators[calls[first].communicator].size;
  std::int64_t guessed = 0;
  bool counts = counting.local;  // Whether the launch so far would advance opCount.
  std::set<std::pair<bool, int>> launch;
  for (std::size_t index = first; index < end;) {
    const std::size_t exchange = exchange_length(calls, index, end, members);
    LoggedCall& call = calls[index];
    if (index > first && !counts && exchange == 0) {
      // A send may carry what the receive before it brought. The reverse holds nothing up.
      call.joins_previous = !launch.empty() && launch.count(channel_of(call)) == 0 &&
                            (calls[index - 1].sends() || !call.sends());
      ++guessed;
    } else {
      call.joins_previous = index > first && counts && exchange == 0;
    }
    if (!call.joins_previous) launch.clear();
    if (exchange == 0) launch.insert(channel_of(call));
    counts |= counting.any && is_remote(job, gpu, call);
    for (std::size_t more = 1; more < exchange; ++more) calls[index + more].joins_previous = true;
    index += std::max<std::size_t>(exchange, 1);
  }
  return guessed;
}

}  // namespace

void find_launches(Job& job, AssumptionLog& assumptions) {
  const std::vector<CountedLaunches> countings = observe_counting(job);
  std::int64_t guessed = 0;
  for (Gpu& gpu : job.gpus) {
    const Calls& calls = gpu.calls;
    for (std::size_t first = 0, end = 0; first < calls.size(); first = end) {
      const LoggedCall& call = calls[first];
      end = first + 1;
      if (!call.is_message()) continue;
      while (end < calls.size() && calls[end].is_message() &&
             calls[end].communicator == call.communicator && calls[end].op_count == call.op_count)
        ++end;
      guessed += split_run(job, gpu, first, end, countings[call.communicator]);
    }
  }
  assumptions.note(
      "the log does not show whether a send or receive was grouped with the one before it, so only "
      "a send waits for a receive, and any message for one with the same peer and direction",
      guessed);
}

}  // namespace inflight::nccl
