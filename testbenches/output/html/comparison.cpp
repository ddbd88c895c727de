#include "testbenches/output/html/comparison.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/html/matched_points.h"
#include "testbenches/system/shell_words.h"

namespace inflight::html {
namespace {

std::string kind_of(const ResultFolder& folder) {
  if (!folder.has_points()) return "a single run";
  return folder.result.at("command") == "sweep" ? "a sweep" : "a size search";
}

std::string varied_keys(const ResultFolder& study) {
  Strings keys;
  for (const json::value& axis : study.result.at("vary").as_array())
    keys.push_back(text_at(axis, "key"));
  sort_unique(keys);
  return join(keys, " and ");
}

bool has_times(const ResultFolder& study) {
  return any_of(study.result.at("points").as_array(),
                [](const json::value& point) { return point.as_object().contains("time_ns"); });
}

/// Empty if its command has none.
std::string gpus_of(const json::value& result) {
  if (result.at("command") != "run" && result.at("command") != "collective") return "";
  const json::value& config = result.at("config");
  return fmt::format("{} {}", as_text(config.at("node.gpus")), as_text(config.at("node.gpu")));
}

/// A run's result, and the folder that it is from.
struct RunIn {
  const ResultFolder& folder;
  const json::value& result;
};

/// Empty if they are the same.
std::string caveat_of_gpus(const RunIn& first, const RunIn& second) {
  const auto gpus_in = [](const RunIn& run) {
    return reading(run.folder.result_file(), [&] { return gpus_of(run.result); });
  };
  const std::string a = gpus_in(first);
  const std::string b = gpus_in(second);
  if (a.empty() || b.empty() || a == b) return "";
  return fmt::format(
      "the GPUs differ: a node has {} in {} and {} in {}, so the change is not the fabric's alone; "
      "run both with the same node.gpu and node.gpus",
      a, first.folder.name(), b, second.folder.name());
}

/// A result does not name the program that wrote it, but versions differ in their settings.
bool are_of_one_version(const json::value& first, const json::value& second) {
  const json::object& a = first.at("config").as_object();
  const json::object& b = second.at("config").as_object();
  return a.size() == b.size() &&
         all_of(a, [&](const auto& setting) { return b.contains(setting.key()); });
}

}  // namespace

void require_comparable(const ResultFolder& first, const ResultFolder& second) {
  const auto require_same = [&](const auto& property, const char* verb, const char* remedy) {
    const auto of = [&](const ResultFolder& folder) -> std::string {
      return reading(folder.result_file(), [&] { return property(folder); });
    };
    if (of(first) == of(second)) return;
    throw InputError(fmt::format("--compare: {} {} {}, and {} {} {}; {}",
                                 first.result_file().string(), verb, of(first),
                                 second.result_file().string(), verb, of(second), remedy));
  };
  require_same(kind_of, "holds", "compare two runs, two sweeps or two searches");
  if (!first.has_points()) return;
  require_same(varied_keys, "varies", "give both the same keys, whose values may differ");
  // The label tells apart what one metric means for different commands, but it takes a time.
  const auto is_timed = [](const ResultFolder& study) {
    return reading(study.result_file(), [&] { return has_times(study); });
  };
  const char* field = is_timed(first) && is_timed(second) ? "metric_label" : "metric";
  require_same([&](const ResultFolder& study) { return text_at(study.result, field); }, "measures",
               "give both the same --metric and the same kind of command");
}

Strings caveats_of_runs(const ResultFolder& first, const ResultFolder& second) {
  Strings caveats;
  if (const std::string gpus = caveat_of_gpus({first, first.result}, {second, second.result});
      !gpus.empty())
    caveats.push_back(gpus + ", or compare them with 'inflight sweep'");
  Strings draws;
  for (const ResultFolder* run : {&first, &second}) {
    if (depends_on_seed(run->result)) draws.push_back(run->name());
  }
  if (!draws.empty()) {
    caveats.push_back(
        fmt::format("the times of {} are one draw of the seed, so the change may be chance; "
                    "'inflight sweep' compares means, with their intervals",
                    join(draws, " and ")));
  }
  return caveats;
}

PageData compare_studies(const ResultFolder& first, const ResultFolder& second) {
  MatchedPoints matched = match_points(first, second);
  Strings caveats;
  for (const auto& [a, b] : matched.runs) {
    const std::string gpus = caveat_of_gpus({first, *a}, {second, *b});
    if (gpus.empty()) continue;
    caveats.push_back(gpus);
    break;
  }
  if (!matched.runs.empty() && !are_of_one_version(*matched.runs[0][0], *matched.runs[0][1])) {
    caveats.push_back(fmt::format(
        "{} and {} are from different versions of inflight, so the change may be the model's; run "
        "the older one again",
        first.name(), second.name()));
  }
  matched.fields["caveats"] = json::array(caveats.begin(), caveats.end());
  return {std::move(matched.fields), caveats};
}

}  // namespace inflight::html
