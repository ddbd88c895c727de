#pragma once

#include <cstdint>
#include <numeric>
#include <string_view>

#include "traces/workload/rank_trace.h"

namespace inflight {

/// The collectives that are replayed as an all-to-all with empty parts.
enum class RootedExchange : std::uint8_t { None, Gather, Scatter };

constexpr std::string_view kRootedExchangeNote =
    "a gather or scatter is an all-to-all in which only the root receives or sends";
/// Mirroring rotates the parts, which would spread the root's load over all ranks.
constexpr std::string_view kMirroredExchangeObstacle =
    "it gathers or scatters, so no rank can stand for another; give a file for each rank";

/// Makes `call` the share of member `own`, where `part` passes between the root and each member.
inline void spread(Call& call, RootedExchange exchange, Bytes part, int members, int own,
                   int root) {
  call.kind = CollectiveKind::AllToAll;
  call.peer = kNone;
  call.parts.assign(members, exchange == RootedExchange::Scatter && own == root ? part : 0);
  if (exchange == RootedExchange::Gather) call.parts[root] = part;
  call.bytes = std::accumulate(call.parts.begin(), call.parts.end(), Bytes{0});
}

}  // namespace inflight
