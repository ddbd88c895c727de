#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <system_error>

class VerilatedFstC;

namespace inflight {

/// An FST file. After a write has failed it takes no more, and close() tells.
class WaveFile {
 public:
  /// `attach` gives the writer to the module that is traced.
  WaveFile(const std::string& path, const std::function<void(VerilatedFstC*)>& attach);
  ~WaveFile();

  void dump(std::uint64_t picoseconds);
  /// Returns why the file is not whole, if it is not.
  std::error_code close();

 private:
  void attempt(const std::function<void()>& write);

  std::unique_ptr<VerilatedFstC> writer_;
  std::error_code failure_;
};

}  // namespace inflight
