#include "traces/workload/window.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "traces/workload/workload_check.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

constexpr std::string_view kLeftOutNote = "a call outside the chosen part is left out";

/// Which calls stay.
struct Choice {
  std::vector<bool> collectives;
  std::vector<bool> messages;

  std::vector<bool>::reference of(const Operation& operation) {
    return (operation.kind == Kind::Collective ? collectives : messages).at(operation.index);
  }
};

/// Returns the new index of each, or kNone.
template <class Item>
std::vector<int> keep_items(std::vector<Item>& items, const std::vector<bool>& stays) {
  std::vector<Item> kept;
  std::vector<int> places(items.size(), kNone);
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (!stays[index]) continue;
    places[index] = static_cast<int>(kept.size());
    kept.push_back(std::move(items[index]));
  }
  items = std::move(kept);
  return places;
}

/// The others become empty gaps, so what followed them stays in order. Returns whether any is left.
bool keep_chosen(Workload& workload, const Choice& choice, AssumptionLog& assumptions) {
  const std::vector<int> collectives = keep_items(workload.collectives, choice.collectives);
  const std::vector<int> messages = keep_items(workload.messages, choice.messages);
  for (Program& program : workload.programs) {
    for (Operation& operation : program) {
      if (!operation.communicates()) continue;
      operation.index =
          (operation.kind == Kind::Collective ? collectives : messages)[operation.index];
      if (operation.index == kNone) operation = {Kind::Gap, 0, 0, std::move(operation.after)};
    }
  }
  const std::size_t kept = workload.collectives.size() + workload.messages.size();
  assumptions.note(kLeftOutNote,
                   static_cast<std::int64_t>(collectives.size() + messages.size() - kept));
  return kept > 0;
}

void require_no_triggers(const Workload& workload) {
  if (!workload.triggers.empty())
    throw InputError(
        "a part of a workload with triggers cannot be replayed; leave --window and --calls out");
}

[[noreturn]] void refuse_calls(Range calls, std::size_t most) {
  throw InputError(
      fmt::format("--calls begins at {}, but no rank makes more than {}; choose earlier ones",
                  calls.first, most));
}

}  // namespace

void keep_window(Workload& workload, Range window, AssumptionLog& assumptions) {
  require_no_triggers(workload);
  const WorkloadTimes times = captured_times(workload);
  Choice choice;
  const auto is_inside = [&](Time time) { return window.first <= time && time < window.last; };
  for (const Time time : times.collectives) choice.collectives.push_back(is_inside(time));
  for (const Time time : times.messages) choice.messages.push_back(is_inside(time));
  for (std::size_t rank = 0; rank < workload.programs.size(); ++rank) {
    for (std::size_t position = 0; position < workload.programs[rank].size(); ++position) {
      Time& duration = workload.programs[rank][position].duration;
      const Time start = times.operations[rank][position];
      duration = std::max<Time>(
          std::min(start + duration, window.last) - std::max(start, window.first), 0);
    }
  }
  if (!keep_chosen(workload, choice, assumptions)) {
    throw InputError(
        fmt::format("--window: no call starts in it; the trace lasts {}, so choose another",
                    readable_time(times.end)));
  }
}

CallNumbers call_numbers(const Workload& workload) {
  CallNumbers numbers{std::vector<std::int64_t>(workload.collectives.size()),
                      std::vector<std::int64_t>(workload.messages.size())};
  for (const Program& program : workload.programs) {
    std::int64_t number = 0;
    for (const Operation& operation : program) {
      if (!operation.communicates()) continue;
      ++number;
      std::int64_t& own =
          (operation.kind == Kind::Collective ? numbers.collectives : numbers.messages)
              .at(operation.index);
      if (own == 0) own = number;
    }
  }
  return numbers;
}

void keep_calls(Workload& workload, Range calls, AssumptionLog& assumptions) {
  require_no_triggers(workload);
  const CallNumbers numbers = call_numbers(workload);
  Choice choice;
  for (const std::int64_t number : numbers.collectives)
    choice.collectives.push_back(calls.holds(number));
  for (const std::int64_t number : numbers.messages) choice.messages.push_back(calls.holds(number));
  std::size_t most = 0;
  for (Program& program : workload.programs) {
    std::int64_t number = 0;
    // Work belongs to the next call, and that after the last one to it.
    bool stays = false;
    auto undecided = program.begin();
    const auto settle = [&](Program::iterator end) {
      for (; undecided != end; ++undecided) undecided->duration *= stays ? 1 : 0;
    };
    for (auto operation = program.begin(); operation != program.end(); ++operation) {
      if (!operation->communicates()) continue;
      ++number;

      stays = choice.of(*operation);
      settle(operation);
    }
    settle(program.end());
    most = std::max<std::size_t>(most, number);
  }
  if (!keep_chosen(workload, choice, assumptions)) refuse_calls(calls, most);
}

void keep_calls(RankTrace& rank, Range calls, AssumptionLog& assumptions) {
  const auto count = static_cast<std::int64_t>(rank.calls.size());
  if (calls.first > count) refuse_calls(calls, count);
  const int begin = calls.first == 1 ? 1 : rank.calls[calls.first - 2].operation + 1;
  const int end = calls.last >= count ? static_cast<int>(rank.program.size())
                                      : rank.calls[calls.last - 1].operation + 1;
  rank.calls.resize(std::min(calls.last, count));
  rank.calls.erase(rank.calls.begin(), rank.calls.begin() + calls.first - 1);
  assumptions.note(kLeftOutNote, count - static_cast<std::int64_t>(rank.calls.size()));

  const auto moved = [&](int index) {
    return index >= begin && index < end ? index - begin + 1 : 0;
  };
  rank.program.resize(end);
  rank.program.erase(rank.program.begin() + 1, rank.program.begin() + begin);
  for (Operation& operation : rank.program)
    std::transform(operation.after.begin(), operation.after.end(), operation.after.begin(), moved);
  for (Call& call : rank.calls) call.operation = moved(call.operation);
}

}  // namespace inflight
