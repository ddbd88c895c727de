#pragma once

#include <optional>
#include <string>
#include <vector>

namespace inflight {

/// Which RTL takes part in a run or a bench, and how it is judged.
struct RtlOptions {
  std::vector<std::string> selections;  ///< Each as BLOCK[@INSTANCE][:shadow|:drive|:model].
  std::vector<std::string> libraries;   ///< Built by inflight_rtl(), to use in place of our RTL.
  std::optional<std::string> scoreboard;
  bool clocks_idle_cycles = false;
  bool requires_compared = false;  ///< A run fails if no traffic reaches one of the selections.
  std::optional<std::string> record_folder;  ///< For every instance's vectors.
  /// For the waves and vectors of a mismatch. By default a new temporary folder.
  std::optional<std::string> mismatch_folder;
  std::string program = "inflight";  ///< How to call the program that has the verify command.
};

/// The verify command with `words` and the same RTL, quoted for a shell.
std::string verify_command_line(std::vector<std::string> words, const RtlOptions& rtl);

}  // namespace inflight
