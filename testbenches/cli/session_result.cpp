// The parts of a result that every simulating command has, and giving it out.

#include <fmt/core.h>

#include "testbenches/cli/area_command.h"
#include "testbenches/cli/ethernet_parts.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/replay/simulation.h"

namespace inflight {

namespace fs = std::filesystem;

json::object Session::start_result() const {
  return {{"schema", kResultSchema},
          {"command", command_},
          {"seed", seed_},
          {"config", settings_json(scenario_.settings)}};
}

void Session::finish_result(json::object& result, Simulation& simulation) const {
  const Runtime& runtime = simulation.runtime();
  if (runtime.packet_latency.count() > 0) result["latency"] = latency_json(runtime.packet_latency);

  result["totals"] = {{"data_packet_hops", simulation.fabric().data_packet_hops()},
                      {"dropped_packets", runtime.dropped_packets},
                      {"retransmitted_packets", simulation.fabric().retransmitted_packets()},
                      {"pause_frames", simulation.fabric().pause_frames()}};
  result["drops"] = drops_json(simulation.fabric());
  if (json::array queues = queues_json(simulation.fabric()); !queues.empty())
    result["queues"] = std::move(queues);
  if (arguments_.counters) result["counters"] = counters_json(simulation.fabric().counters());
  result["area"] =
      area_json(estimate_area(scenario_.fabric, simulation.fabric().topology(), scenario_.area));
  result["cosim"] = cosim_json(cosimulation_);
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  result["host"] = host_json();
}

std::string Session::footer(Simulation& simulation, const PayloadScore& payload) const {
  const Runtime& runtime = simulation.runtime();
  std::string text;
  if (runtime.packet_latency.count() > 0) text += latency_text(runtime.packet_latency);
  text += queues_text(simulation.fabric());
  if (arguments_.counters) text += counters_text(simulation.fabric().counters());
  if (const std::int64_t again = simulation.fabric().retransmitted_packets();
      runtime.dropped_packets + again > 0) {
    text += fmt::format("# {} dropped, {} sent again\n", counted(runtime.dropped_packets, "packet"),
                        again);
    text += drops_text(simulation.fabric());
  }
  if (arguments_.payload) {
    text += fmt::format("# Payload: {} checked, {} wrong\n", counted(payload.checked, "element"),
                        payload.wrong);
  }
  return text + cosim_text(cosimulation_) +
         fmt::format("# Simulated {} in {:.2f} s of CPU time\n",
                     counted(simulation.fabric().data_packet_hops(), "data-packet hop"),
                     host_json().at("cpu_s").as_double());
}

void Session::save_result(const json::object& result, std::map<std::string, std::string> files,
                          Simulation& simulation) const {
  if (!arguments_.out) return;
  files["result.json"] = to_text(result);
  files["counters.json"] = to_text(json::object{
      {"schema", kResultSchema}, {"counters", counters_json(simulation.fabric().counters())}});
  write_text_files(*arguments_.out, files, "--out");
  // An earlier run's would pass for this one's.
  for (const char* name : {kPartialFile, "collectives.csv", "history.json"}) {
    std::error_code absent;
    if (files.count(name) == 0) fs::remove(fs::path(*arguments_.out) / name, absent);
  }
}

void Session::give_out_partial(const UnfinishedRun& run, Simulation& simulation) const {
  const UnfinishedRun::Progress& progress = run.progress;
  json::object result = start_result();
  result["partial"] = {
      {"reason", progress.reason},
      {"reached_ns", to_nanoseconds(progress.reached)},
      {"share_done", progress.share_done},
      {"data_packet_hops", simulation.fabric().data_packet_hops()},
      {"unfinished", json::array(progress.unfinished.begin(), progress.unfinished.end())}};
  result["error"] = run.what();
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  result["host"] = host_json();
  save_and_print({[&] {
                   if (arguments_.out)
                     write_json_file(fs::path(*arguments_.out) / kPartialFile, result);
                 }},
                 arguments_.json && run.was_stopped() ? to_text(result) : "");
}

}  // namespace inflight
