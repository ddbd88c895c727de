#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "models/base/errors.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/workload_shape.h"

namespace inflight {
namespace {

/// Covers all ranks with groups of `size` members that are `stride` apart.
struct Tiling {
  int size = 0;
  int stride = 1;
  int first_group = 0;  ///< Index into Workload::groups.

  int tile_of(int rank) const { return rank / (size * stride) * stride + rank % stride; }
  int rank_of(int tile, int member) const {
    return tile / stride * size * stride + tile % stride + member * stride;
  }
};

Tiling tile(const RankTrace& captured, const RecordedGroup& group, int world_size, int ranks) {
  const int size = static_cast<int>(group.ranks.size());
  if (size == world_size) return {ranks};
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("{}: cannot be mirrored: group '{}' (ranks {}) {}",
                                  captured.summary.file, group.name, list_ranks(group.ranks),
                                  cause));
  };
  if (ranks != world_size) {
    throw refusal(fmt::format(
        "is a subgroup, and nothing says how it would grow; use --mirror {}, the captured size",
        world_size));
  }
  const Tiling tiling{size, size > 1 ? group.ranks[1] - group.ranks[0] : 1};
  bool regular = tiling.stride > 0 && world_size % (std::int64_t{size} * tiling.stride) == 0;
  for (int member = 0; regular && member < size; ++member) {
    regular = group.ranks[member] == tiling.rank_of(tiling.tile_of(group.ranks[0]), member);
  }
  if (!regular) throw refusal("does not repeat evenly over the ranks; give a file for each rank");
  return tiling;
}

Collective mirror_call(const Call& call, int own_member, int size, AssumptionLog& assumptions) {
  Collective collective;
  collective.kind = call.kind;
  collective.type = call.type;
  collective.op = call.op;
  collective.bytes = call.bytes;
  if (call.measured) collective.captured = call.duration;
  if (call.peer >= size) {
    assumptions.note("a root beyond the mirrored ranks becomes the first member");
  } else {
    collective.root = std::max(call.peer, 0);
  }
  spread_over_members(call.fan, size, collective);
  if (std::adjacent_find(call.parts.begin(), call.parts.end(), std::not_equal_to()) ==
      call.parts.end()) {
    return collective;
  }
  if (static_cast<int>(call.parts.size()) != size) {
    assumptions.note("an uneven all-to-all, mirrored to another size, sends equal parts");
    return collective;
  }
  // Unrotated, every rank would send its largest part to the same one.
  assumptions.note("each rank of a mirrored uneven all-to-all sends the captured parts, rotated");
  collective.parts.assign(size, std::vector<Bytes>(size));
  for (int from = 0; from < size; ++from) {
    for (int step = 0; step < size; ++step) {
      collective.parts[from][(from + step) % size] = call.parts[(own_member + step) % size];
    }
  }
  return collective;
}

}  // namespace

Workload mirror_rank(const RankTrace& captured, int world_size, int ranks,
                     AssumptionLog& assumptions) {
  const std::string& file = captured.summary.file;
  require_room(captured.program.size() * ranks, fmt::format("{} on {} ranks", file, ranks));
  Workload workload;
  std::vector<Tiling> tilings;
  for (const RecordedGroup& group : captured.groups) {
    Tiling& tiling = tilings.emplace_back(tile(captured, group, world_size, ranks));
    tiling.first_group = static_cast<int>(workload.groups.size());
    const int tiles = ranks / tiling.size;
    for (int index = 0; index < tiles; ++index) {
      Group& copy = workload.groups.emplace_back();
      copy.name = tiles == 1 ? group.name : fmt::format("{}/{}", group.name, index);
      for (int member = 0; member < tiling.size; ++member) {
        copy.ranks.push_back(tiling.rank_of(index, member));
      }
    }
  }

  if (ranks != world_size) {
    assumptions.note(
        "each rank's input and compute stay as captured, though the job's size differs");
  }

  workload.programs.assign(ranks, captured.program);
  workload.unsimulated = captured.unsimulated;
  for (const Call& call : captured.calls) {
    if (call.role != Operation::Kind::Collective) {
      throw InputError(fmt::format(
          "{}: cannot be mirrored: it sends or receives, so its peers do other work than it does; "
          "give a file for each rank",
          file));
    }
    if (call.bytes == 0 && !call.measured && call.kind != CollectiveKind::Barrier) {
      assumptions.note(kEmptyCallNote);
      continue;
    }
    const Tiling& tiling = tilings[call.group];
    const int own_member = member_index(captured.groups[call.group].ranks, captured.summary.rank);
    Collective collective = mirror_call(call, own_member, tiling.size, assumptions);
    const int first = static_cast<int>(workload.collectives.size());
    for (int index = 0; index < ranks / tiling.size; ++index) {
      collective.group = tiling.first_group + index;
      workload.collectives.push_back(collective);
    }
    for (int rank = 0; rank < ranks; ++rank) {
      Operation& operation = workload.programs[rank][call.operation];
      operation.kind = Operation::Kind::Collective;
      operation.index = first + tiling.tile_of(rank);
      operation.duration = 0;
    }
  }
  return workload;
}

}  // namespace inflight
