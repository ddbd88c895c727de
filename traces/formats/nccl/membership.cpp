#include "traces/formats/nccl/membership.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight::nccl {
namespace {

/// Before NCCL 2.24, all splits of one parent and colour look alike, so they are told apart by
/// their number on each GPU.
enum class Counting : std::uint8_t {
  AmongAlike,  ///< Right if a colour always means the same GPUs.
  AmongAll,    ///< Right if every GPU takes part in every split.
};

struct Joining {
  std::vector<Communicator> communicators;
  std::vector<int> numbers;  ///< Each membership's communicator.
  std::int64_t anonymous = 0;
  bool has_clash = false;
};

Joining join_by(Counting counting, const std::vector<Membership>& memberships) {
  Joining joining;
  std::map<std::tuple<int, std::string, int>, int> counts;
  std::map<std::pair<std::string, int>, int> known;
  for (const Membership& own : memberships) {
    const int next = static_cast<int>(joining.communicators.size());
    if (own.member == kNone) {
      joining.numbers.push_back(next);
      joining.communicators.push_back(
          {own.identity,
           own.size,
           {},
           fmt::format("a communicator has no 'Init COMPLETE' line, so its members are unknown; "
                       "{}, and give the log from its start",
                       kHowToCapture)});
      continue;
    }
    std::string name = own.identity.empty() ? "of " + counted(own.size, "rank") : own.identity;
    if (own.parent != kNone) {
      name = fmt::format("{}/{}", joining.communicators[joining.numbers[own.parent]].name, name);
    }
    const int ordinal = counting == Counting::AmongAll ? ++counts[{own.gpu, "", 0}]
                                                       : ++counts[{own.gpu, name, own.size}];
    if (ordinal > 1) name += fmt::format(" #{}", ordinal);
    const auto [entry, added] = known.try_emplace({name, own.size}, next);
    if (added) joining.communicators.push_back({name, own.size, {}, {}});
    if (added && own.identity.empty()) ++joining.anonymous;
    joining.numbers.push_back(entry->second);
    Communicator& communicator = joining.communicators[entry->second];
    if (own.position.nodes > 0) communicator.positions[own.member] = own.position;
    if (communicator.members.try_emplace(own.member, own.gpu).second) continue;
    joining.has_clash = true;
    communicator.obstacle = fmt::format(
        "two GPUs are rank {} of communicator {}; give the logs of one job, from NCCL {} or later "
        "if it has several groups of one size",
        own.member, name, own.identity.empty() ? "2.16.2" : "2.24.3");
  }
  return joining;
}

/// For each GPU, a number that it shares with all those that a chain of commIds links it to. kNone
/// if it has no commId.
std::vector<int> find_runs(const std::vector<Membership>& memberships, std::size_t gpus) {
  std::vector<int> runs(gpus, kNone);
  const auto run_of = [&](int gpu) {
    while (runs[gpu] != gpu) gpu = runs[gpu] = runs[runs[gpu]];
    return gpu;
  };
  std::map<std::string_view, int> first_members;
  for (const Membership& own : memberships) {
    if (own.member == kNone || own.parent != kNone || own.identity.empty()) continue;
    if (runs[own.gpu] == kNone) runs[own.gpu] = own.gpu;
    const int other = run_of(first_members.try_emplace(own.identity, own.gpu).first->second);
    runs[run_of(own.gpu)] = other;
  }
  for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
    if (runs[gpu] != kNone) runs[gpu] = run_of(static_cast<int>(gpu));
  }
  return runs;
}

}  // namespace

void join_runs(std::vector<Membership>& memberships, Job& job, AssumptionLog& assumptions) {
  struct Rank {
    int gpu = 0;
    int first_member = 0;  ///< Its rank in its first communicator.
    std::set<int> runs;
  };
  const std::vector<int> runs = find_runs(memberships, job.gpus.size());
  std::map<std::pair<std::string, std::int64_t>, std::vector<Rank>> by_device;
  std::vector<Gpu> joined;
  std::vector<int> numbers(job.gpus.size(), kNone);
  for (Membership& own : memberships) {
    int& number = numbers[own.gpu];
    if (number == kNone) {
      Gpu& gpu = job.gpus[own.gpu];
      const int run = runs[own.gpu];
      std::vector<Rank>& ranks = by_device[{gpu.host, gpu.place}];
      const auto is_free = [&](const Rank& rank) {
        return run != kNone && rank.runs.count(run) == 0;
      };
      auto earlier = find_if(ranks, [&](const Rank& rank) {
        return own.member != kNone && rank.first_member == own.member &&
               (run == kNone || is_free(rank));
      });
      // On a device that several ranks seem to share, only the same rank continues one.
      if (earlier == ranks.end() && ranks.size() == 1 && is_free(ranks[0])) earlier = ranks.begin();
      if (earlier == ranks.end()) {
        number = static_cast<int>(joined.size());
        ranks.push_back({number, own.member, {run}});
        joined.push_back(std::move(gpu));
      } else {
        assumptions.note(
            "a further process on a GPU, as from another run, continues the same rank");
        number = earlier->gpu;
        earlier->runs.insert(run);
        joined[number].continue_with(std::move(gpu));
      }
    }
    own.gpu = number;
  }
  job.gpus = std::move(joined);
}

void join_memberships(const std::vector<Membership>& memberships, Job& job,
                      AssumptionLog& assumptions) {
  Joining joining = join_by(Counting::AmongAlike, memberships);
  if (joining.has_clash) {
    Joining other = join_by(Counting::AmongAll, memberships);
    if (!other.has_clash) {
      joining = std::move(other);
      assumptions.note("communicators that look alike are told apart by their order on each GPU");
    }
  }
  assumptions.note("a communicator has no commId, so its members are joined by order and size",
                   joining.anonymous);
  job.communicators = std::move(joining.communicators);
  for (Gpu& gpu : job.gpus) {
    for (LoggedCall& call : gpu.calls) call.communicator = joining.numbers[call.communicator];
  }
}

}  // namespace inflight::nccl
