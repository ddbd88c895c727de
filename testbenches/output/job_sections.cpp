// What the result of `run` says of its jobs.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/base/containers.h"
#include "models/base/percentile.h"
#include "models/base/text.h"
#include "testbenches/output/csv.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t kMaxStepsShown = 8;

/// The section of one job, with the times that the table of all jobs repeats.
struct JobReport : Section {
  Time time = 0;            ///< From its start.
  std::vector<Time> steps;  ///< Shortest first.

  Time step_percentile(double share) const { return percentile(steps, share); }
};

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

/// Of all jobs, by their start.
std::vector<Row> rows_of(const Result& result) {
  const std::vector<ReplayResult>& replayed = std::get<JobsResult>(result.workload).jobs;
  std::vector<Row> rows;
  for (std::size_t job = 0; job < replayed.size(); ++job)
    add_rows(result.jobs().jobs[job], replayed[job], rows);
  stable_sort_by(rows, [](const Row& row) { return row.record->start; });
  return rows;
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
  for (const auto& [key, ranks] : by_rank)
    totals[key] = max_by(ranks, [](const auto& each) { return each.second.transfer; })->second;
  const bool has_captured = any_of(totals, [](const auto& each) { return each.second.captured; });
  Table table("llrrrrr");
  table.add_heading({"collective", "algorithm", "ranks", "calls a rank", "its input",
                     "transfer time", has_captured ? "captured" : ""});
  for (const auto& [key, total] : totals) {
    const auto& [kind, algorithm, ranks] = key;
    table.add_row({std::string(name_of(kind)), algorithm, std::to_string(ranks),
                   std::to_string(total.calls), readable_bytes(total.bytes),
                   readable_time(total.transfer),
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
  const auto totals = unsimulated_kernels(job.trace.workload);
  if (totals.empty()) return;
  const auto steps = static_cast<Time>(report.steps.size());
  const auto share_of = [&](Time time) {
    return static_cast<double>(time) / static_cast<double>(report.time);
  };
  json::array kernels;
  Table table("lrr");
  table.add_heading({"not simulated", "captured time", "of the step"});
  for (const auto& [name, total] : totals) {
    const Time time = total.time;
    kernels.push_back({{"name", name},
                       {"count", total.count},
                       {"time_ns", to_nanoseconds(time / steps)},
                       {"share", share_of(time)}});
    table.add_row(
        {name, readable_time(time / steps), fmt::format("{:.1f}%", 100 * share_of(time))});
  }
  const double share = share_of(result.mean_split().any_unsimulated);
  report.fields["unsimulated"] = {{"share", share}, {"kernels", std::move(kernels)}};
  report.text += "\n" + table.text();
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
      fmt::format("# {} on {} {}, with {} x {} a node\n", counted(job.gpus.size(), "rank"),
                  used.size() == 1 ? "node" : "nodes", list_ranks({used.begin(), used.end()}),
                  scenario.gpu.gpus, scenario.gpu.gpu);
}

JobReport report_of(const Job& job, const ReplayResult& result, const Scenario& scenario,
                    const std::string& calls_text,
                    const std::map<const CallRecord*, std::size_t>& row_of) {
  JobReport report;
  report.time = result.end - job.replay.start;
  Time before = job.replay.start;
  for (const Time end : result.step_ends) report.steps.push_back(end - std::exchange(before, end));
  std::sort(report.steps.begin(), report.steps.end());

  add_placement(job, scenario, report);
  if (!result.collectives.empty() || !result.messages.empty()) report.text += calls_text;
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
  report.append(assumptions_section(job.trace.summary.assumptions));
  return report;
}

void add_jobs(const JobSet& set, const std::vector<JobReport>& reports,
              const std::vector<std::optional<Time>>& alone, Section& section) {
  Table table("lrrrrrrrr");
  table.add_heading(
      {"job", "ranks", "time", "alone", "slow-down", "steps", "median step", "p99", "longest"});
  json::array jobs;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const Job& job = set.jobs[index];
    const JobReport& report = reports[index];
    json::object item{
        {"name", job.name}, {"ranks", job.gpus.size()}, {"time_ns", to_nanoseconds(report.time)}};
    std::vector<std::string> row{job.name, std::to_string(job.gpus.size()),
                                 readable_time(report.time), "", ""};
    if (const Time solo = alone[index].value_or(0); solo > 0) {
      const double slow_down = static_cast<double>(report.time) / static_cast<double>(solo);
      item["alone_ns"] = to_nanoseconds(solo);
      item["slow_down"] = slow_down;
      row[3] = readable_time(solo);
      row[4] = fmt::format("{:.3f}", slow_down);
    }
    if (job.trace.summary.has_times) {
      row.insert(row.end(),
                 {std::to_string(report.steps.size()), readable_time(report.step_percentile(0.5)),
                  readable_time(report.step_percentile(0.99)), readable_time(report.steps.back())});
    }
    table.add_row(row);
    for (const auto& field : report.fields) item[field.key()] = field.value();
    item["config"] = settings_json(job.settings);
    jobs.push_back(std::move(item));
    section.text += fmt::format("\n# Job '{}'\n{}", job.name, report.text);
  }
  section.fields["jobs"] = std::move(jobs);
  section.text += "\n" + table.text();
}

void add_storage(const JobSet& set, const std::vector<TrafficResult>& results, Section& section) {
  json::array storage;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const StorageFlows& flows = set.storage[index];
    const TrafficResult& result = results[index];
    storage.push_back({{"from", flows.from},
                       {"to", flows.to},
                       {"flows", result.flows.size()},
                       {"mean_goodput_Gbps", result.mean_rate()}});
    section.text +=
        fmt::format("# Storage from nodes {} to {}: {} of {:.2f} Gb/s on average\n", flows.from,
                    flows.to, counted(result.flows.size(), "flow"), result.mean_rate());
  }
  section.fields["storage"] = std::move(storage);
}

json::array finished_calls_json(const Job& job, const FinishedWork& work) {
  const Workload& workload = job.trace.workload;
  const std::size_t collectives = workload.collectives.size();
  json::array calls;
  for (const auto& [index, record] : work.calls) {
    json::object call{{"kind", name_of(record.kind)},
                      {"bytes", index < collectives ? workload.collectives[index].bytes
                                                    : workload.messages[index - collectives].bytes},
                      {"start_ns", to_nanoseconds(record.start)},
                      {"end_ns", to_nanoseconds(record.end)}};
    if (index < collectives)
      call["group"] = workload.groups[workload.collectives[index].group].name;
    add_call_fields(record, job.algorithm, call);
    calls.push_back(std::move(call));
  }
  return calls;
}

void add_finished_work(const Job& job, const FinishedWork& work, Section& section) {
  if (work.calls.empty() && work.step_ends.empty()) return;
  json::array steps;
  std::vector<std::string> shown;
  Time before = job.replay.start;
  for (const Time end : work.step_ends) {
    steps.emplace_back(to_nanoseconds(end - before));
    if (shown.size() < kMaxStepsShown) shown.push_back(readable_time(end - before));
    before = end;
  }
  if (steps.size() > shown.size()) shown.emplace_back("...");
  const Workload& workload = job.trace.workload;
  section.text += fmt::format(
      "# Partial: {} finished {} of {} calls{}\n",
      job.name.empty() ? "the run" : fmt::format("job '{}'", job.name), work.calls.size(),
      workload.collectives.size() + workload.messages.size(),
      steps.empty() ? ""
                    : fmt::format(", and {} in {}", counted(steps.size(), "step"), join(shown)));
  json::value& jobs = section.fields["finished"];
  if (jobs.is_null()) jobs.emplace_array();
  jobs.as_array().push_back({{"job", job.name},
                             {"steps_ns", std::move(steps)},
                             {"collectives", finished_calls_json(job, work)}});
}

}  // namespace

Section jobs_section(const Result& result, const OutputOptions& options) {
  const JobSet& set = result.jobs();
  const auto& replayed = std::get<JobsResult>(result.workload);
  const std::vector<Row> rows = rows_of(result);
  std::map<const CallRecord*, std::size_t> row_of;
  for (const Row& row : rows) row_of.emplace(row.record, row_of.size());
  Section section;
  if (options.json || options.files) section.fields["collectives"] = rows_json(rows);

  std::vector<JobReport> reports;
  reports.reserve(set.jobs.size());
  for (const Job& job : set.jobs) {
    reports.push_back(report_of(job, replayed.jobs[reports.size()], result.scenario,
                                options.lists_calls ? list_text(rows, job) : totals_text(rows, job),
                                row_of));
  }
  if (set.jobs.front().name.empty()) {
    section.append({std::move(reports.front().fields), reports.front().text});
  } else {
    add_jobs(set, reports, replayed.alone, section);
    add_storage(set, replayed.storage, section);
  }
  return section;
}

Section finished_work_section(const Result& result) {
  const std::vector<FinishedWork>& finished = std::get<JobsResult>(result.workload).finished;
  Section section;
  for (std::size_t job = 0; job < finished.size(); ++job)
    add_finished_work(result.jobs().jobs[job], finished[job], section);
  return section;
}

std::string calls_csv(const Result& result) {
  std::string csv =
      "job,kind,group,ranks,bytes,algorithm,start_ns,end_ns,transfer_ns,captured_ns\n";
  for (const Row& row : rows_of(result)) {
    csv += fmt::format("{},{},{},{},{},{},{:.3f},{:.3f},{:.3f},{}\n", csv_text(row.job->name),
                       name_of(row.record->kind), csv_text(row.group), row.ranks, row.bytes,
                       row.algorithm(), to_nanoseconds(row.record->start),
                       to_nanoseconds(row.record->end), to_nanoseconds(row.transfer()),
                       row.captured ? fmt::format("{:.3f}", to_nanoseconds(*row.captured)) : "");
  }
  return csv;
}

Section assumptions_section(const std::vector<Assumption>& assumptions) {
  Section section;
  json::array list;
  for (const auto& [text, count] : assumptions) {
    list.push_back({{"text", text}, {"count", count}});
    section.text += fmt::format("# Assumed ({}): {}\n", counted(count, "time"), text);
  }
  section.fields["assumptions"] = std::move(list);
  return section;
}

}  // namespace inflight
