#include <cstdlib>
#include <iostream>
#include <systemc>

namespace {

/// SystemC's own handler writes to standard output, where a module's report would spoil the JSON.
void report_to_standard_error(const sc_core::sc_report& report,
                              const sc_core::sc_actions& actions) {
  if ((actions & sc_core::SC_DISPLAY) != 0)
    std::cerr << sc_core::sc_report_compose_message(report) << '\n';
  sc_core::sc_report_handler::default_handler(report, actions & ~sc_core::SC_DISPLAY);
}

}  // namespace

// For a program that has no main of its own. SystemC's would print its banner first.
int main(int argc, char* argv[]) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", /*overwrite=*/0);
  sc_core::sc_report_handler::set_handler(report_to_standard_error);
  return sc_core::sc_elab_and_sim(argc, argv);
}
