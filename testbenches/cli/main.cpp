#include <systemc>

#include "testbenches/cli/cli.h"

int sc_main(int argc, char* argv[]) { return inflight::run_command_line(argc, argv); }
