#include "testbenches/cosim/rtl_options.h"

#include <filesystem>

#include "testbenches/system/shell_words.h"

namespace inflight {

std::string verify_command_line(std::vector<std::string> words, const RtlOptions& rtl) {
  const auto absolute = [](const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal().string();
  };
  const bool is_on_path = rtl.program.find('/') == std::string::npos;
  words.insert(words.begin(), {is_on_path ? rtl.program : absolute(rtl.program), "verify"});
  for (const std::string& library : rtl.libraries)
    words.insert(words.end(), {"--rtl-library", absolute(library)});
  if (rtl.scoreboard) words.insert(words.end(), {"--scoreboard", *rtl.scoreboard});
  if (rtl.clocks_idle_cycles) words.emplace_back("--clock-idle");
  return shell_line(words);
}

}  // namespace inflight
