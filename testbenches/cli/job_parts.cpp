#include "testbenches/cli/job_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "models/base/percentile.h"
#include "models/base/text.h"
#include "testbenches/cli/collective_parts.h"
#include "testbenches/cli/csv_output.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/workload_parts.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

/// A collective or a message, as the result lists it.
struct Row {
  const Job* job;
  Bytes bytes;
  std::size_t ranks;
  std::vector<int> senders;
  std::string group;
  std::optional<Time> captured;
  const CallRecord* record;
  std::int64_t number;  ///< As --calls counts.

  Time transfer() const { return record->end - record->start; }
  std::string algorithm() const { return shown_algorithm(*record, job->algorithm); }
};

void add_rows(const Job& job, const ReplayResult& result, std::vector<Row>& rows) {
  const Workload& workload = job.trace.workload;
  const CallNumbers numbers = call_numbers(workload);
  for (std::size_t index = 0; index < workload.collectives.size(); ++index) {
    const Collective& collective = workload.collectives[index];
    const Group& group = workload.groups[collective.group];
    rows.push_back({&job, collective.bytes, group.ranks.size(), group.ranks, group.name,
                    collective.captured, &result.collectives[index], numbers.collectives[index]});
  }
  for (std::size_t index = 0; index < workload.messages.size(); ++index) {
    const Message& message = workload.messages[index];
    rows.push_back({&job,
                    message.bytes,
                    2,
                    {message.from},
                    fmt::format("{} to {}", message.from, message.to),
                    std::nullopt,
                    &result.messages[index],
                    numbers.messages[index]});
  }
}

json::array rows_json(const std::vector<Row>& rows) {
  json::array list;
  for (const Row& row : rows) {
    json::object item{{"kind", name_of(row.record->kind)},
                      {"bytes", row.bytes},
                      {"ranks", row.ranks},
                      {"group", row.group},
                      {"call", row.number},
                      {"start_ns", to_nanoseconds(row.record->start)},
                      {"end_ns", to_nanoseconds(row.record->end)}};
    if (!row.job->name.empty()) item["job"] = row.job->name;
    if (row.captured) item["captured_ns"] = to_nanoseconds(*row.captured);
    add_call_fields(*row.record, row.job->algorithm, item);
    list.push_back(std::move(item));
  }
  return list;
}

std::string rows_csv(const std::vector<Row>& rows) {
  std::string csv =
      "job,kind,group,ranks,bytes,algorithm,start_ns,end_ns,transfer_ns,captured_ns\n";
  for (const Row& row : rows) {
    csv += fmt::format("{},{},{},{},{},{},{:.3f},{:.3f},{:.3f},{}\n", csv_text(row.job->name),
                       name_of(row.record->kind), csv_text(row.group), row.ranks, row.bytes,
                       row.algorithm(), to_nanoseconds(row.record->start),
                       to_nanoseconds(row.record->end), to_nanoseconds(row.transfer()),
                       row.captured ? fmt::format("{:.3f}", to_nanoseconds(*row.captured)) : "");
  }
  return csv;
}

std::string list_text(const std::vector<Row>& rows, const Job& job) {
  Table table("lllrrrrr");
  table.add_heading({"collective", "group", "algorithm", "ranks", "input a rank", "start",
                     "transfer time", "captured"});
  for (const Row& row : rows) {
    if (row.job != &job) continue;
    table.add_row({std::string(name_of(row.record->kind)), row.group, row.algorithm(),
                   std::to_string(row.ranks), readable_bytes(row.bytes),
                   readable_time(row.record->start), readable_time(row.transfer()),
                   row.captured ? readable_time(*row.captured) : ""});
  }
  return table.text();
}

std::string totals_text(const std::vector<Row>& rows, const Job& job) {
  struct Total {
    std::int64_t calls = 0;
    Bytes bytes = 0;
    Time transfer = 0;
    std::optional<Time> captured = 0;  ///< If all have one.
  };
  using Key = std::tuple<CollectiveKind, std::string, std::size_t>;
  std::map<Key, std::map<int, Total>> by_rank;
  for (const Row& row : rows) {
    if (row.job != &job) continue;
    std::map<int, Total>& ranks = by_rank[{row.record->kind, row.algorithm(), row.ranks}];
    for (const int rank : row.senders) {
      Total& total = ranks[rank];
      ++total.calls;
      total.bytes += row.bytes;
      total.transfer += row.transfer();
      total.captured = total.captured && row.captured
                           ? std::optional(*total.captured + *row.captured)
                           : std::nullopt;
    }
  }
  // Groups run side by side, so a sum over all would be no rank's.
  std::map<Key, Total> totals;
  for (const auto& [key, ranks] : by_rank) {
    totals[key] = std::max_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
                    return a.second.transfer < b.second.transfer;
                  })->second;
  }
  const bool has_captured = std::any_of(totals.begin(), totals.end(),
                                        [](const auto& each) { return each.second.captured; });
  Table table("llrrrrr");
  table.add_heading({"collective", "algorithm", "ranks", "calls a rank", "its input",
                     "transfer time", has_captured ? "captured" : ""});
  for (const auto& [key, total] : totals) {
    table.add_row({std::string(name_of(std::get<0>(key))), std::get<1>(key),
                   std::to_string(std::get<2>(key)), std::to_string(total.calls),
                   readable_bytes(total.bytes), readable_time(total.transfer),
                   total.captured ? readable_time(*total.captured) : ""});
  }
  return table.text();
}

void add_step(const ReplayResult& result, JobReport& report) {
  const auto count = static_cast<Time>(report.steps.size());
  const TimeSplit split = result.mean_split();
  const auto each = [&](Time time) { return to_nanoseconds(time) / static_cast<double>(count); };
  report.fields["step"] = {
      {"compute_ns", each(split.compute)},        {"exposed_ns", each(split.exposed)},
      {"waiting_ns", each(split.waiting)},        {"idle_ns", each(split.idle)},
      {"overlapped_ns", each(split.overlapped)},  {"host_gaps_ns", each(split.host_gaps)},
      {"unsimulated_ns", each(split.unsimulated)}};
  report.fields["step_time"] = {{"steps", count},
                                {"mean_ns", each(report.time)},
                                {"p50_ns", to_nanoseconds(report.step_percentile(0.5))},
                                {"p90_ns", to_nanoseconds(report.step_percentile(0.9))},
                                {"p99_ns", to_nanoseconds(report.step_percentile(0.99))},
                                {"max_ns", to_nanoseconds(report.steps.back())}};
  Table table("lrrl");
  const auto add = [&](const std::string& name, Time time, const std::string& note = "") {
    const double share =
        report.time == 0 ? 0 : 100 * static_cast<double>(time) / static_cast<double>(report.time);
    table.add_row({name, readable_time(time / count), fmt::format("{:.1f}%", share), note});
  };
  add("step time", report.time, "the parts are means over the ranks");
  add("  compute", split.compute,
      split.overlapped == 0
          ? ""
          : "hides " + readable_time(split.overlapped / count) + " of communication");
  add("  exposed communication", split.exposed,
      split.unsimulated == 0
          ? ""
          : readable_time(split.unsimulated / count) + " of it was not simulated");
  add("  waiting for other ranks", split.waiting);
  add("  host gaps", split.host_gaps);
  add("  idle", split.idle - split.host_gaps);
  report.text += table.text();
  if (count == 1) return;
  report.text +=
      fmt::format("# That is the mean of {} steps: median {}, p99 {}, longest {}\n", count,
                  readable_time(report.step_percentile(0.5)),
                  readable_time(report.step_percentile(0.99)), readable_time(report.steps.back()));
}

void add_unsimulated(const Job& job, const ReplayResult& result, JobReport& report) {
  const Workload& workload = job.trace.workload;
  if (workload.unsimulated.empty()) return;
  const auto ranks = static_cast<Time>(workload.programs.size());
  const auto steps = static_cast<Time>(report.steps.size());
  std::map<std::string, UnsimulatedTotal> totals;
  for (const Program& program : workload.programs) {
    for (const auto& [name, own] : unsimulated_totals(program, workload.unsimulated)) {
      totals[name].count += own.count;
      totals[name].time += own.time / ranks;
    }
  }
  if (totals.empty()) return;
  std::multimap<Time, std::string, std::greater<>> by_time;
  for (const auto& [name, total] : totals) by_time.emplace(total.time, name);

  const auto share_of = [&](Time time) {
    return static_cast<double>(time) / static_cast<double>(report.time);
  };
  json::array kernels;
  Table table("lrr");
  table.add_heading({"not simulated", "captured time", "of the step"});
  for (const auto& [time, name] : by_time) {
    kernels.push_back({{"name", name},
                       {"count", totals[name].count},
                       {"time_ns", to_nanoseconds(time / steps)},
                       {"share", share_of(time)}});
    table.add_row(
        {name, readable_time(time / steps), fmt::format("{:.1f}%", 100 * share_of(time))});
  }
  const double share = share_of(result.mean_split().any_unsimulated);
  report.fields["unsimulated"] = {{"share", share}, {"kernels", std::move(kernels)}};
  report.text += "\n" + table.text();
  constexpr double kNotableShare = 0.005;
  if (share < kNotableShare) return;
  report.warnings.push_back(fmt::format(
      "for {:.1f}% of {}, a rank is in communication that was not simulated, most of all in {}; "
      "it keeps its captured time on any fabric",
      100 * share, job.name.empty() ? "the step" : fmt::format("job '{}'", job.name),
      by_time.begin()->second));
}

std::string_view segment_kind(Kind kind) {
  if (kind == Kind::Compute) return "compute";
  if (kind == Kind::Gap) return "gap";
  return kind == Kind::Unsimulated ? "unsimulated" : "communication";
}

void add_critical_path(const Workload& workload, const ReplayResult& result,
                       const std::map<const CallRecord*, std::size_t>& row_of, JobReport& report) {
  const CriticalPath& path = result.critical_path;
  json::array segments;
  std::set<int> ranks;
  std::int64_t calls = 0;
  for (const CriticalPath::Segment& segment : path.segments) {
    const bool is_call = segment_kind(segment.kind) == "communication";
    json::object item{{"kind", segment_kind(segment.kind)},
                      {"rank", segment.rank},
                      {"start_ns", to_nanoseconds(segment.start)},
                      {"end_ns", to_nanoseconds(segment.end)}};
    if (is_call)
      item["collective"] = row_of.at(&(
          segment.kind == Kind::Collective ? result.collectives : result.messages)[segment.index]);
    if (segment.kind == Kind::Unsimulated) item["name"] = workload.unsimulated[segment.index];
    segments.push_back(std::move(item));
    ranks.insert(segment.rank);
    calls += is_call ? 1 : 0;
  }
  report.fields["critical_path"] = {{"compute_ns", to_nanoseconds(path.compute)},
                                    {"gaps_ns", to_nanoseconds(path.gaps)},
                                    {"communication_ns", to_nanoseconds(path.communication)},
                                    {"unsimulated_ns", to_nanoseconds(path.unsimulated)},
                                    {"segments", std::move(segments)}};
  report.text += fmt::format(
      "# Critical path{}: {} of compute, {} of gaps{} and {} in {}, on {} {}\n",
      report.steps.size() > 1 ? " of all steps" : "", readable_time(path.compute),
      readable_time(path.gaps),
      path.unsimulated == 0 ? ""
                            : fmt::format(", {} of communication that was not simulated",
                                          readable_time(path.unsimulated)),
      readable_time(path.communication - path.unsimulated), counted(calls, "call"),
      ranks.size() == 1 ? "rank" : "ranks", list_ranks({ranks.begin(), ranks.end()}));
}

void add_placement(const Job& job, const Scenario& scenario, JobReport& report) {
  json::array nodes;
  std::set<int> used;
  for (const int gpu : job.gpus) {
    const auto node = static_cast<int>(gpu / scenario.gpu.gpus);
    nodes.emplace_back(node);
    used.insert(node);
  }
  report.fields["rank_nodes"] = std::move(nodes);
  for (const std::string& line : split(job.description, "\n")) report.text += "# " + line + "\n";
  report.text +=
      fmt::format("# {} on {} {}, with {} x {} a node\n",
                  counted(static_cast<std::int64_t>(job.gpus.size()), "rank"),
                  used.size() == 1 ? "node" : "nodes", list_ranks({used.begin(), used.end()}),
                  scenario.gpu.gpus, scenario.gpu.gpu);
}

}  // namespace

Time JobReport::step_percentile(double share) const { return percentile(steps, share); }

std::vector<JobReport> report_jobs(const JobSet& set, const std::vector<ReplayResult>& results,
                                   const Scenario& scenario, CallListing listing,
                                   Outcome& outcome) {
  std::vector<Row> rows;
  for (std::size_t index = 0; index < results.size(); ++index)
    add_rows(set.jobs[index], results[index], rows);
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a.record->start < b.record->start; });
  std::map<const CallRecord*, std::size_t> row_of;
  for (const Row& row : rows) row_of.emplace(row.record, row_of.size());
  if (listing.as_json) outcome.fields["collectives"] = rows_json(rows);
  if (listing.as_file) outcome.files["collectives.csv"] = rows_csv(rows);

  std::vector<JobReport> reports;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Job& job = set.jobs[index];
    const ReplayResult& result = results[index];
    JobReport& report = reports.emplace_back();
    report.time = result.end - job.replay.start;
    Time before = job.replay.start;
    for (const Time end : result.step_ends)
      report.steps.push_back(end - std::exchange(before, end));
    std::sort(report.steps.begin(), report.steps.end());

    add_placement(job, scenario, report);
    if (!result.collectives.empty() || !result.messages.empty())
      report.text += listing.as_text ? list_text(rows, job) : totals_text(rows, job);
    report.text += "\n";
    if (job.trace.summary.has_times) {
      add_step(result, report);
      if (const std::size_t marked = job.trace.summary.ranks.front().steps.size();
          marked > 1 && lower_case(job.replay.window) == "all" &&
          lower_case(job.replay.calls) == "all")
        report.text +=
            fmt::format("# That step spans {} profiler steps; --steps N replays one\n", marked);
    } else {
      const Time pass = report.time / static_cast<Time>(report.steps.size());
      report.fields["communication_ns"] = to_nanoseconds(pass);
      report.text +=
          fmt::format("  communication time  {}  {}, and no step time: the trace has no compute\n",
                      readable_time(pass),
                      report.steps.size() > 1 ? "the mean of the passes" : "from start to end");
    }
    add_unsimulated(job, result, report);
    report.text += "\n";
    add_critical_path(job.trace.workload, result, row_of, report);
    report.fields["assumptions"] = assumptions_json(job.trace.summary.assumptions);
    report.text += assumptions_text(job.trace.summary.assumptions);
  }
  return reports;
}

}  // namespace inflight
