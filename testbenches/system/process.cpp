#include "testbenches/system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "models/base/errors.h"

namespace inflight {
namespace {

constexpr int kNotFound = 127;
/// Holds the id of the process that started this one through Process.
constexpr const char* kParentVariable = "INFLIGHT_PARENT_PID";

/// All of a file, or all that comes from a socket.
std::string contents_of(int file) {
  std::string text;
  std::array<char, 1 << 16> block{};
  lseek(file, 0, SEEK_SET);
  for (ssize_t count = 0; (count = read(file, block.data(), block.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) text.append(block.data(), count);
  }
  return text;
}

void send_all(int socket, std::string_view text) {
  // A signal can cut a long text's send short.
  for (ssize_t sent = 0; (sent = send(socket, text.data(), text.size(), MSG_NOSIGNAL)) > 0;)
    text.remove_prefix(sent);
  shutdown(socket, SHUT_WR);
}

[[noreturn]] void serve_as_copy(int socket, pid_t parent, const Process::Server& serve) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  try {
    const std::string request = contents_of(socket);
    const std::optional<std::string> answer = getppid() == parent ? serve(request) : std::nullopt;
    if (answer) send_all(socket, *answer);
    _exit(answer ? 0 : 1);
  } catch (...) {
    _exit(1);
  }
}

[[noreturn]] void fail_to_start(int error) {
  throw InternalError(fmt::format("no further process can be started: {}", std::strerror(error)));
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
  if (has_files && error != EAGAIN && error != ENOMEM) {
    failure_ = fmt::format("{} cannot be started: {}\n", program, std::strerror(error));
    return;
  }
  close(output_);
  close(errors_);
  fail_to_start(error);
}

// Unlike a pipe, a socket can be written without a signal if the copy has died.
Process::Process(const Server& serve) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  std::fflush(nullptr);
  const pid_t parent = getpid();
  child_ = fork();
  const int error = errno;
  close(ends[child_ == 0 ? 1 : 0]);
  if (child_ == 0) serve_as_copy(ends[0], parent, serve);
  output_ = ends[1];
  if (child_ > 0) return;
  close(output_);
  fail_to_start(error);
}

std::optional<std::string> Process::ask(const std::string& request) {
  send_all(output_, request);
  std::string answer = contents_of(output_);
  if (wait().exit_code != 0) return {};
  return answer;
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
