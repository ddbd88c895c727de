// The parts of a result that every simulating command has, and giving it out.

#include <fmt/core.h>

#include "models/base/random.h"
#include "models/base/text.h"
#include "testbenches/cli/area_command.h"
#include "testbenches/cli/ethernet_parts.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/run/simulation.h"

namespace inflight {

json::object Session::start_result() const {
  return {{"schema", kResultSchema},
          {"command", command_},
          {"seed", seed_},
          {"config", settings_json(scenario_.settings)}};
}

json::object Session::host() const {
  json::object host = host_json();
  host["cpu_s"] = host.at("cpu_s").as_double() + earlier_.cpu_seconds;
  host["peak_rss_bytes"] = std::max(host.at("peak_rss_bytes").as_int64(), earlier_.peak_memory);
  return host;
}

RunTotals Session::totals_with(Simulation& simulation) const {
  RunTotals totals = earlier_.totals;
  totals.add(simulation.fabric(), arguments_.counters || arguments_.out);
  return totals;
}

void Session::finish_result(json::object& result, const RunTotals& totals,
                            Simulation& simulation) const {
  const Runtime& runtime = simulation.runtime();
  if (runtime.packet_latency.count() > 0) result["latency"] = latency_json(runtime.packet_latency);

  result["totals"] = {{"data_packet_hops", totals.data_packet_hops},
                      {"dropped_packets", totals.dropped_packets},
                      {"retransmitted_packets", totals.retransmitted_packets},
                      {"pause_frames", totals.pause_frames}};
  const std::vector<std::string> chances = seed_dependence();
  result["seed_dependence"] = json::array(chances.begin(), chances.end());
  result["drops"] = drops_json(totals.drops, simulation.fabric());
  if (json::array queues = queues_json(simulation.fabric()); !queues.empty())
    result["queues"] = std::move(queues);
  if (arguments_.counters) result["counters"] = counters_json(totals.counters);
  result["area"] =
      area_json(estimate_area(scenario_.fabric, simulation.fabric().topology(), scenario_.area));
  result["cosim"] = cosim_json(cosimulation_);
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  result["host"] = host();
}

std::string Session::footer(const RunTotals& totals, Simulation& simulation,
                            const PayloadScore& payload) const {
  const Runtime& runtime = simulation.runtime();
  std::string text;
  if (runtime.packet_latency.count() > 0) text += latency_text(runtime.packet_latency);
  text += queues_text(simulation.fabric(), totals.pause_frames);
  if (arguments_.counters) text += counters_text(totals.counters);
  if (totals.dropped_packets + totals.retransmitted_packets > 0) {
    text += fmt::format("# {} dropped, {} sent again\n", counted(totals.dropped_packets, "packet"),
                        totals.retransmitted_packets);
    text += drops_text(totals.drops);
  }
  if (arguments_.payload) {
    text += fmt::format("# Payload: {} checked, {} wrong\n", counted(payload.checked, "element"),
                        payload.wrong);
  }
  if (drawn_chances != 0) {
    text += fmt::format(
        "# This is one draw: the seed decided {}. 'inflight sweep' gives the mean of several "
        "seeds, and its interval\n",
        join(seed_dependence()));
  }
  return text + cosim_text(cosimulation_) +
         fmt::format("# Simulated {} in {:.2f} s of CPU time\n",
                     counted(totals.data_packet_hops, "data-packet hop"),
                     host().at("cpu_s").as_double());
}

void Session::save_result(const json::object& result, std::map<std::string, std::string> files,
                          const RunTotals& totals) const {
  if (!arguments_.out) return;
  files["result.json"] = to_text(result);
  files["counters.json"] = to_text(
      json::object{{"schema", kResultSchema}, {"counters", counters_json(totals.counters)}});
  write_text_files(*arguments_.out, files, "--out");
}

std::string Session::add_finished_parts(json::object& result) const {
  for (const auto& field : finished_work_.fields) result[field.key()] = field.value();
  return finished_work_.text.empty() ? "" : heading_ + finished_work_.text;
}

std::pair<json::object, std::string> Session::partial_result(const UnfinishedRun& run,
                                                             Simulation& simulation) const {
  const UnfinishedRun::Progress& progress = run.progress;
  json::object result = start_result();
  result["partial"] = {
      {"reason", progress.reason},
      {"reached_ns", to_nanoseconds(earlier_.time + progress.reached)},
      {"share_done", share_of_all(progress.share_done)},
      {"data_packet_hops", earlier_.totals.data_packet_hops +
                               simulation.fabric().statistics().total(metric::kDataPacketsSent)},
      {"unfinished", json::array(progress.unfinished.begin(), progress.unfinished.end())}};
  const std::string rows = add_finished_parts(result);
  result["error"] = run.what();
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  result["host"] = host();
  if (!arguments_.json) return {result, printable(rows)};
  return {result, run.was_stopped() || !rows.empty() ? to_text(result) : ""};
}

void Session::save_partial(const json::object& result) const {
  if (arguments_.out)
    write_json_file(std::filesystem::path(*arguments_.out) / kPartialFile, result);
}

void Session::give_out(const UnfinishedRun& run, Simulation& simulation) const {
  const std::pair<json::object, std::string> partial = partial_result(run, simulation);
  save_and_print({[&] { save_partial(partial.first); }}, partial.second);
}

}  // namespace inflight
