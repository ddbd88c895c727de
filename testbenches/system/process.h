#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "testbenches/system/shell_words.h"

namespace inflight {

/// A program that runs with no input and has its output kept. It does not outlive this object.
class Process {
 public:
  using Seconds = std::chrono::duration<double>;

  static constexpr int kFirstSignal = 128;

  struct Ending {
    int exit_code = 0;  ///< As a shell gives it: 127 if not found, kFirstSignal + a signal.
    bool timed_out = false;
    std::string output;
    std::string errors;
    Seconds took{0};
  };

  /// `words` start with the name that the program is to know itself by. Throws InternalError.
  Process(const std::string& program, Strings words, std::optional<Seconds> timeout = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Nothing while it still runs. Not to be asked again once it has ended.
  std::optional<Ending> poll();
  Ending wait();

  /// For the start of a program: if a Process started it, it ends when that process is killed.
  static void end_with_parent();

  /// The pause between polls, which is short beside the time waited so far.
  static void nap(Seconds waited);
  Seconds age() const { return std::chrono::steady_clock::now() - start_; }

 private:
  /// `options` are those of waitpid().
  std::optional<Ending> reap(int options);

  int output_;
  int errors_;
  pid_t child_ = -1;
  std::string failure_;  ///< Why the program could not be started, if so.
  std::optional<Seconds> timeout_;
  bool timed_out_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace inflight
