#include "testbenches/cli/second_run.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string_view>
#include <utility>

namespace inflight {
namespace {

void say(int pipe, std::string_view text) {
  // A signal can cut a long answer's send short.
  for (ssize_t sent = 0; (sent = send(pipe, text.data(), text.size(), MSG_NOSIGNAL)) > 0;)
    text.remove_prefix(sent);
  shutdown(pipe, SHUT_WR);
}

std::string hear(int pipe) {
  std::string text;
  std::array<char, 1 << 16> block{};
  for (ssize_t count = 0; (count = read(pipe, block.data(), block.size())) > 0;)
    text.append(block.data(), count);
  return text;
}

[[noreturn]] void serve(int pipe, const SecondRun::Run& run) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const std::string request = hear(pipe);
  try {
    const std::optional<std::string> answer = request.empty() ? std::nullopt : run(request);
    if (answer) say(pipe, *answer);
    _exit(answer ? 0 : 1);
  } catch (const std::exception&) {
    _exit(1);
  }
}

}  // namespace

SecondRun::SecondRun(const Run& run) {
  std::array<int, 2> ends{};
  // Unlike a pipe, a socket can be written without a signal if the copy has died.
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  std::fflush(nullptr);
  copy_ = fork();
  close(ends[copy_ == 0 ? 1 : 0]);
  if (copy_ == 0) serve(ends[0], run);
  pipe_ = ends[1];
}

SecondRun::~SecondRun() { wait_for_copy(); }

std::optional<std::string> SecondRun::ask(const std::string& request) {
  say(pipe_, request);
  std::string answer = hear(pipe_);
  if (!wait_for_copy()) return {};
  return answer;
}

bool SecondRun::wait_for_copy() {
  if (pipe_ >= 0) close(std::exchange(pipe_, -1));
  int status = 1;
  if (copy_ > 0) waitpid(std::exchange(copy_, -1), &status, 0);
  return status == 0;
}

}  // namespace inflight
