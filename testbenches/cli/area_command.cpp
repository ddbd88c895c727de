#include "testbenches/cli/area_command.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"

namespace inflight {
namespace {

constexpr const char* kCaveat =
    "Rough: for comparing settings, not a die size. SerDes, MACs, crossbar wiring and routing "
    "tables are left out.";

AreaPart total_of(const ChipArea& chip) {
  AreaPart total{"total", "", 0, 0, chip.mm2()};
  for (const AreaPart& part : chip.parts) {
    total.sram_bits += part.sram_bits;
    total.gate_equivalents += part.gate_equivalents;
  }
  return total;
}

std::string area_text(const ChipArea& chip) {
  const auto scaled = [](std::int64_t count, double unit) {
    return count == 0 ? "-" : fmt::format("{:.2f}", static_cast<double>(count) / unit);
  };
  Table table("lrrrrl");
  table.add_heading({"part", "SRAM, Mib", "logic, MGE", "mm2", "share", "counted"});
  std::vector<AreaPart> rows = chip.parts;
  rows.push_back(total_of(chip));
  for (const AreaPart& part : rows) {
    table.add_row({part.name, scaled(part.sram_bits, 1 << 20), scaled(part.gate_equivalents, 1e6),
                   fmt::format("{:.3f}", part.mm2),
                   fmt::format("{:.1f}%", 100 * part.mm2 / chip.mm2()), part.basis});
  }
  std::string text = table.text();
  if (chip.headroom) {
    text += fmt::format("# PFC headroom for all ports takes {} of the shared buffer: {:.3f} mm2\n",
                        readable_bytes(chip.headroom->bytes), chip.headroom->mm2);
  }
  return text + fmt::format("# {}\n", kCaveat);
}

std::vector<std::string> warnings_about(const Scenario& scenario, const ChipArea& chip) {
  const FabricConfig& fabric = scenario.fabric;
  const std::string left_out = "the estimate of area leaves it out";
  std::vector<UnusedFeatures> unused{{{Feature::Timing}, left_out}};
  if (fabric.link.is_ethernet()) {
    unused.push_back({{Feature::EthernetTiming}, left_out});
    unused.push_back({{Feature::Sharp}, "an Ethernet switch has no ALUs"});
  } else {
    unused.push_back({{Feature::InfinibandTiming}, left_out});
  }
  std::vector<std::string> warnings = scenario.settings.warnings_without(unused);
  if (chip.headroom && chip.headroom->bytes >= fabric.switches.buffer.size) {
    warnings.push_back(fmt::format(
        "with all ports cabled, headroom takes {}, but switch.buffer.size is {}; raise that, or "
        "lower switch.buffer.headroom",
        readable_bytes(chip.headroom->bytes), readable_bytes(fabric.switches.buffer.size)));
  }
  return warnings;
}

}  // namespace

json::object area_json(const ChipArea& chip) {
  json::array parts;
  for (const AreaPart& part : chip.parts) {
    parts.push_back({{"name", part.name},
                     {"sram_bits", part.sram_bits},
                     {"gate_equivalents", part.gate_equivalents},
                     {"mm2", part.mm2},
                     {"basis", part.basis}});
  }
  const AreaPart total = total_of(chip);
  json::object area{{"switch_mm2", total.mm2},
                    {"switches", chip.switches},
                    {"ports", chip.ports},
                    {"sram_bits", total.sram_bits},
                    {"gate_equivalents", total.gate_equivalents},
                    {"parts", std::move(parts)}};
  if (chip.headroom) {
    area["headroom_bytes"] = chip.headroom->bytes;
    area["headroom_mm2"] = chip.headroom->mm2;
  }
  area["caveat"] = kCaveat;
  return area;
}

ExitCode area_command(const AreaArguments& arguments) {
  ProgramScenario scenario;
  apply_settings(scenario, arguments.settings);
  const FabricPlan plan = scenario.fit({});
  const ChipArea chip = estimate_area(plan.config, plan.topology, scenario.area);
  if (chip.switches == 0) {
    throw InputError(fmt::format("fabric.topology is {}, and has no switch; choose another",
                                 plan.config.shape.topology));
  }
  std::vector<std::string> warnings = plan.warnings;
  for (std::string& warning : warnings_about(scenario, chip))
    warnings.push_back(std::move(warning));
  for (const std::string& warning : warnings) print_warning(warning);

  if (arguments.json) {
    fmt::print("{}",
               to_text(json::object{{"schema", kResultSchema},
                                    {"command", "area"},
                                    {"config", settings_json(scenario.settings)},
                                    {"area", area_json(chip)},
                                    {"warnings", json::array(warnings.begin(), warnings.end())}}));
  } else {
    fmt::print("# {}: one switch chip of {}; the fabric has {}\n{}", arguments.settings.preset,
               counted(chip.ports, "port"), chip.switches, area_text(chip));
  }
  return ExitCode::Done;
}

}  // namespace inflight
