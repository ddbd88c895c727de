#include "testbenches/cli/declared_files.h"

#include "models/base/text.h"
#include "testbenches/output/recorders/recorders.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/output_folder.h"
#include "traces/formats/trace_files.h"

namespace inflight {
namespace {

void protect_inputs_of(const RtlOptions& arguments) {
  for (const std::string& library : arguments.libraries) protect_input(library, "--rtl-library");
}

void declare_simulation(const SimulationArguments& arguments,
                        std::vector<std::string> own_results) {
  if (arguments.out) {
    own_results.insert(own_results.end(),
                       {"result.json", "partial.json", "counters.json", "history.json"});
    claim_output_folder(*arguments.out, own_results);
  }
  const auto claim = [&](const std::filesystem::path& file, const char* flag) {
    claim_output(file, flag);
    // Which vectors there will be is not known yet, so any that has this name is claimed.
    if (arguments.rtl.record_folder && file.extension() == ".vectors")
      claim_output(*arguments.rtl.record_folder / file.filename(), "--record's");
  };
  if (arguments.pcap) {
    claim(*arguments.pcap, "--pcap");
    claim_output(*arguments.pcap + kPartialSuffix, "a stopped run's --pcap");
  }
  if (arguments.timeline) claim(*arguments.timeline, "--timeline");
  if (arguments.vcd) claim(*arguments.vcd, "--vcd");
  declare_files(static_cast<const SettingArguments&>(arguments));
  protect_inputs_of(arguments.rtl);
  protect_inputs_at(arguments.trace, "--trace");
  protect_inputs_at(arguments.tensors.value_or(""), "--tensors");
  if (arguments.jobs) protect_input(*arguments.jobs, "--jobs");
}

}  // namespace

void protect_inputs_at(const std::string& path, const std::string& role) {
  if (path.empty()) return;
  protect_input(path, role);
  // Only a Chakra file is read with others, and finding those opens all its JSON neighbours.
  if (std::error_code absent;
      std::filesystem::is_regular_file(path, absent) && !contains(lower_case(path), ".et"))
    return;
  for (const std::string& file : files_of_trace(path)) protect_found_input(file, role);
}

void declare_files(const SettingArguments& arguments) {
  for (const std::string& file : arguments.files) protect_input(file, "--config");
}

void declare_files(const RunArguments& arguments) {
  declare_simulation(arguments, {"collectives.csv"});
}

void declare_files(const SimulationArguments& arguments) { declare_simulation(arguments, {}); }

void declare_files(const TraceArguments& arguments) {
  // Chakra's files are named by rank, and so are checked only as they are drafted.
  if (!arguments.output.empty()) claim_output(arguments.output, "--output");
  declare_files(static_cast<const SettingArguments&>(arguments));
  protect_inputs_at(arguments.path, "the trace");
}

void declare_files(const VerifyArguments& arguments) {
  if (arguments.out) claim_output_folder(*arguments.out, {"result.json", "junit.xml"});
  if (arguments.junit) claim_output(*arguments.junit, "--junit");
  protect_inputs_of(arguments.rtl);
  if (arguments.plan) protect_input(*arguments.plan, "--plan");
  if (arguments.replay) protect_input(*arguments.replay, "--replay");
}

void declare_files(const ReportArguments& arguments) {
  const std::filesystem::path folder = arguments.folder;
  add_to_result_in(folder);
  if (arguments.output) {
    claim_output(*arguments.output, "-o");
  } else {
    claim_output(folder / "report.html", "the report");
  }
  for (const std::string& name : OutputFolder::result_names()) {
    if (name == "report.html") continue;
    protect_input(folder / name, "the report");
    if (arguments.compare)
      protect_input(std::filesystem::path(*arguments.compare) / name, "--compare");
  }
}

void declare_files(const StudyArguments& arguments) {
  if (arguments.out)
    claim_output_folder(*arguments.out,
                        {"result.json", "partial.json", "points.csv", "points.partial.csv"});
}

}  // namespace inflight
