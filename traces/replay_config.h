#pragma once

#include <string>
#include <vector>

#include "traces/trace.h"

namespace inflight {

class Settings;

/// How a trace is read, changed and placed. The fields are explained in declare().
struct ReplayConfig {
  ReplayConfig();
  void declare(Settings& settings);

  /// The settings that the readers need.
  TraceOptions trace_options() const;
  /// Nothing for "all".
  std::optional<Range> window_range() const;

  std::string format;
  std::string groups;
  std::string type;
  double size_scale;
  Time time_unit;
  std::int64_t mirror;
  std::string steps;
  std::string calls;
  std::string window;

  double compute_scale;
  std::string host_gaps;
  std::int64_t data_parallel;
  std::string data_parallel_group;
  std::int64_t repeat;

  Time start;
  std::string delays;
  std::string nodes;
  std::string placement;
};

/// Applies the window, the widening, the changes of time and the repeats, and adds what they assume
/// to the summary. Throws InputError.
void reshape(Trace& trace, const ReplayConfig& config);

/// Whether a value of replay.nodes or replay.placement is a list of nodes, and not a word.
inline bool is_number_list(const std::string& text) {
  return text.find_first_of("0123456789") != std::string::npos;
}

/// "0-3,8" as 0, 1, 2, 3, 8. Throws InputError.
std::vector<int> parse_number_list(const std::string& text);

}  // namespace inflight
