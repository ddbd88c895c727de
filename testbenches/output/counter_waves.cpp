#include "testbenches/output/counter_waves.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxDump = kGiB;

/// VCD's short name for a signal.
std::string code_of(std::size_t index) {
  constexpr std::size_t kLetters = '~' - '!' + 1;
  std::string code;
  do {
    code += static_cast<char>('!' + index % kLetters);
  } while ((index /= kLetters) > 0);
  return code;
}

}  // namespace

std::vector<CounterWaves::Signal> CounterWaves::all_signals() const {
  Fabric& fabric = fabric_;
  std::vector<Signal> signals;
  // Of the last interval, in percent.
  const auto rate_of = [interval = interval_](auto total) {
    return [interval, total, before = Time{0}]() mutable {
      const Time gained = std::min(total() - before, interval);
      before += gained;
      return (100 * gained + interval / 2) / interval;
    };
  };
  fabric.for_each_port([&](const CableEnd& end) {
    const std::string& port = fabric.port_name(end);
    signals.push_back({port, "load", rate_of([&fabric, end] { return fabric.busy_time(end); })});
    signals.push_back(
        {port, "stall", rate_of([&fabric, end] { return fabric.port_use(end).stalled; })});
    if (fabric.topology().is_switch(end.device) || !fabric.config().link.is_ethernet())
      signals.push_back({port, "buffer_bytes", [&fabric, end] { return fabric.buffered(end); }});
  });
  for (int device = fabric.topology().hcas;
       device < fabric.topology().size() && !fabric.config().link.is_ethernet(); ++device) {
    const std::string name = fabric.aggregation_use(device).name;
    signals.push_back(
        {name, "slots", [&fabric, device] { return fabric.aggregation_use(device).open_slots; }});
    signals.push_back({name, "alu_use", rate_of([&fabric, device] {
                         const AggregationUse use = fabric.aggregation_use(device);
                         return use.alu_busy / use.alus;
                       })});
  }
  for (const CounterSet& set : fabric.counters()) {
    for (const auto& [name, value] : set.values) signals.push_back({set.instance, name, {}});
  }
  return signals;
}

CounterWaves::CounterWaves(Fabric& fabric, Scheduler& scheduler,
                           const std::vector<std::string>& globs, Time interval)
    : fabric_(fabric), scheduler_(scheduler), interval_(interval) {
  std::vector<bool> has_matched(globs.size());
  std::vector<std::string> names;
  for (Signal& signal : all_signals()) {
    const std::string& name = names.emplace_back(signal.instance + "." + signal.name);
    bool is_wanted = false;
    for (std::size_t index = 0; index < globs.size(); ++index) {
      if (fnmatch(globs[index].c_str(), name.c_str(), 0) == 0)
        has_matched[index] = is_wanted = true;
    }
    if (is_wanted) signals_.push_back(std::move(signal));
  }
  for (std::size_t index = 0; index < globs.size(); ++index) {
    if (has_matched[index]) continue;
    throw InputError(fmt::format("--watch {}: no counter matches; the nearest is {}", globs[index],
                                 nearest_match(globs[index], names)));
  }

  std::stable_sort(signals_.begin(), signals_.end(),
                   [](const Signal& a, const Signal& b) { return a.instance < b.instance; });
  text_ = "$version inflight $end\n$timescale 1ps $end\n";
  std::vector<std::string> open;
  const auto move_to = [&](const std::vector<std::string>& scopes) {
    const auto shared = static_cast<std::size_t>(
        std::mismatch(open.begin(), open.end(), scopes.begin(), scopes.end()).first - open.begin());
    for (; open.size() > shared; open.pop_back()) text_ += "$upscope $end\n";
    while (open.size() < scopes.size())
      text_ += "$scope module " + open.emplace_back(scopes[open.size()]) + " $end\n";
  };
  for (std::size_t index = 0; index < signals_.size(); ++index) {
    move_to(split(signals_[index].instance, "."));
    text_ += fmt::format("$var integer 64 {} {} $end\n", code_of(index), signals_[index].name);
  }
  move_to({});
  text_ += "$enddefinitions $end\n";
  scheduler_.schedule(sample_, 0);
}

void CounterWaves::sample() {
  write_changes(scheduler_.now());
  if (text_.size() > kMaxDump)
    throw InputError("--vcd: the dump has passed 1 GiB; raise --sample, or narrow --watch");
  scheduler_.schedule(sample_, scheduler_.now() + interval_);
}

void CounterWaves::write_changes(Time now) {
  std::map<std::string, CounterSet> counters;
  if (std::any_of(signals_.begin(), signals_.end(),
                  [](const Signal& signal) { return !signal.read; })) {
    for (CounterSet& set : fabric_.counters()) counters[set.instance] = std::move(set);
  }
  const auto counter = [&](const Signal& signal) {
    const auto& values = counters.at(signal.instance).values;
    return std::find_if(values.begin(), values.end(),
                        [&](const auto& each) { return each.first == signal.name; })
        ->second;
  };
  std::string changes;
  for (std::size_t index = 0; index < signals_.size(); ++index) {
    Signal& signal = signals_[index];
    const std::int64_t value = signal.read ? signal.read() : counter(signal);
    if (std::exchange(signal.value, value) != value)
      changes += fmt::format("b{:b} {}\n", value, code_of(index));
  }
  if (!changes.empty()) text_ += fmt::format("#{}\n{}", origin_ + now, changes);
  last_written_ = now;
}

std::string CounterWaves::finish() {
  write_changes(last_written_ + interval_);
  return std::move(text_);
}

}  // namespace inflight
