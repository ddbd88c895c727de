#include "testbenches/analysis/explore/command_words.h"

#include "models/base/text.h"

namespace inflight::explore {
namespace {

bool is_repeatable(const std::string& flag) {
  return flag == "config" || flag == "set" || flag == "rtl" || flag == "rtl-library" ||
         flag == "flow";
}

}  // namespace

void remove_flag(Strings& command, const std::string& flag) {
  for (auto word = command.begin(); word != command.end();) {
    if (*word == flag && word + 1 != command.end()) {
      word = command.erase(word, word + 2);
    } else if (starts_with(*word, flag + "=")) {
      word = command.erase(word);
    } else {
      ++word;
    }
  }
}

bool is_flag(const std::string& key) { return key.find('.') == std::string::npos; }

Strings with_values(Strings command, const Assignment& values) {
  for (const auto& [key, value] : values) {
    if (is_flag(key)) {
      const std::string flag = (key.size() == 1 ? "-" : "--") + key;
      if (!is_repeatable(key)) remove_flag(command, flag);
      command.insert(command.end(), {flag, value});
    } else {
      command.insert(command.end(), {"--set", describe({{key, value}})});
    }
  }
  return command;
}

std::string describe(const Assignment& values) {
  Strings parts;
  for (const auto& [key, value] : values) parts.push_back(join({key, value}, "="));
  return join(parts, " ");
}

}  // namespace inflight::explore
