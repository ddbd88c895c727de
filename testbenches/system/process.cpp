#include "testbenches/system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "models/base/errors.h"

namespace inflight {
namespace {

constexpr int kNotFound = 127;
/// Holds the id of the process that started this one through Process.
constexpr const char* kParentVariable = "INFLIGHT_PARENT_PID";

std::string contents_of(int file) {
  std::string text;
  std::array<char, 1 << 16> block{};
  ssize_t count = 0;
  while ((count = pread(file, block.data(), block.size(), static_cast<off_t>(text.size()))) > 0)
    text.append(block.data(), count);
  return text;
}

/// Returns an error number, or zero.
int spawn(pid_t& child, const std::string& program, Strings& words, int output, int errors) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int failure =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

}  // namespace

// Files in memory, unlike pipes, never fill up, so nothing has to read them meanwhile.
Process::Process(const std::string& program, Strings words, std::optional<Seconds> timeout)
    : output_(memfd_create("output", MFD_CLOEXEC)),
      errors_(memfd_create("errors", MFD_CLOEXEC)),
      timeout_(timeout) {
  // Whoever started us may have ignored it, which would hide every exit code.
  std::signal(SIGCHLD, SIG_DFL);
  setenv(kParentVariable, std::to_string(getpid()).c_str(), 1);
  const bool has_files = output_ >= 0 && errors_ >= 0;
  const int error = has_files ? spawn(child_, program, words, output_, errors_) : errno;
  if (error == 0) return;
  child_ = -1;
  const std::string cause = std::strerror(error);
  if (has_files && error != EAGAIN && error != ENOMEM) {
    failure_ = fmt::format("{} cannot be started: {}\n", program, cause);
    return;
  }
  close(output_);
  close(errors_);
  throw InternalError(fmt::format("no further process can be started: {}", cause));
}

Process::~Process() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
  close(output_);
  close(errors_);
}

std::optional<Process::Ending> Process::poll() { return reap(WNOHANG); }

std::optional<Process::Ending> Process::reap(int options) {
  if (!failure_.empty()) return Ending{kNotFound, false, "", failure_, age()};
  int status = 0;
  if (waitpid(child_, &status, options) != child_) {
    if (timeout_ && age() > *timeout_) timed_out_ = kill(child_, SIGKILL) == 0;
    return {};
  }
  child_ = -1;
  const bool exited = WIFEXITED(status);
  return Ending{exited ? WEXITSTATUS(status) : kFirstSignal + WTERMSIG(status),
                timed_out_ && !exited, contents_of(output_), contents_of(errors_), age()};
}

Process::Ending Process::wait() {
  while (true) {
    if (std::optional<Ending> ending = reap(timeout_ ? WNOHANG : 0)) return std::move(*ending);
    nap(age());
  }
}

void Process::end_with_parent() {
  const char* parent = std::getenv(kParentVariable);
  // A job on a cluster inherits the variable, but has another parent.
  if (parent != nullptr && parent == std::to_string(getppid())) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void Process::nap(Seconds waited) {
  std::this_thread::sleep_for(std::clamp(waited / 50, Seconds(0.001), Seconds(0.05)));
}

}  // namespace inflight
