#include "testbenches/system/interrupts.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "models/base/errors.h"
#include "models/base/file_drafts.h"

namespace inflight {
namespace {

/// For work to stop by itself.
constexpr unsigned kPatienceSeconds = 5;

volatile std::sig_atomic_t deferring = 0;
volatile std::sig_atomic_t noted = 0;
double noted_at = 0;

double seconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void say_last(std::string_view message) {
  FileDrafts::remove_all();
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
}

void on_fatal_signal(int signal) {
  FileDrafts::remove_all();
  end_by(signal);
}

void on_interrupt(int signal) {
  if (deferring > 0 && noted == 0) {
    noted = signal;
    noted_at = seconds_now();
    alarm(kPatienceSeconds);
  }
  // timeout(1), for one, sends its signal twice.
  if (noted != 0 && seconds_now() < noted_at + 1) return;
  say_last("\nerror: interrupted before there was a result; no file is left half written\n");
  end_by(signal);
}

void on_alarm(int) {
  if (noted != 0) return on_interrupt(noted);
  say_last(
      "\nerror: limit.wall_time was used up in a step that cannot stop halfway; there is no "
      "result\n");
  _exit(static_cast<int>(ExitCode::Stall));
}

void handle(std::initializer_list<int> signals, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : signals) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void handle_interrupts() {
  handle({SIGINT, SIGTERM, SIGHUP}, on_interrupt);
  handle({SIGPIPE, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2}, on_fatal_signal);
  handle({SIGALRM}, on_alarm);
  // A file that outgrows its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

DeferredInterrupts::DeferredInterrupts() { deferring = deferring + 1; }

DeferredInterrupts::~DeferredInterrupts() {
  deferring = deferring - 1;
  alarm(0);
}

void enforce_wall_time(Time limit) {
  alarm(static_cast<unsigned>(divide_up(limit, kSecond)) + kPatienceSeconds);
}

bool was_interrupted() { return noted != 0; }

void end_if_interrupted() {
  if (noted == 0) return;
  std::fflush(nullptr);
  end_by(noted);
}

}  // namespace inflight
