#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace inflight {

/// A copy of this process, set aside before the simulation is elaborated, that can run it once
/// more. One seed gives one result, so a run need record nothing until it knows what went wrong,
/// and where. The copy prints nothing, and ends with this object. It is a fork and not a Process,
/// because it needs what is in memory: a trace that came through a pipe cannot be read again.
class SecondRun {
 public:
  /// Called in the copy with what was asked. Returns its answer, unless it failed.
  using Run = std::function<std::optional<std::string>(const std::string&)>;

  explicit SecondRun(const Run& run);
  ~SecondRun();
  SecondRun(const SecondRun&) = delete;
  SecondRun& operator=(const SecondRun&) = delete;

  /// Waits for the run, and returns its answer. It can be asked once.
  std::optional<std::string> ask(const std::string& request);

 private:
  bool wait_for_copy();

  pid_t copy_ = -1;
  int pipe_ = -1;
};

}  // namespace inflight
