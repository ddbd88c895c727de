// Builds a workload, runs it on long cables, and reads the result. Writes its JSON to argv[1].

#include <inflight/results.h>
#include <inflight/run.h>

#include <fstream>
#include <iostream>

namespace {

using namespace inflight;

/// Each of four ranks computes for 100 us, and then all sum 64 MiB of gradients.
Workload backward_pass() {
  Collective gradients;
  gradients.kind = CollectiveKind::AllReduce;
  gradients.bytes = 64 * kMiB;
  const Program program{{Operation::Kind::Compute, 0, 100 * kMicrosecond, {}},
                        {Operation::Kind::Collective, 0, 0, /*after=*/{0}}};
  Workload workload;
  workload.groups = {{"world", {0, 1, 2, 3}}};
  workload.collectives = {gradients};
  workload.programs.assign(4, program);
  return workload;
}

}  // namespace

extern "C" int sc_main(int argc, char* argv[]) try {
  Scenario scenario;
  scenario.use_preset("quantum2");
  scenario.set("node.gpus", "1");
  scenario.set("link.length", "500m");
  scenario.workload = backward_pass();
  RunControl control;
  control.on_warning = [](const std::string& text) { std::cerr << "warning: " << text << '\n'; };

  const Result result = run(scenario, control);
  if (argc > 1) std::ofstream(argv[1]) << format_result(result).json;
  if (!result.time) throw Error(result.ending.code, result.ending.error);

  const Finding limit = verdict_of(result).findings.front();
  std::cout << "The step took " << readable_time(*result.time) << ", with "
            << result.statistics.total(metric::kDataPacketsSent) << " packet hops\n"
            << "Limited by " << limit.kind << "; try";
  for (const auto& [key, value] : limit.advice.set) std::cout << ' ' << key << '=' << value;
  std::cout << '\n';
  return 0;
} catch (const Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return static_cast<int>(error.code());
}
