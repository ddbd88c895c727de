#include "testbenches/run/run_context.h"

#include <fmt/core.h>

#include <map>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/nccl/algorithm.h"

namespace inflight {
namespace {

/// Texts have the same cause if they differ only in words with a digit. Those are the counts, and
/// the names of ranks, ports and switches.
std::string cause_in(const std::string& text) {
  std::string cause;
  for (const std::string& word : split(text, " "))
    cause += word.find_first_of("0123456789") == std::string::npos ? word + " " : "# ";
  return cause;
}

/// In the order of each cause's first item. An item without a text is left out.
template <class Item, class TextOf>
std::vector<std::vector<Item>> by_cause(const std::vector<Item>& items, TextOf text_of) {
  std::vector<std::vector<Item>> groups;
  std::map<std::string, std::size_t> places;
  for (const Item& item : items) {
    if (text_of(item).empty()) continue;
    const auto [place, is_new] = places.try_emplace(cause_in(text_of(item)), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(item);
  }
  return groups;
}

/// Of the calls that did not run as they were asked to.
std::vector<std::string> fallback_warnings(const std::vector<const CallRecord*>& all) {
  std::vector<std::string> lines;
  for (const auto& calls : by_cause(all, [](const CallRecord* call) { return call->fallback; })) {
    std::map<std::string, std::set<std::string>> kinds_by_algorithm;
    bool has_other_places = false;
    for (const CallRecord* call : calls) {
      kinds_by_algorithm[call->algorithm].emplace(name_of(call->kind));
      has_other_places = has_other_places || call->fallback != calls.front()->fallback;
    }
    std::vector<std::string> changes;
    changes.reserve(kinds_by_algorithm.size());
    for (const auto& [algorithm, kinds] : kinds_by_algorithm)
      changes.push_back(join({kinds.begin(), kinds.end()}) + " ran as " + algorithm);
    lines.push_back(fmt::format("{}, since {} ({}{})", join(changes, " and "),
                                calls.front()->fallback, counted(calls.size(), "call"),
                                has_other_places ? ", not all at that place" : ""));
  }
  return lines;
}

/// The settings of the GPUs and of NCCL. The others under those names say where and when ranks run.
std::vector<IdleSetting> gpu_settings(const Settings& settings, const std::string& reason) {
  const std::set<std::string> of_ranks{"node.gpus", "node.hcas", "collective.sl", "collective.skew",
                                       "collective.stragglers"};
  std::vector<IdleSetting> idle;
  for (const Settings::Entry& entry : settings.entries()) {
    const std::string& key = entry.spec.key;
    const std::string group = key.substr(0, key.find('.'));
    if ((group == "node" || group == "collective") && of_ranks.count(key) == 0)
      idle.push_back({key, reason, Feature::Collectives});
  }
  return idle;
}

}  // namespace

void RunContext::warn(const std::vector<std::string>& warnings) {
  std::vector<std::string> unseen;
  for (const std::string& warning : warnings) {
    if (warned_.insert(warning).second) unseen.push_back(warning);
  }
  for (const auto& alike : by_cause(unseen, [](const std::string& text) { return text; })) {
    result.warnings.push_back(
        alike.size() == 1 ? alike.front()
                          : fmt::format("{} (and {} more alike)", alike.front(), alike.size() - 1));
    if (control.on_warning) control.on_warning(result.warnings.back());
  }
}

void RunContext::warn_without(std::vector<Feature> features, const std::string& reason) {
  warn(scenario.settings.warnings_without({{std::move(features), reason}}));
}

void RunContext::warn_of_calls(const std::vector<const CallRecord*>& calls,
                               const std::vector<const CallRecord*>& messages) {
  bool widens = false;
  bool has_the_protocol = false;
  std::size_t on_host = 0;
  std::set<std::string> trees;
  for (const CallRecord* call : calls) {
    if (!call->tree.empty()) trees.insert(call->tree);
    on_host += call->algorithm == kHostSharp ? 1 : 0;
    widens = widens || call->widens;
    has_the_protocol = has_the_protocol || name_of(call->tuning.protocol) == scenario.gpu.protocol;
  }
  warn(fallback_warnings(calls));
  if (const std::int64_t hcas = scenario.fabric.shape.hcas_per_node; hcas > scenario.gpu.gpus) {
    warn({fmt::format("a GPU uses one HCA, so {} of each node's {} carried nothing",
                      hcas - scenario.gpu.gpus, hcas)});
  }
  const auto unused_if = [&](bool is_unused, Feature feature, const std::string& reason) {
    if (is_unused) warn_without({feature}, reason);
  };
  unused_if(trees.empty(), Feature::Sharp, "nothing was offloaded to SHARP");
  if (!trees.empty()) {
    unused_if(trees.count("streaming") == 0, Feature::StreamingTree,
              "every call took the low-latency tree");
    unused_if(trees.count("low_latency") == 0, Feature::LowLatencyTree,
              "every call took the streaming tree");
    unused_if(!widens, Feature::WideSums,
              "no offloaded call sums floats narrower than the accumulator");
  }
  const auto connects = [](const CallRecord* call) {
    return call->spans_nodes && call->tree.empty();
  };
  const auto exchanges = [](const CallRecord* call) {
    return call->spans_nodes && call->algorithm == "pairwise";
  };
  unused_if(none_of(calls, connects) && none_of(messages, connects), Feature::NetworkConnections,
            "no call sent from one GPU to another over the fabric");
  unused_if(none_of(calls, exchanges) && none_of(messages, exchanges), Feature::NetworkExchange,
            "no send or all-to-all was in a group that spans nodes");
  unused_if(!scenario.payload, Feature::Payload, "--payload is not given");
  unused_if(on_host == 0, Feature::HostLibrary, "no call ran as sharp_host");
  if (on_host > 0 && on_host == calls.size()) {
    const std::string reason = "sharp_host runs on the hosts' CPUs";
    warn(scenario.settings.warnings_about(gpu_settings(scenario.settings, reason)));
    return warn_without({Feature::GpuMemory}, reason);
  }
  unused_if(!has_the_protocol, Feature::ProtocolChoice,
            "only ring and tree have a choice of protocol");
  unused_if(scenario.algorithm != "auto", Feature::AlgorithmChoice,
            "--algo is " + scenario.algorithm);
}

bool RunContext::is_exact() const {
  return scenario.exact || scenario.payload || !scenario.rtl.selections.empty() ||
         any_of(control.observers, std::mem_fn(&Observer::needs_every_packet));
}

void RunContext::enter(RunPhase phase) const {
  if (control.on_phase) control.on_phase(phase);
}

void RunContext::note_progress(double share_done) const {
  if (control.on_progress) control.on_progress(share_done);
}

}  // namespace inflight
