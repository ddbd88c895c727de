#include "testbenches/analysis/explore/metric.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/base/errors.h"
#include "models/base/percentile.h"
#include "models/base/text.h"
#include "models/base/units.h"

namespace inflight::explore {
namespace {

const std::vector<std::string>& metric_names() {
  static const std::vector<std::string> names{"transfer", "exposed", "step", "p99"};
  return names;
}

double number(const json::value& value) { return value.to_number<double>(); }

/// Times are whole picoseconds, which sums of doubles blur.
double rounded(double ns) { return std::round(ns * kNanosecond) / kNanosecond; }

double sum_of(const json::value& list, const char* field) {
  double sum = 0;
  for (const json::value& item : list.as_array()) sum += number_at(item, field);
  return sum;
}

Reading of_steps(const json::object& result, const char* part, const char* field,
                 const std::string& label) {
  const auto of_job = [&](const json::object& job) {
    if (job.contains(part)) return number_at(job.at(part), field);
    throw InputError("--metric: a trace without compute times has no " + label +
                     "; use transfer or p99");
  };
  if (!result.contains("jobs")) return {of_job(result), label};
  double sum = 0;
  for (const json::value& job : result.at("jobs").as_array()) sum += of_job(job.as_object());
  return {sum, label + " of all jobs"};
}

Reading of_replay(Metric metric, const json::object& result) {
  if (result.at("collectives").as_array().empty()) {
    throw InputError(
        "none of the trace's communication is simulated, so no fabric changes its time; give a "
        "trace whose calls record their sizes");
  }
  if (metric == Metric::Exposed)
    return of_steps(result, "step", "exposed_ns", "exposed communication");
  if (metric == Metric::Step) return of_steps(result, "step_time", "mean_ns", "step time");
  std::vector<double> times;
  double sum = 0;
  for (const json::value& call : result.at("collectives").as_array()) {
    const double time = number_at(call, "end_ns") - number_at(call, "start_ns");
    sum += time;
    if (number_at(call, "ranks") > 1) times.push_back(time);
  }
  if (metric == Metric::Transfer) return {rounded(sum), "transfer time"};
  if (times.empty()) throw InputError("--metric p99: no call has more than one rank");
  std::sort(times.begin(), times.end());
  return {rounded(percentile(times, 0.99)), "p99 time of a call"};
}

Reading of_tail(const json::object& result) {
  if (const json::value* rows = result.if_contains("rows");
      rows != nullptr && rows->at(0).as_object().contains("p99_ns"))
    return {sum_of(*rows, "p99_ns"), "p99 latency"};
  if (result.contains("latency"))
    return {number_at(result.at("latency"), "p99_ns"), "p99 packet latency"};
  throw InputError("--metric p99: no packet went straight from one HCA to another; use transfer");
}

/// Such a run lasts as long as it is told to, so its rate is what counts.
Reading of_timed_traffic(const json::object& result) {
  const bool has_datagrams = result.contains("datagrams");
  const std::string link_rate(result.at("config").at("link.rate").as_string());
  const double gbits_per_second =
      has_datagrams ? number(result.at("throughput")) *
                          static_cast<double>(parse_quantity(link_rate, Unit::Rate)) / 1e9
                    : number(result.at("mean_goodput_Gbps"));
  if (gbits_per_second <= 0)
    throw InputError("nothing was delivered in the measured time; raise --duration");
  return {8.0 * kMiB / gbits_per_second,
          has_datagrams ? "time per MiB received" : "time per MiB of a flow"};
}

}  // namespace

Metric parse_metric(const std::string& name) {
  return static_cast<Metric>(choose("metric", name, metric_names()));
}

std::string name_of(Metric metric) { return metric_names()[static_cast<std::size_t>(metric)]; }

std::optional<Rate> read_rate(const json::object& result) {
  const json::object* holder = &result;
  if (const json::value* rows = result.if_contains("rows")) {
    if (rows->as_array().size() != 1) return {};
    holder = &rows->at(0).as_object();
  }
  for (const Rate& rate :
       {Rate{"busbw_GBps", "busbw, GB/s"}, Rate{"bandwidth_Gbps", "Gb/s"},
        Rate{"mean_goodput_Gbps", "Gb/s a flow"}, Rate{"throughput", "throughput"}}) {
    if (const json::value* value = holder->if_contains(rate.field);
        value != nullptr && value->is_number())
      return Rate{rate.field, rate.heading, number(*value)};
  }
  return {};
}

const json::value& limit_of_transfer(const json::object& result) {
  const auto is_of_the_step = [](const json::value& finding) {
    const json::value& kind = finding.at("kind");
    return kind == "compute" || kind == "host" || kind == "straggler" || kind == "bubble" ||
           kind == "unsimulated";
  };
  const json::value& verdict = result.at("bottleneck");
  if (!is_of_the_step(verdict)) return verdict;
  for (const json::value& other : verdict.at("others").as_array()) {
    if (!is_of_the_step(other)) return other;
  }
  return verdict;
}

Reading read_metric(Metric metric, const json::object& result) {
  if (result.contains("collectives")) return of_replay(metric, result);
  if (metric == Metric::P99) return of_tail(result);
  // With no compute, all transfer is exposed, and is the step.
  if (const json::value* rows = result.if_contains("rows")) {
    return {sum_of(*rows, "time_ns"),
            rows->as_array().size() > 1 ? "transfer time of all sizes" : "transfer time"};
  }
  if (result.contains("duration_ns")) return of_timed_traffic(result);
  return {number(result.at("time_ns")), "transfer time"};
}

}  // namespace inflight::explore
