#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace inflight {

/// With control characters replaced, so that a name from a file cannot steer the terminal.
std::string printable(std::string_view text);

void print_warning(const std::string& warning);

/// A bar with the time left, on standard error. It shows only on a terminal, and only once the work
/// has lasted long enough to wonder about it.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `done` runs from 0 to 1.
  void update(double done);
  void clear();

 private:
  using WallClock = std::chrono::steady_clock;

  std::string label_;
  int terminal_;  ///< Its own descriptor, so that a silent copy of the process can draw it too.
  WallClock::time_point start_ = WallClock::now();
  WallClock::time_point drawn_ = start_;
};

}  // namespace inflight
