#include "traces/formats/pytorch/gloo.h"

#include <algorithm>
#include <list>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/io/json.h"

namespace inflight::pytorch {
namespace {

/// Gloo has a few threads, so a call is overtaken by few others.
constexpr int kMaxOvertaken = 256;

std::string name_of_operator(std::string_view name) {
  return letters_of(name.substr(std::min(name.size(), std::string_view("c10d::").size())));
}

bool is_reduce_scatter(const CallRecord& record) {
  return starts_with(record.name, "reducescatter");
}

bool belong_together(const CallRecord& called, const CallRecord& annotated) {
  Call left;
  Call right;
  if (!classify(called.name, left) || !classify(annotated.name, right)) return false;
  // Gloo carries out a reduce-scatter as one all-reduce, or as one for each member.
  if (is_reduce_scatter(called) && right.kind == CollectiveKind::AllReduce) return true;
  return left.role == right.role && left.kind == right.kind && left.fan == right.fan &&
         (!called.elements || !annotated.elements || called.elements == annotated.elements ||
          contains(called.name, "coalesced"));
}

}  // namespace

std::size_t input_position(std::string_view operator_name) {
  const std::string name = name_of_operator(operator_name);
  // These begin with their output. That of a scatter is the share.
  for (const std::string_view stem : {"allgather", "alltoall", "gather", "reducescatter"}) {
    if (starts_with(name, stem)) return 1;
  }
  return 0;
}

CallRecord read_operator(std::string_view operator_name, const boost::json::value& arguments) {
  CallRecord record;
  record.name = name_of_operator(operator_name);
  const std::string& name = record.name;
  if (name == "broadcast" || name == "send" || name == "recv") {
    record.local_peer = integer_of(item_at(arguments, 2));
  } else if (name == "reduce" || name == "gather" || name == "scatter") {
    record.local_peer = integer_of(item_at(arguments, 3));
  } else if (name == "alltoallbase") {
    record.splits = read_list(item_at(arguments, 4));
  }
  for (const boost::json::value& argument : items_of(arguments)) {
    if (const auto truth = truth_of(argument)) record.is_async = truth;
  }
  return record;
}

std::vector<GlooCall> pair_gloo_events(const std::vector<GlooEvent>& operators,
                                       const std::vector<GlooEvent>& annotations, RankTrace& rank,
                                       AssumptionLog& assumptions) {
  std::vector<GlooCall> calls;
  std::list<const GlooEvent*> unpaired;
  const GlooEvent* last_reduce_scatter = nullptr;
  auto next = operators.begin();
  for (const GlooEvent& annotation : annotations) {
    for (; next != operators.end() && next->start <= annotation.start; ++next) {
      // A monitored barrier is messages of its own, which gloo annotates.
      if (next->record.name != "monitoredbarrier") unpaired.push_back(&*next);
    }
    GlooCall& call = calls.emplace_back(GlooCall{annotation.record, &annotation, &annotation});
    auto found = unpaired.begin();
    for (int tried = 0; found != unpaired.end(); ++found) {
      if (++tried > kMaxOvertaken) {
        found = unpaired.end();
        break;
      }
      if (belong_together((*found)->record, annotation.record)) break;
    }
    if (found != unpaired.end()) {
      call.caller = *found;
      unpaired.erase(found);
      if (is_reduce_scatter(call.caller->record)) last_reduce_scatter = call.caller;
    } else if (last_reduce_scatter != nullptr &&
               belong_together(last_reduce_scatter->record, annotation.record)) {
      call.caller = last_reduce_scatter;
    }
    call.record.complete_from(call.caller->record);
  }
  const auto unfinished = static_cast<std::int64_t>(unpaired.size()) + (operators.end() - next);
  assumptions.note("a call that gloo had not finished when the capture ended is left out",
                   unfinished);
  rank.cut_at_end |= unfinished > 0;
  stable_sort_by(calls, [](const GlooCall& each) { return each.caller->start; });
  return calls;
}

void place_in_world(std::vector<GlooCall>& calls, const std::vector<ConfiguredGroup>& groups,
                    const GroupTable& given, int world_size, RankTrace& rank) {
  if (groups.empty() || !given.empty()) return;
  for (const ConfiguredGroup& group : groups) {
    if (group.size == world_size) continue;
    rank.refuse_replay(
        "gloo does not record which of the job's groups a call is in; if all are in one, give it "
        "with --groups, and otherwise replay a flight-recorder dump");
    return;
  }
  for (GlooCall& call : calls) call.record.group.size = world_size;
}

}  // namespace inflight::pytorch
