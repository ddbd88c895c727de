#include "testbenches/cosim/verilated/wave_file.h"

#include <verilated_fst_c.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <tuple>
#include <vector>

namespace inflight {

WaveFile::WaveFile(const std::string& path, const std::function<void(VerilatedFstC*)>& attach)
    : writer_(std::make_unique<VerilatedFstC>()) {
  attach(writer_.get());
  attempt([&] {
    // The writer deletes whatever has that name, which must not be a device or a pipe.
    if (std::error_code absent; std::filesystem::is_other(path, absent))
      throw std::system_error(ESPIPE, std::generic_category());
    writer_->open(path.c_str());
    if (!writer_->isOpen()) throw std::system_error(errno, std::generic_category());
  });
  // The writer keeps this scratch file open. Without a name, it cannot be left behind.
  std::remove((path + ".hier").c_str());
}

// Whoever keeps the file has called close(), and has been told.
WaveFile::~WaveFile() { std::ignore = close(); }

void WaveFile::dump(std::uint64_t picoseconds) {
  attempt([&] { writer_->dump(picoseconds); });
}

std::error_code WaveFile::close() {
  attempt([&] { writer_->close(); });
  writer_.reset();
  return failure_;
}

void WaveFile::attempt(const std::function<void()>& write) {
  if (!writer_) return;
  try {
    errno = 0;
    write();
    // The writer of later Verilators leaves no other sign.
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
      throw std::system_error(errno, std::generic_category());
  } catch (const std::system_error& error) {
    failure_ = error.code();
    // Stopped halfway, it cannot be destroyed safely.
    static auto* const abandoned = new std::vector<VerilatedFstC*>;
    abandoned->push_back(writer_.release());
  }
}

}  // namespace inflight
