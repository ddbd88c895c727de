#include "testbenches/cosim/verilated/runtime.h"

#include <verilated.h>

#include <cstdarg>
#include <cstdio>
#include <stdexcept>

namespace inflight {

RtlOutput rtl_output;

int rtl_printf(const char* format, ...) {
  char line[4096];
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  rtl_output.text += line;
  return length;
}

}  // namespace inflight

void vl_stop(const char* filename, int linenum, const char*) {
  if (inflight::rtl_output.text.empty())
    inflight::rtl_printf("%s:%d ended the simulation", filename, linenum);
  inflight::rtl_output.stopped = true;
}

void vl_finish(const char* filename, int linenum, const char* hier) {
  vl_stop(filename, linenum, hier);
}

void vl_fatal(const char* filename, int linenum, const char*, const char* msg) {
  throw std::runtime_error(std::string(filename == nullptr ? "" : filename) + ":" +
                           std::to_string(linenum) + ": " + msg);
}
