#include <algorithm>
#include <iterator>
#include <tuple>

#include "models/base/containers.h"
#include "traces/formats/kineto/stages.h"

namespace inflight::kineto {
namespace {

using Kind = HostOperator::Kind;
using pytorch::GlooCall;

/// Longer than Python takes between two operators.
constexpr Time kSilence = 200 * kMicrosecond;
/// A thread that waited goes on within this, on a machine that is not overloaded.
constexpr Time kWakeUp = 300 * kMicrosecond;

/// Stretches of time, added in order of start, and joined where they touch.
class Stretches {
 public:
  void add(const Interval& added) {
    if (list_.empty() || added.start > list_.back().end) list_.push_back(added);
    list_.back().end = std::max(list_.back().end, added.end);
  }

  /// The first that ends after `time`, or null.
  const Interval* next(Time time) const {
    const auto found = std::partition_point(list_.begin(), list_.end(),
                                            [&](const Interval& each) { return each.end <= time; });
    return found == list_.end() ? nullptr : &*found;
  }

  bool holds(Time time) const { return next(time) != nullptr && next(time)->start < time; }

 private:
  std::vector<Interval> list_;
};

/// What the threads that make calls did. Gloo's own threads only carry the calls out.
class HostActivity {
 public:
  HostActivity(const Events& events, const std::vector<GlooCall>& calls) {
    std::vector<bool> makes_calls(events.threads);
    for (const GlooCall& call : calls) {
      makes_calls[call.caller->thread] = true;
      edges_.push_back(call.caller->start);
    }
    for (const HostOperator& each : events.host_operators) {
      if (!makes_calls[each.thread]) continue;
      if (each.kind == Kind::Consumer) consumers_.push_back(each.start);
      if (each.kind == Kind::Call) calling.add(each);
      if (each.kind == Kind::Tensor || each.kind == Kind::Call) busy_.add(each);
      if (!each.is_annotation) computing.add(each);
      edges_.insert(edges_.end(), {each.start, each.end});
    }
    std::sort(edges_.begin(), edges_.end());
    for (const pytorch::Step& step : events.steps) consumers_.push_back(step.start);
    std::sort(consumers_.begin(), consumers_.end());
    const Interval steps = events.step_span.value_or(Interval{kNever, -kNever});
    span_ = {std::min(edges_.front(), steps.start), std::max(edges_.back(), steps.end)};
  }

  Time start() const { return span_.start; }
  Time end() const { return span_.end; }

  /// When the host stood still for a call that it made at `issued`. Profilers record no waits.
  std::optional<Interval> find_wait(const GlooCall& call, Time issued) const {
    const Time ended = call.annotation->end;
    const auto after = std::lower_bound(edges_.begin(), edges_.end(), ended);
    const Time stopped = after == edges_.begin() ? issued : std::max(*std::prev(after), issued);
    const bool did_nothing_else =
        call.caller == call.annotation ? stopped == issued : stopped <= call.caller->end;
    if (!call.record.is_async.value_or(!did_nothing_else)) return Interval{issued, ended};
    if (after == edges_.end()) return Interval{stopped, ended};

    const auto consumer = std::lower_bound(consumers_.begin(), consumers_.end(), ended);
    const Time needed = consumer == consumers_.end() ? kNever : *consumer;
    // Inside an operator, a silence may be compute that happens to outlast the call.
    const Time slack = computing.holds(ended) ? kWakeUp : std::max(ended - stopped, kWakeUp);
    const bool woke = ended - stopped > kSilence && *after - ended <= slack;
    if (!busy_.holds(ended) && (woke || needed - ended <= kWakeUp)) return Interval{stopped, ended};
    // It had ended before its result was needed, but would not have on a slower network.
    if (needed != kNever) return Interval{needed, needed};
    return std::nullopt;
  }

  Stretches computing;
  Stretches calling;

 private:
  Interval span_;
  Stretches busy_;               ///< In an operator that waits for no earlier call.
  std::vector<Time> edges_;      ///< The starts and ends of all operators.
  std::vector<Time> consumers_;  ///< Where results are taken to be needed.
};

/// The host's chain of operations, which follows the captured time.
class Chain {
 public:
  Chain(const HostActivity& host, Program& program)
      : host_(host), program_(program), now_(host.start()) {
    program_.push_back({Operation::Kind::Gap, 0, 0, {}});
  }

  void advance(Time until) {
    while (now_ < until) {
      Time end = until;
      const auto is_inside = [&](const Stretches& stretches) {
        const Interval* next = stretches.next(now_);
        if (next != nullptr) end = std::min(end, next->start <= now_ ? next->end : next->start);
        return next != nullptr && next->start <= now_;
      };
      const bool computes = is_inside(host_.computing);
      const bool calls = is_inside(host_.calling);
      last_ = add(computes && !calls ? Operation::Kind::Compute : Operation::Kind::Gap, end - now_,
                  {last_});
      now_ = end;
    }
  }

  int issue() { return add(Operation::Kind::Gap, 0, {last_}); }

  void wait(int operation, Time until) {
    last_ = add(Operation::Kind::Gap, 0, {last_, operation});
    now_ = std::max(now_, until);
  }

 private:
  int add(Operation::Kind kind, Time duration, std::vector<int> after) {
    return append_to(program_, {kind, 0, duration, std::move(after)});
  }

  const HostActivity& host_;
  Program& program_;
  Time now_;
  int last_ = 0;
};

/// Keeps in `calls` those that the rank replays.
void make_calls(std::vector<GlooCall>& calls, pytorch::CallMaker& maker,
                AssumptionLog& assumptions) {
  std::vector<GlooCall> kept;
  for (GlooCall& each : calls) {
    CallRecord& record = each.record;
    if (record.name == "scatter") {
      // Only the root records the type, and ranks must agree on it.
      Call share;
      if (!record.elements || !pytorch::set_size(record.type, *record.elements, share)) {
        assumptions.note("a gloo scatter has its size from the root's file alone");
      }
      record.type = "byte";
      record.elements = share.bytes;
    }
    std::optional<Call> call = maker.count(record);
    if (!call || maker.has_one_rank(record)) continue;
    call->measured = true;
    call->duration = each.annotation->end - each.annotation->start;
    maker.add(record, std::move(*call), 0);
    kept.push_back(std::move(each));
  }
  calls = std::move(kept);
}

}  // namespace

void read_host_job(const Events& events, const std::optional<Range>& window,
                   const GroupTable& given, pytorch::CallMaker& maker, RankTrace& rank,
                   AssumptionLog& assumptions) {
  AssumptionLog beyond_window;
  std::vector<GlooCall> calls = pytorch::pair_gloo_events(
      events.gloo_operators, events.gloo_annotations, rank, window ? beyond_window : assumptions);
  erase_if(calls,
           [&](const GlooCall& call) { return window && !window->holds(call.caller->start); });
  pytorch::place_in_world(calls, events.groups, given, events.world_size, rank);
  make_calls(calls, maker, assumptions);
  if (calls.empty()) return;
  if (!events.device.empty()) {
    assumptions.note("a rank that uses a GPU and only gloo is replayed by its host's time alone");
  }

  const HostActivity host(events, calls);
  struct Moment {
    Time time;
    std::size_t call;
    std::optional<Time> waits_until;  ///< None where the call is made.
  };
  std::vector<Moment> moments;
  Time issued = 0;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const GlooCall& call = calls[index];
    issued = std::max(issued, std::min(call.caller->end, call.annotation->start));
    moments.push_back({issued, index, std::nullopt});
    if (const auto wait = host.find_wait(call, issued)) {
      moments.push_back({std::max(wait->start, issued), index, wait->end});
    }
    assumptions.note("the wait for an asynchronous gloo call is inferred from the host's activity",
                     call.record.is_async.value_or(true) ? 1 : 0);
    rank.calls[index].end = call.annotation->end - host.start();
  }
  sort_by(moments,
          [](const Moment& each) { return std::tie(each.time, each.call, each.waits_until); });

  Chain chain(host, rank.program);
  for (const Moment& moment : moments) {
    if (window && moment.time > std::max(host.end(), issued)) break;
    chain.advance(moment.time);
    int& operation = rank.calls[moment.call].operation;
    if (moment.waits_until) {
      chain.wait(operation, *moment.waits_until);
    } else {
      operation = chain.issue();
    }
  }
  chain.advance(host.end());
  rank.summary.span = host.end() - host.start();
  for (const Call& call : rank.calls) rank.summary.span = std::max(rank.summary.span, call.end);
}

}  // namespace inflight::kineto
