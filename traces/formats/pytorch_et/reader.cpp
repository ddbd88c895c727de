#include "traces/formats/pytorch_et/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/base/text.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch_et/nodes.h"

namespace inflight::pytorch_et {
namespace {

using namespace pytorch;

/// A barrier wraps the all-reduce that carries it out, and an uneven all-gather its broadcasts.
std::vector<HostAction> nccl_actions(Nodes& nodes, const std::optional<Range>& window) {
  std::set<std::int64_t> wrappers;
  for (const CommNode& comm : nodes.comms) {
    if (comm.record.names_a_call()) wrappers.insert(comm.parent);
  }
  std::map<std::int64_t, std::optional<bool>> is_async;
  for (const GlooEvent& each : nodes.operators) is_async[each.start] = each.record.is_async;
  std::vector<HostAction> actions;
  for (CommNode& comm : nodes.comms) {
    if (const auto found = is_async.find(comm.parent); found != is_async.end() && found->second) {
      comm.record.is_async = found->second;
    }
    is_async[comm.id] = comm.record.is_async;
    if (const auto inner = nodes.barriers.find(comm.id); inner != nodes.barriers.end())
      comm.record.complete_from(inner->second);
    if (wrappers.count(comm.id) > 0 || (window && !window->holds(comm.id))) continue;
    actions.push_back(std::move(comm));
  }
  return actions;
}

/// Whether the call's rank is the caller's own member index, and no root or peer.
bool records_caller(const CallRecord& record) {
  Call call;
  return record.local_peer >= 0 && classify(record.name, call) && call.fan == Call::Fan::None &&
         (call.kind == CollectiveKind::AllReduce || call.kind == CollectiveKind::AllGather ||
          call.kind == CollectiveKind::ReduceScatter || call.kind == CollectiveKind::AllToAll);
}

class Reader final : public RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    Nodes nodes = read_nodes(file);
    RankTrace rank;
    rank.summary.file = file.path();
    rank.summary.rank = kNone;
    rank.world_size = nodes.world_size;
    rank.device = nodes.device;
    const auto window = choose_steps(nodes.steps, options_.steps, file.path(), rank.summary.steps);
    CallMaker maker(rank, given_groups_, "capture again with a newer PyTorch", assumptions_);
    maker.configure(nodes.groups);

    std::vector<HostAction> actions;
    if (!nodes.comms.empty()) {
      actions = nccl_actions(nodes, window);
      assumptions_.note("a gloo call beside NCCL's is not replayed",
                        static_cast<std::int64_t>(nodes.gloo_annotations.size()));
      assumptions_.note(kUnseenGraphNote);
      find_rank(actions, maker, rank);
    } else if (nodes.nccl_annotations > 0) {
      maker.fail("its NCCL calls have no record_param_comms; capture again with PyTorch 2");
    } else {
      std::vector<GlooCall> calls =
          pair_gloo_events(nodes.operators, nodes.gloo_annotations, rank, assumptions_);
      place_in_world(calls, nodes.groups, given_groups_, nodes.world_size, maker);
      for (GlooCall& call : calls) {
        if (window && !window->holds(call.caller->start)) continue;
        actions.push_back({std::move(call.record), std::nullopt, std::nullopt});
      }
    }
    build_untimed_program(actions, maker, rank, assumptions_);
    const auto symmetric =
        std::count_if(nodes.symmetric_calls.begin(), nodes.symmetric_calls.end(),
                      [&](std::int64_t id) { return !window || window->holds(id); });
    if (symmetric > 0) {
      report_missing_calls("it communicates through symmetric memory, which is not modelled",
                           is_material(symmetric, static_cast<std::int64_t>(rank.calls.size())),
                           options_, rank, assumptions_);
    }
    reading_.has_times = false;
    reading_.ranks.push_back(std::move(rank));
  }

  Reading finish() override {
    explain_no_calls(
        "it has no collective, send or receive, and an execution trace never has those that a CUDA "
        "graph replays; capture a distributed job with CUDA graphs turned off");
    Reading reading = RankReader::finish();
    if (reading.ranks.size() == 1 || options_.groups) return reading;
    for (RankTrace& rank : reading.ranks) {
      for (const std::int64_t member : members_of_unknown_groups_[rank.summary.file]) {
        if (member == rank.summary.rank || !rank.obstacle.empty()) continue;
        rank.obstacle = fmt::format(
            "rank {} is member {} of a group whose ranks are not recorded; give them with --groups",
            rank.summary.rank, member);
      }
    }
    return reading;
  }

 private:
  /// The file gives only the caller's place in each group.
  void find_rank(const std::vector<HostAction>& actions, const CallMaker& maker, RankTrace& rank) {
    for (const HostAction& action : actions) {
      if (!records_caller(action.record) || maker.has_one_rank(action.record)) continue;
      const std::int64_t member = action.record.local_peer.value_or(0);
      const RecordedGroup group = maker.group_of(action.record);
      if (member < static_cast<std::int64_t>(group.ranks.size())) {
        rank.summary.rank = group.ranks[member];
      } else if (member < group.size && group.size == rank.world_size) {
        rank.summary.rank = static_cast<int>(member);
      } else {
        members_of_unknown_groups_[rank.summary.file].insert(member);
      }
    }
  }

  std::map<std::string, std::set<std::int64_t>> members_of_unknown_groups_;  ///< By file.
};

bool recognizes(std::string_view head) {
  return trim(head).substr(0, 1) == "{" && has_key(head, "nodes") &&
         !has_key(head, "traceEvents") &&
         (has_key(head, "schema") || has_key(head, "op_schema") || has_key(head, "ctrl_deps"));
}

}  // namespace

TraceFormat format() {
  return {"pytorch_et", recognizes, new_reader<Reader>, TraceFormat::kSteps | TraceFormat::kGroups};
}

}  // namespace inflight::pytorch_et
