// libFuzzer's entry, for the parser that INFLIGHT_FUZZ names. fuzz.py runs it.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "models/base/errors.h"
#include "tests/fuzz/parsers.h"

namespace {

const inflight::testing::Parser& chosen_parser() {
  static const inflight::testing::Parser parser = [] {
    const auto all = inflight::testing::parsers();
    if (const char* name = std::getenv("INFLIGHT_FUZZ")) return all.find(name);
    fmt::print("{}\n", inflight::join(all.names(), " "));
    std::exit(0);
  }();
  return parser;
}

}  // namespace

// libsystemc refers to it.
extern "C" int sc_main(int, char**) { return 0; }

// Any later, libFuzzer would take the exit after the list of parsers for a finding.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  chosen_parser();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen_parser()(std::string(data, data + size));
  } catch (const inflight::Error& error) {
    if (error.code() == inflight::ExitCode::Internal) throw;
  }
  return 0;
}
