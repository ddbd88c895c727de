#include "traces/replay_config.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/rank_delays.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "traces/workload/rank_trace.h"

namespace inflight {
namespace {

/// "3", "3..5" or "3-5", and "3.." for all from there.
Range parse_range(const std::string& text, Unit unit) {
  std::size_t mark = text.find("..");
  const std::size_t width = mark == std::string::npos ? 1 : 2;
  if (width == 1) mark = text.find('-', 1);
  const std::int64_t first = parse_quantity(text.substr(0, mark), unit);
  if (mark == std::string::npos) return {first, first};
  const std::string_view rest = trim(std::string_view(text).substr(mark + width));
  const Range range{first, rest.empty() ? kNever : parse_quantity(rest, unit)};
  if (range.last < range.first)
    throw InputError(fmt::format("'{}' ends before it begins; write FIRST..LAST", text));
  return range;
}

std::optional<Range> range_or_all(const std::string& text, Unit unit) {
  if (lower_case(text) == "all") return {};
  return parse_range(text, unit);
}

void check_calls(const std::string& text) {
  if (const auto range = range_or_all(text, Unit::Count); range && range->first == 0)
    throw InputError("calls are counted from 1; write it like 1..10");
}

void check_window(const std::string& text) {
  if (const auto range = range_or_all(text, Unit::Duration); range && range->first == range->last)
    throw InputError(fmt::format("'{}' holds no time; write it like 10ms..25ms", text));
}

void check_placement(const std::string& text) {
  if (!is_number_list(text)) {
    choose("placement", text, {"packed", "cyclic", "random"});
  } else {
    parse_number_list(text);
  }
}

}  // namespace

ReplayConfig::ReplayConfig() { apply_defaults(*this); }

void ReplayConfig::declare(Settings& settings) {
  settings.add_idle_rules("replay", needs(Feature::Jobs));
  const IdleRules reading = needs(Feature::TraceFile);
  const IdleRules placing = needs(Feature::Placement);
  const auto spec = [](const char* name, const char* initial, const char* meaning,
                       const IdleRules& idle = {}, const char* lowest = "",
                       const char* highest = "") {
    return SettingSpec{
        std::string("replay.") + name, initial, lowest, highest, Origin::Scenario, meaning, idle};
  };
  settings.add(format, {},
               spec("format", "auto", "The trace's format. auto: by its content.", reading));
  settings.add_path(groups,
                    spec("groups", "", "A JSON file of each group's name and ranks.", reading));
  settings.add_text(
      type, "a data type", [](const std::string& text) { parse_data_type(text); },
      spec("dtype", "auto", "Of calls whose type the trace does not record. auto: fp32.", reading));
  settings.add(size_scale, spec("size_scale", "1",
                                "Multiplies sizes, for a trace that gives elements as bytes.",
                                reading, "0.000001", "1000000"));
  settings.add(
      time_unit, Unit::Duration,
      spec("time_unit", "auto", "Of a format whose writers disagree on it.", reading, "1ps", "1s"));
  settings.add(mirror, Unit::Count,
               spec("mirror", "auto",
                    "One rank's capture stands for this many ranks. auto: each rank has its own.",
                    reading, "2", "32768"));
  settings.add_text(
      steps, "FIRST..LAST or all", [](const std::string& text) { range_or_all(text, Unit::Count); },
      spec("steps", "all", "The profiler steps to replay, by their numbers.", reading));
  settings.add_text(calls, "FIRST..LAST or all", check_calls,
                    spec("calls", "all", "The calls of each rank to replay, counted from 1."));
  settings.add_text(window, "TIME..TIME or all", check_window,
                    spec("window", "all", "The stretch of captured time to replay."));
  settings.add(compute_scale,
               spec("compute_scale", "1", "Multiplies compute time. 0 leaves compute out.",
                    needs(Feature::CapturedTimes), "0", "1000"));
  settings.add(host_gaps, {"keep", "drop"},
               spec("host_gaps", "keep", "Host time, and the ranks' captured start offsets."));
  settings.add(data_parallel, Unit::Count,
               spec("data_parallel", "auto",
                    "Copies the job's replicas until there are this many. auto: as it is.", {}, "2",
                    "32768"));
  settings.add_text(
      data_parallel_group, "a group's name", [](const std::string&) {},
      spec("data_parallel_group", "auto",
           "One of the groups that then grow. auto: the one so named, or the only kind that "
           "reduces.",
           needs(Feature::Widening)));
  settings.add(
      repeat, Unit::Count,
      spec("repeat", "1", "Passes through the workload, each of them a step.", {}, "1", "100000"));
  settings.add(start, Unit::Duration,
               spec("start", "0ns", "When the job starts.", placing, "0ns", "1000s"));
  settings.add_text(
      delays, "RANK:TIME,... or none", [](const std::string& text) { parse_rank_delays(text); },
      spec("delays", "none", "Ranks that start that much later, as in 3:5ms.", placing));
  settings.add_text(
      nodes, "nodes, as 0-3,8", [](const std::string& text) { parse_number_list(text); },
      spec("nodes", "auto", "The nodes that the job runs on. auto: the first that are free.",
           placing));
  settings.add_text(placement, "packed, cyclic, random, or a node for each rank", check_placement,
                    spec("placement", "auto",
                         "packed fills each node in turn, cyclic deals the ranks round them, and "
                         "random fills them in a random order. auto: as captured, or else packed.",
                         placing));
}

TraceOptions ReplayConfig::trace_options() const {
  TraceOptions options;
  if (mirror != kAuto) options.mirror = static_cast<int>(mirror);
  if (lower_case(format) != "auto") options.format = format;
  options.steps = range_or_all(steps, Unit::Count);
  options.calls = range_or_all(calls, Unit::Count);
  if (!groups.empty()) options.groups = groups;
  if (type != "auto") options.type = parse_data_type(type);
  if (size_scale != 1) options.size_scale = size_scale;
  if (time_unit != kAuto) options.time_unit = time_unit;
  return options;
}

std::optional<Range> ReplayConfig::window_range() const {
  return range_or_all(window, Unit::Duration);
}

std::vector<int> parse_number_list(const std::string& text) {
  std::vector<int> numbers;
  for (const std::string& part : split(text, ",;")) {
    const Range range = parse_range(part, Unit::Count);
    if (range.last >= kMaxRanks || numbers.size() > kMaxRanks)
      throw InputError(fmt::format("'{}' is beyond any fabric; write it like 0-3,8", part));
    for (std::int64_t number = range.first; number <= range.last; ++number)
      numbers.push_back(static_cast<int>(number));
  }
  if (numbers.empty()) throw InputError("the list is empty; write it like 0-3,8");
  return numbers;
}

}  // namespace inflight
