#include "tests/fuzz/parsers.h"

#include <fmt/core.h>

#include <sstream>

#include "models/base/line_reader.h"
#include "models/base/settings_yaml.h"
#include "testbenches/analysis/explore/axis.h"
#include "testbenches/analysis/explore/json_reading.h"
#include "testbenches/analysis/explore/ladder.h"
#include "testbenches/cosim/bench/plan.h"
#include "testbenches/cosim/coverage_file.h"
#include "testbenches/cosim/selections.h"
#include "testbenches/cosim/vectors.h"
#include "testbenches/output/html/page.h"
#include "testbenches/run/numbers/tensors.h"
#include "testbenches/run/scenario.h"
#include "tests/support/files.h"
#include "traces/formats/group_file.h"
#include "traces/formats/trace_format.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

/// At least `least`, of which the last may be empty.
std::vector<std::string> parts_of(std::string_view input, std::size_t least = 1) {
  constexpr std::string_view kMark = "\n@@\n";
  constexpr std::size_t kMaxParts = 8;
  std::vector<std::string> parts;
  for (std::size_t at = 0; parts.size() < kMaxParts && (at = input.find(kMark)) != input.npos;) {
    parts.emplace_back(input.substr(0, at));
    input.remove_prefix(at + kMark.size());
  }
  parts.emplace_back(input);
  parts.resize(std::max(parts.size(), least));
  return parts;
}

/// For steps that do not depend on each other.
void attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError&) {
    return;
  }
}

void read_trace(const TraceFormat& format, const std::string& input) {
  const ScratchFolder folder;
  const std::vector<std::string> parts = parts_of(input);
  std::string path;
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    const bool is_groups = format.name == "chakra" && parts[rank].rfind('{', 0) == 0;
    path =
        folder.write(is_groups ? "job.groups.json" : fmt::format("job.{}.et", rank), parts[rank]);
  }
  TraceOptions options;
  options.format = format.name;
  // So that one input in two is mirrored.
  if (parts.size() == 1 && input.size() % 2 == 0) options.mirror = 4;
  check_workload(load_trace(parts.size() == 1 ? path : folder.path().string(), options).workload);
}

Parser of_file(const std::function<void(const std::string& path)>& read) {
  return [read](const std::string& input) { read(ScratchFolder().write("input", input)); };
}

void read_lines(const std::string& path) {
  InputFile file(path);
  for (const TraceFormat& format : trace_formats()) format.recognizes(file.chunk());
  for (LineReader lines(file); lines.next();) continue;
}

void read_tensors(const std::string& path) {
  const UserTensors tensors(path);
  const DataType type = tensors.type().value_or(DataType::Bf16);
  std::vector<std::byte> data(tensors.elements() * element_size(type, ReduceOp::Sum));
  tensors.fill(type, ReduceOp::Sum, tensors.members() - 1, data.data(),
               static_cast<Bytes>(data.size()));
}

void plan_cluster(const std::string& input, bool has_tables) {
  const ScratchFolder folder;
  const std::vector<std::string> parts = parts_of(input, 2);
  FabricConfig config;
  config.shape.topology = "file";
  config.shape.file = folder.write("topology", parts[0]);
  if (has_tables) config.shape.lfts = folder.write("tables", parts[1]);
  plan_fabric(config);
}

void read_settings(const std::string& path) {
  Scenario scenario;
  load_settings_file(scenario.settings, path);
  scenario.replay.trace_options();
  // A larger fabric is valid too, and takes seconds to route.
  TopologyConfig& shape = scenario.fabric.shape;
  for (std::int64_t* count : {&shape.nodes, &shape.groups, &shape.hcas_per_node})
    *count = std::min<std::int64_t>(*count, 16);
  if (shape.file.empty() && shape.lfts.empty()) scenario.fit({});
}

void read_jobs(const std::string& path) {
  static const Scenario scenario;
  read_jobs_file(path, scenario);
}

void read_words(std::string word) {
  static Scenario scenario;
  // Changed letters seldom spell another key, so a number stands for one.
  if (const std::size_t digits = word.find_first_not_of("0123456789"); digits > 0 && digits < 4) {
    const auto& entries = scenario.settings.entries();
    if (word[digits] == '=')
      word.replace(0, digits, entries[std::stoul(word) % entries.size()].spec.key);
  }
  attempt([&] { explore::parse_axis(word, scenario.settings); });
  attempt([&] { explore::parse_ladder(word, scenario.settings); });
  attempt([&] { Selections({word}).mode_for("alu", "leaf0.sharp.alu0"); });
  attempt([&] { parse_message_size(word); });
  attempt([&] { scenario.settings.assign(word); });
}

void read_results(const std::string& input) {
  const ScratchFolder folder;
  const std::vector<std::string> parts = parts_of(input);
  parse_object(parts[0]);
  folder.write("result.json", parts[0]);
  if (parts.size() > 1) folder.write("history.json", parts[1]);
  const html::ResultFolder results(folder.path(), 1);
  if (results.has_points()) {
    html::points_data(results, &results);
  } else {
    html::runs_data(results, &results);
  }
}

}  // namespace

Registry<Parser> parsers() {
  Registry<Parser> all("parser");
  for (const TraceFormat& format : trace_formats()) {
    all.add(std::string(format.name),
            [&format](const std::string& input) { read_trace(format, input); });
  }
  all.add("encodings", of_file(read_lines));
  all.add("groups", of_file(read_group_file));
  all.add("npy", of_file(read_tensors));
  all.add("ibnetdiscover", [](const std::string& input) { plan_cluster(input, false); });
  all.add("lfts", [](const std::string& input) { plan_cluster(input, true); });
  all.add("settings", of_file(read_settings));
  all.add("jobs", of_file(read_jobs));
  all.add("words", read_words);
  all.add("vectors", of_file([](const std::string& path) {
            read_vectors(
                path, [](const VectorHeader&) {}, [](const Transaction&) {});
          }));
  all.add("plan", of_file(load_plan));
  all.add("coverage", of_file([](const std::string& path) {
            const Coverage coverage = load_coverage(path, "--merge");
            judge_coverage(coverage.points(), coverage.lines,
                           our_plan_for(coverage.module, coverage.top), coverage.passed);
          }));
  all.add("results", read_results);
  return all;
}

}  // namespace inflight::testing
