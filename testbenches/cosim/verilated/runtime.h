#pragma once

#include <string>

// Verilator would print to standard output and abort. Here RTL's text and stops go to its
// instance.

namespace inflight {

struct RtlOutput {
  std::string text;
  bool stopped = false;
};

/// What the RTL that was last evaluated has said.
extern RtlOutput rtl_output;

int rtl_printf(const char* format, ...);

}  // namespace inflight
