#include "testbenches/cosim/bench/vector_replay.h"

#include <fmt/core.h>

#include <filesystem>

#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/cosim/contracts/ports.h"
#include "testbenches/cosim/lockstep.h"

namespace inflight {
namespace {

std::vector<int> widths_of(const Contract& contract) {
  std::vector<int> widths;
  for (const Layout* layout : {&contract.statics, &contract.request, &contract.result}) {
    for (const Port& port : layout->ports) widths.push_back(port.bits);
  }
  return widths;
}

CatalogueEntry build_for(const std::string& path, const VectorHeader& header,
                         const RtlCatalogue& catalogue) {
  const std::vector<CatalogueEntry> builds = catalogue.builds_of(header.module);
  for (const CatalogueEntry& entry : builds) {
    if (entry.parameters == header.parameters) return entry;
  }
  const std::vector<int> widths = widths_of({header.module, header.parameters});
  for (const CatalogueEntry& entry : builds) {
    if (widths_of(entry.contract()) == widths) return entry;
  }
  throw InputError(fmt::format("{} was recorded with {}, and the ports of {} have other widths. {}",
                               path, text_of(header.parameters), builds.at(0).describe(),
                               how_to_build(builds.at(0), header.parameters)));
}

void require_replayable(const std::string& path, const BuildReport& report, const Shape& shape,
                        const Transaction& transaction) {
  if (shape.operations == 0 && shape.types == 0) return;
  try {
    require_declared(shape, unpack<AluBlock::Request>(shape, transaction.request));
  } catch (const InputError& cause) {
    throw InputError(
        fmt::format("{} cannot take the request of cycle {} in {}: {}; record another run",
                    report.rtl, transaction.offered, path, cause.what()));
  }
}

/// The outcome's cycles are those clocked.
BuildReport play(const std::string& path, const RtlCatalogue& catalogue, Lockstep::Options options,
                 bool counts_coverage) {
  BuildReport report{};
  TestOutcome outcome;
  std::optional<Contract> contract;
  std::unique_ptr<RtlGroup> group;
  Tally tally;
  std::optional<Lockstep> lockstep;
  const auto start = [&](const VectorHeader& header) {
    report.entry = build_for(path, header, catalogue);
    report.name = header.module;
    report.rtl = report.entry.describe();
    contract = report.entry.contract();
    group = open_for_coverage(report.entry);
    RtlInstance& instance = group->add(0);
    require_contract(*contract, instance.pins(), report.entry.describe());
    options.compare_mode = report.entry.compare_mode;
    lockstep.emplace(*contract, instance, header, options, tally);
  };
  try {
    read_vectors(path, start, [&](Transaction transaction) {
      require_replayable(path, report, contract->shape, transaction);
      lockstep->offer(0, std::move(transaction));
      while (lockstep->has_offers()) lockstep->clock();
    });
    while (lockstep->next_cycle() != kNever) lockstep->clock();
    lockstep->finish();
  } catch (const RtlMismatch& mismatch) {
    outcome.failure = fmt::format("at cycle {}: {}", mismatch.cycle, mismatch.what());
  }
  outcome.transactions = tally.compared;
  outcome.cycles = lockstep->cycles_clocked();
  report.tests.push_back({std::filesystem::path(path).filename(), 0, outcome,
                          lockstep->has_waves() ? options.waves : ""});
  if (!counts_coverage) return report;
  Coverage coverage = measure_coverage(*group, report.entry, tally.cover);
  coverage.transactions = tally.compared;
  if (!outcome.failure.empty()) coverage.failed = {"the replay of " + report.tests.front().name};
  report.note(coverage);
  report.tolerated = tally.tolerated;
  if (coverage.has_lines())
    report.coverage = judge_coverage(coverage.points(), coverage.lines, {}, {});
  return report;
}

}  // namespace

BuildReport replay_vectors(const std::string& path, const RtlCatalogue& catalogue,
                           const std::optional<std::string>& waves_folder,
                           bool clocks_idle_cycles) {
  Lockstep::Options options;
  options.clocks_idle_cycles = clocks_idle_cycles;
  if (!waves_folder) return play(path, catalogue, options, true);
  // A first pass finds where the waves should begin.
  const TestOutcome first = play(path, catalogue, options, false).tests.front().outcome;
  options.waves = *waves_folder + "/" + std::filesystem::path(path).stem().string() + ".replay.fst";
  if (!first.failure.empty())
    options.waves_from = std::max<std::int64_t>(first.cycles - Lockstep::kCyclesOfWaves, 0);
  BuildReport report = play(path, catalogue, options, true);
  if (report.tests.front().waves.empty()) {
    throw InputError(fmt::format("--waves: cannot write {}, or {} was built with NO_WAVES",
                                 options.waves, report.rtl));
  }
  return report;
}

}  // namespace inflight
