#pragma once

#include <string>
#include <vector>

namespace inflight {

/// A command as the parser knows it.
struct CommandTree {
  struct Argument {
    std::vector<std::string> names;  ///< With their dashes. A positional one has none.
    std::string description;
    bool takes_value;
  };

  std::string name;
  std::vector<Argument> arguments;
  std::vector<CommandTree> commands;
};

/// What may end `line`, which is as far as the user has typed. A whole word ends with a space.
/// `replaced` is the end of the line that the shell will replace. Empty where a file is wanted.
std::vector<std::string> completions(const CommandTree& program, const std::string& line,
                                     const std::string& replaced);

}  // namespace inflight
