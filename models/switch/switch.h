#pragma once

#include <memory>
#include <vector>

#include "models/switch/switch_device.h"
#include "models/switch/switch_plan.h"

namespace inflight {

struct Runtime;
class AdmissionBatcher;
class Datapath;
class LinkPort;
class Pipeline;

/// A switch that forwards by destination LID. Its ports feed a Pipeline, which routes each packet,
/// and a Datapath takes it from there to its output. docs/switch.md has the diagram, and says what
/// is timed and what is left out.
class Switch final : public sc_core::sc_module, public SwitchDevice {
 public:
  /// Each port of `plan` must be connected.
  Switch(const sc_core::sc_module_name& name, const SwitchConfig& config, const SwitchPlan& plan,
         Runtime& runtime);
  ~Switch() override;

  LinkEnd& port(int index) override;
  int port_count() const { return static_cast<int>(ports_.size()); }
  ForwardingTable& table() override;
  LocalAgent::Ports* agent_ports() override;
  void report(Statistics& node) const override;
  /// Buffers are measured only with Runtime::occupancies.
  void sample(Statistics& node, Sample part) override;
  void describe_unfinished(std::vector<std::string>& lines) const override;

  /// These three are internal.
  LinkPort& link_port(int index) const { return *ports_.at(index); }
  Pipeline& pipeline() const { return *pipeline_; }
  Datapath& datapath() const { return *datapath_; }

 private:
  void start_of_simulation() override;

  std::unique_ptr<BufferPolicy> buffer_policy_;
  std::vector<std::unique_ptr<LinkPort>> ports_;
  std::unique_ptr<Pipeline> pipeline_;
  std::unique_ptr<Datapath> datapath_;
  std::unique_ptr<AdmissionBatcher> batcher_;
};

}  // namespace inflight
