#include "testbenches/cosim/contracts/contract.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/cosim/contracts/ports.h"

namespace inflight {
namespace {

template <class Block>
class BlockModel final : public GoldenModel {
 public:
  BlockModel(const Contract& contract, const typename Block::Config& config)
      : shape_(contract.shape),
        result_(contract.result),
        latency_(Block::latency(config)),
        block_(config) {}

  int latency() const override { return latency_; }

  Words step(const Words& request) override {
    return pack(result_, shape_, block_.step(unpack<typename Block::Request>(shape_, request)));
  }

 private:
  Shape shape_;
  Layout result_;
  int latency_;
  Block block_;
};

template <class Block>
void fill(Contract& contract) {
  using Config = typename Block::Config;
  contract.statics = layout_of<Config>(contract.shape);
  contract.request = layout_of<typename Block::Request>(contract.shape);
  contract.result = layout_of<typename Block::Result>(contract.shape);
  contract.make_model = [](const Contract& own,
                           const Words& statics) -> std::unique_ptr<GoldenModel> {
    return std::make_unique<BlockModel<Block>>(own, unpack<Config>(own.shape, statics));
  };
}

struct Needed {
  const char* parameter;
  int min;
  int max;
};

struct Module {
  std::string name;
  std::vector<Needed> needs;
  void (*fill)(Contract&);
};

const std::vector<Module>& modules() {
  constexpr int kLarge = 1 << 22;
  static const std::vector<Module> all{
      {"credit.sender", {}, fill<CreditSender>},
      {"credit.receiver", {}, fill<CreditReceiver>},
      {"vl_arbiter", {{"Entries", 1, 64}}, fill<VlArbiterBlock>},
      {"allocator", {{"Ports", 2, 256}, {"Iterations", 1, 16}}, fill<AllocatorBlock>},
      {"voq", {{"Queues", 1, 4096}, {"Cells", 1, kLarge}}, fill<VoqBlock>},
      {"alu", {{"Bytes", 8, 4096}}, fill<AluBlock>},
      {"aggregator", {{"Children", 1, 256}, {"Slots", 1, kLarge}}, fill<AggregatorBlock>},
      {"icrc", {{"Bytes", 64, 4096}}, fill<IcrcBlock>},
      {"responder", {{"QueuePairs", 1, kLarge}}, fill<ResponderBlock>},
      {"admission", {{"Queues", 2, 4096}}, fill<AdmissionBlock>}};
  return all;
}

}  // namespace

Contract::Contract(const std::string& its_module, const Parameters& its_parameters)
    : parameters(its_parameters), shape(shape_of(its_parameters)) {
  const Module& known = modules()[choose("module", its_module, module_names())];
  module = known.name;
  for (const auto& [name, min, max] : known.needs) {
    const auto given = parameters.find(name);
    if (given != parameters.end() && given->second >= min && given->second <= max) continue;
    throw InputError(
        fmt::format("{} needs a parameter {} of {} to {}; give it among the parameters", module,
                    name, min, max));
  }
  known.fill(*this);
}

std::vector<std::string> module_names() { return transformed(modules(), &Module::name); }

std::string block_of(const std::string& module) { return module.substr(0, module.find('.')); }

std::vector<std::string> block_names() {
  std::vector<std::string> names = transformed(module_names(), block_of);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace inflight
