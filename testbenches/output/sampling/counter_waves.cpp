#include "testbenches/output/sampling/counter_waves.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "models/base/containers.h"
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

Counters CounterWaves::counters_of(int device) const {
  Statistics node;
  sampler_(device, Sample::Everything, node);
  return list_counters(plan_, device, node);
}

std::vector<CounterWaves::Signal> CounterWaves::signals_of(int device) const {
  const Topology& topology = plan_.topology;
  const bool is_ethernet = plan_.config.link.is_ethernet();
  const auto value_of = [](const std::string& child, Metric metric) {
    return [child, metric](const Statistics& node) { return node[child][metric]; };
  };
  // What a time has gained in the last interval, in percent of that.
  const auto rate_of = [interval = interval_](const auto& total) {
    return [interval, total, before = Time{0}](const Statistics& node) mutable {
      const Time gained = std::min(total(node) - before, interval);
      before += gained;
      return (100 * gained + interval / 2) / interval;
    };
  };
  std::vector<Signal> signals;
  for (const CableEnd& end : topology.ports_of(device)) {
    const std::string path = topology.port_path(end);
    const std::string port = topology.port_name(end);
    signals.push_back({device, path, "load", rate_of(value_of(port, metric::kBusy))});
    signals.push_back({device, path, "stall", rate_of(value_of(port, metric::kStalled))});
    if (topology.is_switch(device) || !is_ethernet)
      signals.push_back({device, path, "buffer_bytes", value_of(port, metric::kBuffered)});
  }
  if (topology.is_switch(device) && !is_ethernet) {
    const std::string path = aggregation_name(topology, device);
    signals.push_back(
        {device, path, "slots", value_of(std::string(kAggregationNode), metric::kOpenSlots)});
    signals.push_back({device, path, "alu_use", rate_of([](const Statistics& node) {
                         const Statistics& use = node[kAggregationNode];
                         return use[metric::kAluBusy] / std::max<Time>(use[metric::kAlus], 1);
                       })});
  }
  for (const CounterSet& set : counters_of(device)) {
    for (const auto& [name, value] : set.values)
      signals.push_back({device, set.instance, name, {}});
  }
  return signals;
}

CounterWaves::CounterWaves(const FabricPlan& plan, Sampler sampler, Scheduler& scheduler,
                           const std::vector<std::string>& globs, Time interval)
    : plan_(plan), sampler_(std::move(sampler)), scheduler_(scheduler), interval_(interval) {
  std::vector<bool> has_matched(globs.size());
  std::vector<std::string> names;
  for (int device = 0; device < plan.topology.size(); ++device) {
    for (Signal& signal : signals_of(device)) {
      const std::string& name = names.emplace_back(signal.instance + "." + signal.name);
      bool is_wanted = false;
      for (std::size_t index = 0; index < globs.size(); ++index) {
        if (fnmatch(globs[index].c_str(), name.c_str(), 0) == 0)
          has_matched[index] = is_wanted = true;
      }
      if (is_wanted) signals_.push_back(std::move(signal));
    }
  }
  for (std::size_t index = 0; index < globs.size(); ++index) {
    if (has_matched[index]) continue;
    throw InputError(fmt::format("--watch {}: no counter matches; the nearest is {}", globs[index],
                                 nearest_match(globs[index], names)));
  }

  stable_sort_by(signals_, &Signal::instance);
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
  // The signals are sorted by instance, so a device is asked once for all of its own.
  Statistics levels;
  int levels_device = -1;
  Counters counters;
  int counters_device = -1;
  const auto read = [&](const Signal& signal) {
    if (!signal.read) {
      if (std::exchange(counters_device, signal.device) != signal.device)
        counters = counters_of(signal.device);
      return counter_value(counters, signal.instance, signal.name).value_or(0);
    }
    if (std::exchange(levels_device, signal.device) != signal.device) {
      levels.clear();
      sampler_(signal.device, Sample::Levels, levels);
    }
    return signal.read(levels);
  };
  std::string changes;
  for (std::size_t index = 0; index < signals_.size(); ++index) {
    Signal& signal = signals_[index];
    const std::int64_t value = read(signal);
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
