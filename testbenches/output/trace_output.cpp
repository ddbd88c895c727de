#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/text.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"
#include "testbenches/output/tool_output.h"
#include "traces/workload/rank_trace.h"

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
                     {"steps", array_of(rank.steps)},
                     {"collectives", std::move(collectives)},
                     {"unsimulated", std::move(unsimulated)}});
  }
  return {{"schema", kResultSchema},
          {"format", summary.format},
          {"world_size", summary.world_size},
          {"gpu", summary.gpu},
          {"ranks_per_host", summary.ranks_per_host},
          {"has_times", summary.has_times},
          {"ranks", std::move(ranks)}};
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
  return fmt::format("# {}: {}\n{}{}", summary.format, join(facts), table.text(),
                     unsimulated_text(summary));
}

}  // namespace

Output format_trace_summary(const TraceSummary& summary) {
  Section all{summary_json(summary), summary_text(summary)};
  all.append(assumptions_section(summary.assumptions));
  return {all.text, to_text(all.fields)};
}

}  // namespace inflight
