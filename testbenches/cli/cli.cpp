#include "testbenches/cli/cli.h"

#include <fmt/core.h>

#include "testbenches/cli/extensions.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/output/terminal.h"
#include "testbenches/run/usable_memory.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/interrupts.h"
#include "testbenches/system/process.h"

namespace inflight {

int run_command_line(int argc, const char* const* argv) { return run_command_line(argc, argv, {}); }

int run_command_line(int argc, const char* const* argv, const Extensions& extensions) {
  Process::end_with_parent();
  handle_interrupts();
  ExitCode code = ExitCode::Internal;
  std::string message;
  try {
    use_extensions(extensions);
    code = parse_and_run(argc, argv);
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
  } catch (const std::bad_alloc&) {
    code = ExitCode::BadInput;
    message = out_of_memory_message();
  } catch (const std::exception& error) {
    message = error.what();
  }
  // fmt throws when it cannot write, which is no fault of the model's.
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && code <= ExitCode::Internal) {
    code = ExitCode::BadInput;
    message = "standard output cannot be written; send it to a disk that has room";
  }
  if (!message.empty()) {
    const char* kind = code == ExitCode::Internal ? "internal error" : "error";
    std::fputs(fmt::format("{}: {}\n", kind, printable(message)).c_str(), stderr);
  }
  if (const std::string note = end_result(code == ExitCode::Done); !note.empty())
    std::fputs(fmt::format("note: {}\n", printable(note)).c_str(), stderr);
  end_if_interrupted();
  return static_cast<int>(code);
}

}  // namespace inflight
