#include "traces/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "traces/formats/trace_files.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

int find_world_size(const std::vector<RankTrace>& ranks, AssumptionLog& assumptions) {
  const RankTrace* witness = nullptr;
  int needed = ranks.back().summary.rank + 1;
  for (const RankTrace& rank : ranks) {
    for (const RecordedGroup& group : rank.groups) {
      needed = std::max(needed, group.size);
      for (const int member : group.ranks) needed = std::max(needed, member + 1);
    }
    if (rank.world_size == 0) continue;
    if (witness != nullptr && witness->world_size != rank.world_size) {
      throw InputError(fmt::format(
          "{} records a world size of {}, but {} one of {}; keep only one job's files in the "
          "folder",
          witness->summary.file, witness->world_size, rank.summary.file, rank.world_size));
    }
    witness = &rank;
  }
  if (witness == nullptr) {
    assumptions.note("the world size is not recorded, and is the smallest that fits the files");
    return needed;
  }
  if (ranks.back().summary.rank >= witness->world_size) {
    throw InputError(fmt::format("{}: is rank {}, but the world size is {}; correct one of them",
                                 ranks.back().summary.file, ranks.back().summary.rank,
                                 witness->world_size));
  }
  return witness->world_size;
}

/// Launchers fill a host before the next, so with n on each, rank r has GPU r mod n. Zero unless
/// the files show where the numbers start again, or are all there. Processes that are each shown
/// only their own GPU say nothing.
int ranks_per_host_by_device(const std::vector<RankTrace>& ranks, int world_size) {
  int per_host = 0;
  for (const RankTrace& rank : ranks) per_host = std::max(per_host, rank.device + 1);
  const bool is_whole =
      static_cast<int>(ranks.size()) == world_size ||
      (ranks.front().summary.rank == 0 && static_cast<int>(ranks.size()) > per_host &&
       ranks[per_host].summary.rank == per_host);
  if (per_host < 2 || !is_whole) return 0;
  const auto fits = [&](const RankTrace& rank) {
    return rank.device == kNone || rank.device == rank.summary.rank % per_host;
  };
  return all_of(ranks, fits) ? per_host : 0;
}

void find_hosts(const std::vector<RankTrace>& ranks, TraceSummary& summary) {
  std::map<std::string, int> numbers;
  std::vector<int> hosts;
  std::vector<int> sizes;
  for (const RankTrace& rank : ranks) {
    summary.ranks_per_host = std::max(summary.ranks_per_host, rank.ranks_per_host);
    if (rank.host.empty()) continue;
    hosts.push_back(numbers.try_emplace(rank.host, numbers.size()).first->second);
    sizes.resize(numbers.size());
    ++sizes[hosts.back()];
  }
  if (summary.ranks_per_host == 0)
    summary.ranks_per_host = ranks_per_host_by_device(ranks, summary.world_size);
  summary.ranks_per_host = std::min(summary.ranks_per_host, summary.world_size);
  if (hosts.empty() || static_cast<int>(hosts.size()) != summary.world_size) return;
  summary.hosts = std::move(hosts);
  summary.ranks_per_host = *std::max_element(sizes.begin(), sizes.end());
}

TraceSummary summarize(const std::string& path, const TraceFiles& files,
                       AssumptionLog& assumptions) {
  const Reading& reading = files.reading;
  TraceSummary summary;
  summary.format = files.format;
  summary.has_times = reading.has_times;
  summary.gpu = reading.gpu;
  summary.ranks_per_host = reading.ranks_per_host;
  if (reading.workload) {
    summary.world_size = static_cast<int>(reading.workload->programs.size());
    summary.ranks = summarize_ranks(*reading.workload, path);
  } else if (!reading.ranks.empty()) {
    summary.world_size = reading.stands_for_all ? reading.ranks.front().world_size
                                                : find_world_size(reading.ranks, assumptions);
    find_hosts(reading.ranks, summary);
  }
  for (const RankTrace& rank : reading.ranks) {
    if (summary.gpu.empty()) summary.gpu = rank.gpu;
    summary.ranks.push_back(rank.summary);
  }
  if (all_of(summary.ranks, [](const RankSummary& rank) {
        return rank.collectives.empty() && rank.unsimulated.empty();
      })) {
    const std::string obstacle = reading.ranks.empty() ? "" : reading.ranks.front().obstacle;
    throw InputError(fmt::format(
        "{}: no communication was found: {}", path,
        !obstacle.empty() ? obstacle
        : files.format == "kineto"
            ? "there are no NCCL calls or kernels; profile a distributed step with "
              "the NCCL backend, and with CPU and CUDA activities"
            : "it has no collective, send or receive; give a trace of a distributed job"));
  }
  return summary;
}

/// Gives every group its members, and holds the calls against them.
void complete_groups(RankTrace& rank, int world_size) {
  const auto fail = [&](const RecordedGroup& group, const std::string& cause) {
    throw InputError(fmt::format("{}: group '{}' {}", rank.summary.file, group.name, cause));
  };
  for (RecordedGroup& group : rank.groups) {
    if (group.ranks.empty()) {
      if (group.size != 0 && group.size != world_size) {
        fail(group, fmt::format("has {} of the {} ranks, and the file does not say which; capture "
                                "again with PyTorch 2.4 or later",
                                group.size, world_size));
      }
      group.ranks.resize(world_size);
      std::iota(group.ranks.begin(), group.ranks.end(), 0);
    }
    std::vector<int> sorted = group.ranks;
    std::sort(sorted.begin(), sorted.end());
    if (sorted.back() >= world_size || member_index(sorted, rank.summary.rank) == kNone ||
        std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end() ||
        (group.size != 0 && group.size != static_cast<int>(sorted.size()))) {
      fail(group, fmt::format("lists the ranks {}, which does not fit its size, rank {} or a world "
                              "of {}; correct the file or capture again",
                              list_ranks(sorted), rank.summary.rank, world_size));
    }
    if (group.name.empty()) group.name = "ranks " + list_ranks(sorted);
  }
  for (const Call& call : rank.calls) {
    const RecordedGroup& group = rank.groups[call.group];
    if (call.peer >= static_cast<int>(group.ranks.size()) ||
        (!call.parts.empty() && call.parts.size() != group.ranks.size())) {
      fail(group,
           fmt::format("has {} ranks, which does not fit the peer, root or splits of its {}; "
                       "correct the file or capture again",
                       group.ranks.size(), describe(call)));
    }
  }
}

void require_all_ranks(const std::string& path, const std::vector<RankTrace>& ranks,
                       int world_size) {
  std::vector<int> missing;
  auto next = ranks.begin();
  for (int rank = 0; rank < world_size; ++rank) {
    if (next != ranks.end() && next->summary.rank == rank) {
      ++next;
    } else {
      missing.push_back(rank);
    }
  }
  if (!missing.empty()) {
    const bool one = missing.size() == 1;
    throw InputError(fmt::format(
        "{}: {} {} of {} {} missing; give a folder with a file for each rank, or let one rank "
        "stand for all with --mirror {}",
        path, one ? "rank" : "ranks", list_ranks(missing), world_size, one ? "is" : "are",
        world_size));
  }
  if (world_size == 1 && !ranks.front().calls.empty()) {
    throw InputError(fmt::format(
        "{}: is one rank of a job of unknown size; give a folder with a file for each rank, or let "
        "it stand for N ranks with --mirror N",
        path));
  }
}

Workload join_ranks(const std::string& path, Reading reading, int world_size,
                    const TraceOptions& options, AssumptionLog& assumptions) {
  std::vector<RankTrace>& ranks = reading.ranks;
  const bool mirrors = options.mirror || reading.stands_for_all;
  if (mirrors) {
    assumptions.note("a rank's file is not replayed, since the lowest rank is mirrored",
                     static_cast<std::int64_t>(ranks.size()) - 1);
    const auto active = find_if(ranks, [](const RankTrace& rank) { return !rank.calls.empty(); });
    if (active != ranks.end()) ranks.erase(ranks.begin(), active);
    ranks.resize(1);
  }
  for (RankTrace& rank : ranks) {
    if (!rank.obstacle.empty()) {
      throw InputError(fmt::format("{}: cannot be replayed: {}", rank.summary.file, rank.obstacle));
    }
    if (world_size == 0) {
      throw InputError(fmt::format(
          "{}: does not say how many ranks it has; give their number with --mirror N", path));
    }
    complete_groups(rank, world_size);
  }
  if (mirrors) {
    const int mirrored = options.mirror.value_or(world_size);
    if (!reading.stands_for_all)
      assumptions.note("a rank is a mirror of the captured one, so none is late", mirrored);
    // Before mirroring, since the whole may be too large.
    if (options.calls && !ranks.front().calls.empty())
      keep_calls(ranks.front(), *options.calls, assumptions);
    return mirror_rank(ranks.front(), world_size, mirrored, assumptions);
  }
  require_all_ranks(path, ranks, world_size);
  Workload workload = match_ranks(std::move(ranks), assumptions);
  if (options.calls) keep_calls(workload, *options.calls, assumptions);
  return workload;
}

[[noreturn]] void refuse_without_calls(const std::string& path, const Trace& trace) {
  std::vector<std::string> names = trace.workload.unsimulated;
  if (!names.empty()) {
    names.resize(std::min<std::size_t>(names.size(), 4));
    throw InputError(fmt::format(
        "{}: none of its communication records a size, so there is nothing to simulate: it is all "
        "in kernels such as {}; capture a part of the job that calls torch.distributed outside "
        "CUDA graphs",
        path, join(names)));
  }
  if (trace.summary.format == "flight_recorder" && !trace.workload.groups.empty()) {
    throw InputError(fmt::format(
        "{}: the dumps have no call in common; raise TORCH_FR_BUFFER_SIZE, and dump every rank at "
        "the same point of the job",
        path));
  }
  throw InputError(fmt::format(
      "{}: no communication between ranks was found, as when every group has one rank; capture a "
      "job on two or more GPUs, or raise --mirror",
      path));
}

}  // namespace

TraceSummary summarize_trace(const std::string& path, const TraceOptions& options) {
  AssumptionLog assumptions;
  const TraceFiles files = read_trace_files(path, options, assumptions);
  TraceSummary summary = summarize(path, files, assumptions);
  for (const RankTrace& rank : files.reading.ranks) {
    if (!rank.obstacle.empty()) assumptions.note("a file cannot be replayed: " + rank.obstacle);
  }
  summary.assumptions = assumptions.entries();
  return summary;
}

Trace load_trace(const std::string& path, const TraceOptions& options) {
  if (options.mirror && (*options.mirror < 2 || *options.mirror > kMaxRanks)) {
    throw InputError(fmt::format("--mirror {}: give a number of ranks from 2 to {}",
                                 *options.mirror, kMaxRanks));
  }
  AssumptionLog assumptions;
  TraceFiles files = read_trace_files(path, options, assumptions);
  Trace trace;
  trace.summary = summarize(path, files, assumptions);
  if (files.reading.make_workload) {
    trace.workload = files.reading.make_workload(assumptions);
  } else if (!files.reading.workload) {
    trace.workload =
        join_ranks(path, std::move(files.reading), trace.summary.world_size, options, assumptions);
  } else if (options.mirror && *options.mirror != trace.summary.world_size) {
    throw InputError(fmt::format(
        "{}: describes all {} ranks of its job, so none is mirrored; leave --mirror out, or widen "
        "it with --data-parallel N",
        path, trace.summary.world_size));
  } else {
    trace.workload = std::move(*files.reading.workload);
    if (options.calls) keep_calls(trace.workload, *options.calls, assumptions);
  }
  // A profiler trace of only DeepEP, say, still has a step time. No recapture would give it sizes.
  const bool is_all_unsimulated =
      trace.summary.format == "kineto" && !trace.workload.unsimulated.empty();
  if (trace.workload.collectives.empty() && trace.workload.messages.empty() && !is_all_unsimulated)
    refuse_without_calls(path, trace);
  // What such a trace has of compute is incomplete, and would pass for communication.
  for (Program& program : trace.workload.programs) {
    for (Operation& operation : program) {
      if (trace.summary.has_times || operation.kind == Operation::Kind::Gap ||
          operation.duration == 0)
        continue;
      operation.duration = 0;
      assumptions.note(fmt::format("{} was left out, since the trace has no times to rely on",
                                   operation.kind == Operation::Kind::Compute
                                       ? "compute"
                                       : "communication of unknown size"));
    }
  }
  trace.summary.assumptions = assumptions.entries();
  return trace;
}

}  // namespace inflight
