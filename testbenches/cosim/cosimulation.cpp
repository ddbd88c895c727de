#include "testbenches/cosim/cosimulation.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "testbenches/cosim/coverage.h"
#include "testbenches/cosim/driving_allocator.h"
#include "testbenches/cosim/rtl_twin.h"

namespace inflight {
namespace {

constexpr std::int64_t kMaxP99CycleError = 2;

}  // namespace

void require_real_clock(const std::string& module, Frequency clock) {
  // A generous limit: it leaves each of 50 levels of logic 5 ps.
  constexpr Time kShortestPeriod = 250;
  if (Clock(clock).period() >= kShortestPeriod) return;
  const char* setting = "link.clock";
  if (module == "alu" || module == "aggregator" || module == "reducer") setting = "sharp.alu.clock";
  if (module == "allocator" || module == "voq" || module == "switch") setting = "switch.clock";
  if (module == "admission") setting = "switch.buffer.clock (auto is switch.clock)";
  throw InputError(fmt::format("{} gives it {} ps a cycle, and silicon runs at 4GHz at most",
                               setting, Clock(clock).period()));
}

void refuse_demand(const CatalogueEntry& entry, const std::string& instance,
                   const Parameters& lacking) {
  throw InputError(
      fmt::format("--rtl: {} needs {}, but the RTL is {}. {}\nOr leave that block to the model, "
                  "with --rtl {}:model.",
                  instance, text_of(lacking), entry.describe(), how_to_build(entry, lacking),
                  block_of(entry.build->module)));
}

void refuse_block(const std::string& module, const std::string& instance, const InputError& cause) {
  throw InputError(
      fmt::format("--rtl: {0} cannot stand in for {1}: {2}. Change that, or leave the block to the "
                  "model, with --rtl {0}:model.",
                  block_of(module), instance, cause.what()));
}

Cosimulation::Cosimulation(const RtlOptions& options)
    : options_(options),
      selections_(options.selections),
      catalogue_(options.libraries, options.scoreboard) {}

void Cosimulation::collect_evidence(const std::string& site, std::int64_t cycles_clocked,
                                    const std::string& stem) {
  evidence_ = {site, cycles_clocked, stem};
  devices_.collect_waves(site, std::max<std::int64_t>(cycles_clocked - Lockstep::kCyclesOfWaves, 0),
                         stem + ".fst");
}

template <class Block>
void Cosimulation::install_module(Runtime& runtime, const std::string& module) {
  runtime.twins.use<Block>([this, &runtime, module](const std::string& path, const auto& config,
                                                    auto& sink) -> std::unique_ptr<Twin<Block>> {
    const RtlMode mode = selections_.mode_for(module, path);
    if (mode == RtlMode::Model) return nullptr;
    Demand demand;
    try {
      require_real_clock(module, config.clock);
      demand.add(config);
    } catch (const InputError& cause) {
      refuse_block(module, path, cause);
    }
    DutGroup& group = group_for(module, mode, demand.shape(), path);
    const Contract& contract = group.contract;
    VectorHeader header{module,
                        path,
                        contract.parameters,
                        mode,
                        Clock(config.clock).period(),
                        Block::latency(config),
                        pack(contract.statics, contract.shape, config)};
    RtlSite& site = sites_.emplace_back(group, std::move(header), options_for(group, path),
                                        runtime.calendar, describe_);
    if constexpr (std::is_same_v<Block, AllocatorBlock>) {
      if (mode == RtlMode::Drive)
        return std::make_unique<DrivingAllocator>(site, group, config, sink);
    }
    return std::make_unique<RtlTwin<Block>>(site, config, sink);
  });
}

void Cosimulation::install(Runtime& runtime, RtlSite::Describer describe) {
  if (!is_used()) return;
  describe_ = std::move(describe);
  devices_.describe_packets_by(describe_);
  install_module<CreditSender>(runtime, "credit.sender");
  install_module<CreditReceiver>(runtime, "credit.receiver");
  install_module<VlArbiterBlock>(runtime, "vl_arbiter");
  install_module<AllocatorBlock>(runtime, "allocator");
  install_module<VoqBlock>(runtime, "voq");
  install_module<AluBlock>(runtime, "alu");
  install_module<AggregatorBlock>(runtime, "aggregator");
  install_module<IcrcBlock>(runtime, "icrc");
  install_module<ResponderBlock>(runtime, "responder");
  install_module<AdmissionBlock>(runtime, "admission");
}

DutGroup& Cosimulation::group_for(const std::string& module, RtlMode mode, const Shape& demand,
                                  const std::string& instance) {
  const auto lacking = [&](const CatalogueEntry& entry) {
    return shortfall(entry.contract().shape, demand, entry.library.empty());
  };
  const std::vector<CatalogueEntry> builds = catalogue_.builds_of(module);
  for (const CatalogueEntry& entry : builds) {
    if (!lacking(entry).empty()) continue;
    for (DutGroup& group : groups_) {
      if (group.entry.build == entry.build && group.tally.mode == mode) return group;
    }
    return groups_.emplace_back(entry, mode);
  }
  refuse_demand(builds.at(0), instance, lacking(builds.at(0)));
}

Lockstep::Options Cosimulation::options_for(const DutGroup& group,
                                            const std::string& instance) const {
  Lockstep::Options options;
  options.compare_mode = group.entry.compare_mode;
  options.clocks_idle_cycles = options_.clocks_idle_cycles;
  const std::string site = RtlSite::name_of(group.contract.module, instance);
  if (evidence_ && evidence_->site == site) {
    options.vectors = evidence_->stem + ".vectors";
    options.waves = evidence_->stem + ".fst";
    options.waves_from =
        std::max<std::int64_t>(evidence_->cycles_clocked - Lockstep::kCyclesOfWaves, 0);
  } else if (!evidence_ && options_.record_folder) {
    options.vectors = fmt::format("{}/{}.vectors", *options_.record_folder, site);
  }
  return options;
}

void Cosimulation::finish() {
  // A disk that fills up must not leave one run's vectors among another's.
  for (RtlSite& site : sites_)
    if (site.lockstep() != nullptr) site.lockstep()->save_draft();
  for (RtlSite& site : sites_)
    if (site.lockstep() != nullptr) site.lockstep()->finish();
  for (DutGroup& group : groups_) note_coverage(*group.instances, group.entry, group.tally);
  for (DeviceGroup& group : devices_.groups())
    note_coverage(*group.instances, group.entry, group.tally);
}

std::vector<Tally> Cosimulation::tallies() const {
  std::vector<Tally> tallies;
  std::vector<std::string> modules = module_names();
  modules.insert(modules.end(), {"switch", "reducer"});
  for (const std::string& module : modules) {
    const auto add = [&](const Tally& tally) {
      if (tally.block != module) return;
      const auto same = find_if(tallies, [&](const Tally& other) {
        return other.block == module && other.rtl == tally.rtl && other.mode == tally.mode;
      });
      if (same == tallies.end()) return tallies.push_back(tally);
      same->add(tally);
    };
    for (const Tally& tally : earlier_) add(tally);
    for (const DutGroup& group : groups_) add(group.tally);
    for (const DeviceGroup& group : devices_.groups()) add(group.tally);
  }
  return tallies;
}

std::vector<std::string> Cosimulation::warnings(bool has_payload) const {
  std::vector<std::string> warnings = devices_.warnings();
  for (const std::string& text : selections_.unmatched()) {
    warnings.push_back(fmt::format(
        "--rtl {} matched nothing: alu, aggregator and reducer exist only where a "
        "collective is offloaded to SHARP, as SWITCH.sharp.aluN, SWITCH.sharp.treeN and SWITCH",
        text));
  }
  if (is_used() && groups_.empty() && devices_.groups().empty())
    warnings.emplace_back("no RTL ran, so its options had no effect");
  if (groups_.empty() && !devices_.groups().empty() &&
      (options_.scoreboard || options_.record_folder))
    warnings.emplace_back(
        "--scoreboard and --record are for blocks, and have no effect on a switch or a reducer");
  for (const CatalogueEntry& entry : catalogue_.loaded()) {
    const auto has_its_module = [&](const auto& group) {
      return group.tally.block == entry.build->module && group.entry.library == entry.library;
    };
    if (none_of(groups_, has_its_module) && none_of(devices_.groups(), has_its_module)) {
      warnings.push_back(fmt::format(
          "{} was not used: --rtl does not choose {} here, or an earlier library serves it",
          entry.describe(), block_of(entry.build->module)));
    }
  }
  for (const Tally& tally : tallies()) {
    const std::string name = fmt::format("{} in {} mode", tally.block, name_of(tally.mode));
    if (tally.compared == 0) {
      warnings.push_back(name + ": no traffic reached it, so nothing was compared");
    } else if ((tally.block == "alu" || tally.block == "reducer") && !has_payload) {
      warnings.push_back(name + ": its operands were all zeros; --payload gives it real ones");
    }
    if (const std::int64_t error = tally.cycle_error_within(0.99); error > kMaxP99CycleError) {
      warnings.push_back(
          fmt::format("{}: the p99 cycle error between RTL and model is {}, over the {} that the "
                      "model should keep",
                      name, error, kMaxP99CycleError));
      if (tally.block == "admission") {
        warnings.back() +=
            ". Unless switch.buffer.clock is set, the model stands for many blocks, and the RTL is "
            "one on switch.clock; set it to that clock for a model of one block";
      }
    }
    if (tally.answers_were_awaited) {
      warnings.push_back(
          name +
          ": its matchings depend on when it is asked, so it then got one set of "
          "requests at a time. With small packets the run is slower than the design");
    }
  }
  return warnings;
}

}  // namespace inflight
