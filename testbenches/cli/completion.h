#pragma once

#include <string>
#include <vector>

#include "models/base/errors.h"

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

/// Prints what may end the line that is being typed, as bash's "complete -C" asks. The line is in
/// the environment, and `replaced` is the end of it that the shell will replace. A whole word ends
/// with a space. It prints nothing where a file is wanted.
ExitCode complete_command(const CommandTree& program, const std::string& replaced);

}  // namespace inflight
