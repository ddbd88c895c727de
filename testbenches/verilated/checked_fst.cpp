// Verilator's FST writer ignores a write that fails, and then leaves a short file or crashes on it.
// It flushes each file before it maps or closes it, so here that throws std::system_error.

#include <verilated.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace {

[[maybe_unused]] int flush_or_throw(std::FILE* file) {
  if (std::fflush(file) == 0 && std::ferror(file) == 0) return 0;
  throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

}  // namespace

#define fflush flush_or_throw   // NOLINT(readability-identifier-naming)
#include <verilated_fst_c.cpp>  // NOLINT(bugprone-suspicious-include)
#undef fflush
