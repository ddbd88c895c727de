#include <fmt/core.h>

#include "models/base/settings_yaml.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/terminal.h"

namespace inflight {
namespace {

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

std::string reference_page(const Settings& settings) {
  std::string page = kReferenceIntroduction;
  for (const Settings::Entry& entry : settings.entries()) {
    page += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", entry.spec.key, entry.spec.initial,
                        entry.allowed, name_of(entry.spec.origin), entry.spec.meaning);
  }
  return page;
}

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

std::string settings_help() {
  const ProgramScenario scenario;
  std::string help = "Settings:";
  for (const Settings::Entry& entry : scenario.settings.entries()) {
    help += fmt::format("\n  {}={}  ({}; {})\n      {}", entry.spec.key, entry.spec.initial,
                        entry.allowed, name_of(entry.spec.origin), entry.spec.meaning);
  }
  return help;
}

ExitCode config_command(const ConfigArguments& arguments) {
  // Both come first, since each resets an extension's variables.
  ProgramScenario chosen;
  ProgramScenario effective;
  apply_settings(chosen, arguments.settings);
  if (arguments.reference) {
    fmt::print("{}", reference_page(chosen.settings));
    return ExitCode::Done;
  }
  for (const Settings::Entry& entry : chosen.settings.entries()) {
    effective.settings.set(entry.spec.key, entry.text(), "config",
                           entry.set_by_user ? Settings::Source::User : Settings::Source::Preset);
  }
  for (const std::string& warning : effective.fit({}).warnings) print_warning(warning);
  const json::object result{{"schema", kResultSchema},
                            {"config", settings_json(effective.settings)}};
  fmt::print("{}", arguments.json ? to_text(result) : yaml_of(chosen.settings, effective.settings));
  return ExitCode::Done;
}

}  // namespace inflight
