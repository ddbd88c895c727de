#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "models/base/text.h"
#include "testbenches/cli/commands.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/cli/workload_parts.h"
#include "traces/formats/chakra/writer.h"
#include "traces/formats/table/writer.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

json::object summary_json(const TraceSummary& summary) {
  json::array ranks;
  for (const RankSummary& rank : summary.ranks) {
    json::object collectives;
    for (const auto& [kind, total] : rank.collectives) {
      collectives[kind] = {{"count", total.count}, {"bytes", total.bytes}};
    }
    json::array unsimulated;
    for (const auto& [name, total] : rank.unsimulated) {
      unsimulated.push_back(
          {{"name", name}, {"count", total.count}, {"time_ns", to_nanoseconds(total.time)}});
    }
    ranks.push_back({{"rank", rank.rank},
                     {"file", rank.file},
                     {"kernels", rank.kernels},
                     {"span_ns", to_nanoseconds(rank.span)},
                     {"steps", json::array(rank.steps.begin(), rank.steps.end())},
                     {"collectives", std::move(collectives)},
                     {"unsimulated", std::move(unsimulated)}});
  }
  return {{"schema", kResultSchema},
          {"format", summary.format},
          {"world_size", summary.world_size},
          {"gpu", summary.gpu},
          {"ranks_per_host", summary.ranks_per_host},
          {"has_times", summary.has_times},
          {"ranks", std::move(ranks)},
          {"assumptions", assumptions_json(summary.assumptions)}};
}

bool are_alike(const RankSummary& one, const RankSummary& other) {
  const auto same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.count == b.second.count &&
           a.second.bytes == b.second.bytes;
  };
  return one.kernels == other.kernels && one.span == other.span &&
         std::equal(one.collectives.begin(), one.collectives.end(), other.collectives.begin(),
                    other.collectives.end(), same);
}

std::string unsimulated_text(const TraceSummary& summary) {
  std::map<std::string, Time> longest;
  for (const RankSummary& rank : summary.ranks) {
    for (const auto& [name, total] : rank.unsimulated)
      longest[name] = std::max(longest[name], total.time);
  }
  std::string text;
  for (const auto& [name, time] : longest) {
    text += fmt::format("# Not simulated, and kept at its captured time (up to {} a rank): {}\n",
                        readable_time(time), name);
  }
  return text;
}

std::string summary_text(const TraceSummary& summary) {
  Table table("rrrlrr");
  table.add_heading({"rank", "kernels", "GPU span", "collective", "calls", "input bytes"});
  std::set<int> steps;
  for (auto rank = summary.ranks.begin(); rank != summary.ranks.end();) {
    const auto end = std::find_if(rank, summary.ranks.end(), [&](const RankSummary& other) {
      return other.rank - rank->rank != &other - &*rank || !are_alike(other, *rank);
    });
    std::vector<std::string> lead{end == rank + 1
                                      ? std::to_string(rank->rank)
                                      : fmt::format("{}-{}", rank->rank, (end - 1)->rank),
                                  rank->kernels > 0 ? std::to_string(rank->kernels) : "",
                                  rank->span > 0 ? readable_time(rank->span) : ""};
    if (rank->collectives.empty()) table.add_row(lead);
    for (const auto& [kind, total] : rank->collectives) {
      lead.insert(lead.end(), {kind, std::to_string(total.count), std::to_string(total.bytes)});
      table.add_row(lead);
      lead.assign(3, "");
    }
    for (const std::int64_t step : rank->steps) steps.insert(static_cast<int>(step));
    rank = end;
  }
  std::vector<std::string> facts{
      summary.world_size == 0
          ? "each of any number of ranks"
          : fmt::format("{} of {}", summary.ranks.size(), counted(summary.world_size, "rank"))};
  if (!summary.gpu.empty()) facts.push_back(summary.gpu);
  if (summary.ranks_per_host > 0)
    facts.push_back(counted(summary.ranks_per_host, "rank") + " a host");
  if (!steps.empty())
    facts.push_back((steps.size() == 1 ? "step " : "steps ") +
                    list_ranks({steps.begin(), steps.end()}));
  if (!summary.has_times) facts.emplace_back("no compute times");
  return fmt::format("# {}: {}\n{}{}{}", summary.format, join(facts), table.text(),
                     unsimulated_text(summary), assumptions_text(summary.assumptions));
}

void print_summary(const TraceSummary& summary, const TraceArguments& arguments) {
  fmt::print("{}",
             arguments.json ? to_text(summary_json(summary)) : printable(summary_text(summary)));
}

void warn_of_unused(const Scenario& scenario, const Job& job) {
  std::vector<UnusedFeatures> unused = job.unused;
  for (const Feature feature : {Feature::Placement, Feature::Hardware})
    unused.push_back({{feature}, "a trace does not record it"});
  for (const std::string& warning : scenario.settings.warnings_without(unused))
    print_warning(warning);
}

}  // namespace

ExitCode trace_info_command(const TraceArguments& arguments) {
  ProgramScenario scenario;
  apply_settings(scenario, arguments.settings);
  ProgressBar bar("reading");
  TraceOptions options = scenario.replay.trace_options();
  options.on_progress = [&](double done) { bar.update(done); };
  const TraceSummary summary = summarize_trace(arguments.path, options);
  bar.clear();
  print_summary(summary, arguments);
  return ExitCode::Done;
}

ExitCode trace_write_command(const TraceArguments& arguments) {
  const bool as_chakra =
      from_flag("--to", [&] {
        return choose("format", arguments.to.value_or("inflight"), {"inflight", "chakra"});
      }) == 1;
  ProgramScenario scenario;
  apply_settings(scenario, arguments.settings);
  const std::filesystem::path output = std::filesystem::absolute(arguments.output);
  if (as_chakra) {
    prepare_output_folder(output.parent_path(), "--output");
  } else {
    prepare_output_file(output, "--output");
  }
  Job job(scenario, "auto");
  job.path = arguments.path;
  job.model = arguments.model;
  load_job(job, parse_seed(arguments.seed), scenario.limits);
  warn_of_unused(scenario, job);
  Trace& trace = job.trace;
  check_workload(trace.workload);
  trace.summary.world_size = static_cast<int>(trace.workload.programs.size());
  trace.summary.ranks = summarize_ranks(trace.workload, arguments.output);
  trace.summary.ranks_per_host =
      scenario.fixes_gpus_per_node() ? scenario.gpus_per_node() : job.gpus_per_node;
  if (scenario.fixes_gpus_per_node()) trace.summary.hosts.clear();
  if (scenario.settings.set_by_user("node.gpu")) trace.summary.gpu = scenario.gpu.gpu;
  trace.summary.format = as_chakra ? "chakra" : "inflight";
  if (as_chakra) {
    for (const Assumption& loss : chakra::write(trace, arguments.output))
      print_warning(fmt::format("{} ({})", loss.text, counted(loss.count, "time")));
  } else {
    std::ostringstream text;
    table::write(trace, text);
    write_text_file(output, text.str(), "--output");
  }
  print_summary(trace.summary, arguments);
  return ExitCode::Done;
}

}  // namespace inflight
