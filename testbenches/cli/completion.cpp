#include "testbenches/cli/completion.h"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/system/shell_words.h"
#include "traces/formats/trace_format.h"

namespace inflight {
namespace {

using Argument = CommandTree::Argument;

/// The choices in a text such as "Of runs: ring, tree or sharp; ring unless told".
Strings listed_in(const std::string& text) {
  std::string list = text.substr(0, text.find(';'));
  list = boost::replace_all_copy(list.substr(list.find(':') + 1), " or ", ",");
  Strings choices;
  for (const std::string& item : split(list, ",")) choices.push_back(split(item, " ").front());
  return choices;
}

Strings values_of_setting(const Scenario& scenario, const Settings::Entry& entry) {
  const std::string& key = entry.spec.key;
  if (key == "fabric.topology") return scenario.policies.topologies.names();
  if (key == "fabric.routing") {
    Strings names = scenario.policies.routing.names();
    names.insert(names.begin(), "auto");
    return names;
  }
  if (key == "hca.congestion_control") return scenario.policies.congestion_controls.names();
  if (key == "switch.allocator") return scenario.policies.allocators.names();
  Strings choices = split(entry.allowed, ",");
  const auto is_phrase = [](const std::string& each) { return each.find(' ') != each.npos; };
  if (none_of(choices, is_phrase)) return choices;
  return {};
}

Strings assignments(const std::string& typed, const std::string& after_key) {
  const Scenario scenario = new_scenario();
  Strings found;
  for (const Settings::Entry& entry : scenario.settings.entries()) {
    const std::string start = entry.spec.key + "=";
    if (!starts_with(typed, start)) {
      found.push_back(entry.spec.key + after_key);
      continue;
    }
    for (const std::string& value : values_of_setting(scenario, entry))
      found.push_back(start + value);
  }
  return found;
}

Strings values_of(const Argument& argument, const std::string& typed) {
  const std::string& name = argument.names.back();
  if (name == "--set" || name == "--vary") return assignments(typed, "=");
  if (name == "--minimize") return assignments(typed, "");
  Strings values;
  if (name == "--rtl")
    append(values = block_names(), std::vector<std::string>{"all", "switch", "reducer"});
  if (name == "--preset") values = preset_names();
  if (name == "--format") {
    for (const TraceFormat& format : trace_formats()) values.emplace_back(format.name);
  }
  if (is_among(name,
               Strings{"OP", "TEST", "PATTERN", "BLOCK", "MODEL", "--model", "--algo", "--metric"}))
    values = listed_in(argument.description);
  return values;
}

Strings candidates(const CommandTree& program, const Strings& before, const std::string& typed) {
  const CommandTree* command = &program;
  const Argument* open_flag = nullptr;
  bool has_positional = false;
  for (const std::string& word : before) {
    const auto named =
        find_if(command->commands, [&](const CommandTree& each) { return each.name == word; });
    if (open_flag != nullptr) {
      open_flag = nullptr;
    } else if (word == "--" || named != command->commands.end()) {
      command = word == "--" ? &program : &*named;
      has_positional = false;
    } else if (word.front() != '-') {
      has_positional = true;
    } else {
      for (const Argument& each : command->arguments) {
        if (each.takes_value && is_among(word, each.names)) open_flag = &each;
      }
    }
  }
  if (open_flag != nullptr) return values_of(*open_flag, typed);
  Strings found = transformed(command->commands, &CommandTree::name);
  for (const Argument& each : command->arguments) {
    const bool is_flag = each.names.back().front() == '-';
    if (is_flag && starts_with(typed, "-")) found.push_back(each.names.back());
    if (!is_flag && !has_positional && !starts_with(typed, "-")) return values_of(each, typed);
  }
  return found;
}

}  // namespace

ExitCode complete_command(const CommandTree& program, const std::string& replaced) {
  const char* whole = std::getenv("COMP_LINE");
  const char* point = std::getenv("COMP_POINT");
  if (whole == nullptr || point == nullptr)
    throw InputError("--complete is for the shell to call; docs/install.md shows how");
  const std::string line = std::string(whole).substr(0, std::strtoul(point, nullptr, 10));
  const std::string typed = line.substr(line.find_last_of(" \t") + 1);
  Strings before = split(line.substr(0, line.size() - typed.size()), " \t");
  if (before.empty() || !boost::ends_with(typed, replaced)) return ExitCode::Done;
  before.erase(before.begin());
  for (const std::string& each : candidates(program, before, typed)) {
    if (!starts_with(each, typed)) continue;
    fmt::print("{}{}\n", each.substr(typed.size() - replaced.size()),
               each.back() == '=' ? "" : " ");
  }
  return ExitCode::Done;
}

}  // namespace inflight
