#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "testbenches/system/shell_words.h"

namespace inflight {

/// A child process, which does not outlive this object. It is either a program that runs with no
/// input and has its output kept, or a forked copy of this process that answers one request.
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
  /// Called in a copy with what was asked. Returns its answer, unless it failed.
  using Server = std::function<std::optional<std::string>(const std::string& request)>;
  /// Forks a copy, which waits for ask() and prints nothing. Throws InternalError.
  explicit Process(const Server& serve);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Nothing while it still runs. Not to be asked again once it has ended.
  std::optional<Ending> poll();
  Ending wait();

  /// Of a copy, once: waits for its answer. Nothing if it failed, threw or was killed.
  std::optional<std::string> ask(const std::string& request);
  /// The same for a copy that starts at once.
  static std::optional<std::string> answer_of_copy(const std::function<std::string()>& work) {
    return Process([&](const std::string&) { return work(); }).ask("");
  }

  /// For the start of a program: if a Process started it, it ends when that process is killed.
  static void end_with_parent();

  /// The pause between polls, which is short beside the time waited so far.
  static void nap(Seconds waited);
  Seconds age() const { return std::chrono::steady_clock::now() - start_; }

 private:
  /// `options` are those of waitpid().
  std::optional<Ending> reap(int options);

  int output_ = -1;  ///< A file in memory, or for a copy the socket to it.
  int errors_ = -1;
  pid_t child_ = -1;
  std::string failure_;  ///< Why the program could not be started, if so.
  std::optional<Seconds> timeout_;
  bool timed_out_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace inflight
