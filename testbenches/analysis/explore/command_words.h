#pragma once

#include <string>
#include <utility>
#include <vector>

#include "testbenches/system/shell_words.h"

namespace inflight::explore {

/// Keys, each with a value as a user would type it.
using Assignment = std::vector<std::pair<std::string, std::string>>;

/// A key without a dot is no setting, but a flag of the command: "algo" for --algo, "s" for -s.
bool is_flag(const std::string& key);

/// Removes a flag that takes a value, with its value.
void remove_flag(Strings& command, const std::string& flag);

/// The command with those values in place of its own, or after them for a flag that repeats.
Strings with_values(Strings command, const Assignment& values);

/// "KEY=VALUE KEY=VALUE".
std::string describe(const Assignment& values);

}  // namespace inflight::explore
