// Settings, and the area of the switch that they describe.

#include <fmt/core.h>

#include "models/base/settings_yaml.h"
#include "models/base/text.h"
#include "testbenches/analysis/study/area.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"
#include "testbenches/output/tool_output.h"

namespace inflight {
namespace {

constexpr const char* kCaveat =
    "Rough: for comparing settings, not a die size. SerDes, MACs, crossbar wiring and routing "
    "tables are left out.";

constexpr const char* kReferenceIntroduction = R"(# Settings

`inflight config --reference` writes this page from the declarations in the code.

Settings are applied in the order `--preset`, `--config FILE.yaml`, `--set KEY=VALUE`. A file's keys
may be nested or dotted, and its optional `version` is 1. `inflight config` prints such a file.

Values carry units: `400Gb/s`, `128KiB`, `90ns`, `30m`, `1GHz`. `KiB`, `MiB` and `GiB` are binary;
`kB`, `MB` and `GB` are decimal. A size without a unit is in bytes.

In a rate, `b` is bits and `B` is bytes. A size in bits spells the word out, as in `512bit`. Where the
letters could mean either, as in `128Kb`, `64mb` or `450gb/s`, the value is refused with both spellings.
A rate may also name an InfiniBand link: `NDR`, `2xNDR` or `HDR100`. A ratio may be written `1.5`, `150%`,
`3:2`, `3/2` or `1.5x`, and a PCIe slot `Gen5` and `x16`.

The origin of a default is **published** (a specification, a data sheet or an open implementation),
**assumed** (undisclosed, so it is our guess and not the vendor's design), **fitted** (to
measurements of silicon), or **scenario** (it describes the experiment).

| Key | Default | Takes | Origin | Meaning |
|---|---|---|---|---|
)";

/// What was fitted or resolved stands in a comment, so the file still fits itself to other runs.
std::string yaml_of(const Settings& chosen, const Settings& effective) {
  std::string yaml = fmt::format("version: {}\n", kSettingsFormatVersion);
  for (std::size_t index = 0; index < chosen.entries().size(); ++index) {
    const Settings::Entry& entry = chosen.entries()[index];
    const std::string value = effective.entries()[index].text();
    const bool follows_others = entry.text() == "auto" && value != "auto";
    const std::string line =
        fmt::format("{}: {}", entry.spec.key, follows_others ? "auto" : yaml_scalar(value));
    const std::string origin(entry.set_by_user ? "set" : name_of(entry.spec.origin));
    yaml += fmt::format("{:<36} # {}{}\n", line, follows_others ? value + ", " : "", origin);
  }
  return yaml;
}

}  // namespace

json::object settings_json(const Settings& settings) {
  json::object values;
  for (const Settings::Entry& entry : settings.entries()) {
    std::visit([&](const auto& value) { values[entry.spec.key] = value; }, entry.value());
  }
  return values;
}

Output format_settings(const Settings& chosen, const Settings& effective) {
  return {yaml_of(chosen, effective),
          to_text(json::object{{"schema", kResultSchema}, {"config", settings_json(effective)}})};
}

std::string settings_reference(const Settings& settings) {
  std::string page = kReferenceIntroduction;
  for (const Settings::Entry& entry : settings.entries()) {
    page += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", entry.spec.key, entry.spec.initial,
                        entry.allowed, name_of(entry.spec.origin), entry.spec.meaning);
  }
  return page;
}

std::string settings_help(const Settings& settings) {
  std::string help = "Settings:";
  for (const Settings::Entry& entry : settings.entries()) {
    help += fmt::format("\n  {}={}  ({}; {})\n      {}", entry.spec.key, entry.spec.initial,
                        entry.allowed, name_of(entry.spec.origin), entry.spec.meaning);
  }
  return help;
}

Section area_section(const ChipArea& chip) {
  Table table("lrrrrl");
  table.add_heading({"part", "SRAM, Mib", "logic, MGE", "mm2", "share", "counted"});
  const auto add_row = [&](const AreaPart& part) {
    const auto scaled = [](std::int64_t count, double unit) {
      return count == 0 ? "-" : fmt::format("{:.2f}", static_cast<double>(count) / unit);
    };
    table.add_row({part.name, scaled(part.sram_bits, 1 << 20), scaled(part.gate_equivalents, 1e6),
                   fmt::format("{:.3f}", part.mm2),
                   fmt::format("{:.1f}%", 100 * part.mm2 / chip.mm2()), part.basis});
  };
  AreaPart total{"total", "", 0, 0, chip.mm2()};
  json::array parts;
  for (const AreaPart& part : chip.parts) {
    add_row(part);
    parts.push_back({{"name", part.name},
                     {"sram_bits", part.sram_bits},
                     {"gate_equivalents", part.gate_equivalents},
                     {"mm2", part.mm2},
                     {"basis", part.basis}});
    total.sram_bits += part.sram_bits;
    total.gate_equivalents += part.gate_equivalents;
  }
  if (chip.switches > 0) add_row(total);
  std::string text = table.text();
  json::object area{{"switch_mm2", total.mm2},
                    {"switches", chip.switches},
                    {"ports", chip.ports},
                    {"sram_bits", total.sram_bits},
                    {"gate_equivalents", total.gate_equivalents},
                    {"parts", std::move(parts)}};
  if (chip.headroom) {
    area["headroom_bytes"] = chip.headroom->bytes;
    area["headroom_mm2"] = chip.headroom->mm2;
    text += fmt::format("# PFC headroom for all ports takes {} of the shared buffer: {:.3f} mm2\n",
                        readable_bytes(chip.headroom->bytes), chip.headroom->mm2);
  }
  area["caveat"] = kCaveat;
  return {{{"area", std::move(area)}}, text + fmt::format("# {}\n", kCaveat)};
}

Output format_area(const Scenario& scenario, const AreaEstimate& estimate) {
  const ChipArea& chip = estimate.chip;
  Section all{{{"schema", kResultSchema},
               {"command", "area"},
               {"config", settings_json(scenario.settings)}},
              fmt::format("# {}: one switch chip of {}; the fabric has {}\n", scenario.preset,
                          counted(chip.ports, "port"), chip.switches)};
  all.append(area_section(chip));
  all.fields["warnings"] = array_of(estimate.warnings);
  return {all.text, to_text(all.fields)};
}

}  // namespace inflight
