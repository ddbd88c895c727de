#include "models/switch/switch.h"

#include "models/link/runtime.h"
#include "models/switch/input_queued/input_queued_datapath.h"
#include "models/switch/shared_buffer/admission_batcher.h"

namespace inflight {
namespace {

PortConfig port_config(const SwitchConfig& config, const SwitchPortPlan& port,
                       std::shared_ptr<const LaneTables> tables, BufferPolicy* policy) {
  const bool has_watchdog = port.link.is_ethernet();
  return {port.link,
          std::move(tables),
          port.number,
          config.vl_buffer / port.share,
          config.shared_buffer / port.share,
          config.shared_alpha,
          policy,
          Clock(config.clock).cycles(config.stages.transmit),
          has_watchdog ? config.watchdog : config.head_lifetime,
          has_watchdog ? std::optional(config.watchdog_restore) : std::nullopt};
}

}  // namespace

Switch::Switch(const sc_core::sc_module_name& name, const SwitchConfig& config,
               const SwitchPlan& plan, Runtime& runtime)
    : sc_module(name),
      buffer_policy_(plan.make_buffer_policy ? plan.make_buffer_policy(config) : nullptr) {
  const LinkConfig link = plan.ports.empty() ? LinkConfig() : plan.ports[0].link;
  const auto tables = std::make_shared<const LaneTables>(link);
  SwitchParts parts{basename(), config, plan, tables, {}, runtime};
  for (const SwitchPortPlan& each : plan.ports) {
    ports_.push_back(std::make_unique<LinkPort>(
        basename(), port_count(), port_config(config, each, tables, buffer_policy_.get()),
        runtime));
    parts.ports.push_back(ports_.back().get());
  }

  RandomStream random(runtime.seed, basename(), Chance::None);
  pipeline_ = std::make_unique<Pipeline>(parts, random);
  if (link.is_ethernet()) {
    auto shared = std::make_unique<SharedBufferDatapath>(parts, buffer_policy_.get());
    if (plan.is_steady && !plan.routing.looks_at_loads())
      batcher_ = std::make_unique<AdmissionBatcher>(parts, *pipeline_, *shared);
    datapath_ = std::move(shared);
  } else {
    datapath_ = std::make_unique<InputQueuedDatapath>(parts, *pipeline_, random);
  }
  pipeline_->feed(*datapath_);
  LinkPort::Receiver* receiver = pipeline_.get();
  if (batcher_) receiver = batcher_.get();
  for (const auto& each : ports_) each->attach(*receiver, *datapath_);
}

Switch::~Switch() = default;

LinkEnd& Switch::port(int index) { return link_port(index); }

ForwardingTable& Switch::table() { return pipeline_->table(); }

LocalAgent::Ports* Switch::agent_ports() { return pipeline_.get(); }

void Switch::start_of_simulation() {
  for (const auto& each : ports_) each->start();
}

void Switch::report(Statistics& node) const {
  for (const auto& each : ports_) each->report(node);
  datapath_->report(node);
  node.child(kCountersNode).set({"multicast_copies"}, pipeline_->multicast_copies());
}

void Switch::sample(Statistics& node, Sample part) {
  for (const auto& each : ports_) each->sample(node, part);
  datapath_->sample(node, part);
}

void Switch::describe_unfinished(std::vector<std::string>& lines) const {
  datapath_->describe_unfinished(lines);
}

}  // namespace inflight
