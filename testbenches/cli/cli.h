#pragma once

namespace inflight {

struct Extensions;

/// The whole program, to be called from sc_main. Returns its exit code; see ExitCode. It handles
/// SIGINT, SIGTERM and SIGHUP, and after one of them does not return.
int run_command_line(int argc, const char* const* argv);
int run_command_line(int argc, const char* const* argv, const Extensions& extensions);

}  // namespace inflight
