// Verilator's FST writer ignores a write that fails, and then leaves a short file or crashes on it.
// It flushes each file before it maps or closes it, so here that throws std::system_error.

#include <verilated.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace {

void throw_unless(bool written) {
  if (!written) throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

[[maybe_unused]] int flush_or_throw(std::FILE* file) {
  throw_unless(std::fflush(file) == 0 && std::ferror(file) == 0);
  return 0;
}

}  // namespace

// The writer of later Verilators checks its place in the file with this, and would abort.
#if __has_include(<fstcpp/fstcpp_assertion.h>)
#include <fstcpp/fstcpp_assertion.h>
#undef FST_CHECK_EQ
#define FST_CHECK_EQ(actual, expected) throw_unless((actual) == (expected));
#endif

#define fflush flush_or_throw   // NOLINT(readability-identifier-naming)
#include <verilated_fst_c.cpp>  // NOLINT(bugprone-suspicious-include)
#undef fflush
