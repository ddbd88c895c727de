#pragma once

#include <string>

#include "testbenches/output/result_output.h"

// What the commands that simulate no fabric print.

namespace inflight {

class Scenario;
class Settings;
struct AreaEstimate;
struct TraceSummary;

/// As YAML and JSON. `effective` is `chosen` once it is fitted.
Output format_settings(const Settings& chosen, const Settings& effective);
/// The manual's page, in Markdown.
std::string settings_reference(const Settings& settings);
/// Every key with its default and meaning, for --help.
std::string settings_help(const Settings& settings);

Output format_area(const Scenario& scenario, const AreaEstimate& estimate);

Output format_trace_summary(const TraceSummary& summary);

}  // namespace inflight
