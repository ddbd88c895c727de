#include "testbenches/system/interrupts.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <new>
#include <string_view>

#include "models/base/errors.h"
#include "models/base/file_drafts.h"

namespace inflight {
namespace {

/// For work to stop by itself.
constexpr unsigned kPatienceSeconds = 5;

volatile std::sig_atomic_t deferring = 0;

struct Noted {
  volatile std::sig_atomic_t signal = 0;
  volatile double at = 0;
};

Noted noted_alone;
/// Forked copies share it, so that they stop too when only this process gets the signal.
Noted* noted = &noted_alone;

const std::string* volatile finished_work = nullptr;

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
  const auto say = [](int file, std::string_view text) {
    [[maybe_unused]] const ssize_t written = write(file, text.data(), text.size());
  };
  if (finished_work != nullptr) say(STDOUT_FILENO, *finished_work);
  say(STDERR_FILENO, message);
}

void on_fatal_signal(int signal) {
  say_last("");
  end_by(signal);
}

void on_interrupt(int signal) {
  if (deferring > 0 && noted->signal == 0) {
    noted->at = seconds_now();
    noted->signal = signal;
  }
  // timeout(1), for one, sends its signal twice.
  if (noted->signal != 0 && seconds_now() < noted->at + 1) {
    if (deferring > 0) alarm(kPatienceSeconds);
    return;
  }
  say_last("\nerror: interrupted before there was a result; no file is left half written\n");
  end_by(signal);
}

void on_alarm(int) {
  if (noted->signal != 0) return on_interrupt(noted->signal);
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
  void* shared =
      mmap(nullptr, sizeof(Noted), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared != MAP_FAILED) noted = new (shared) Noted;
  handle({SIGINT, SIGTERM, SIGHUP}, on_interrupt);
  handle({SIGPIPE, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2}, on_fatal_signal);
  handle({SIGALRM}, on_alarm);
  // A file that outgrows its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // Whoever started us may have ignored it, which would hide how each forked copy ended.
  std::signal(SIGCHLD, SIG_DFL);
}

DeferredInterrupts::DeferredInterrupts() { deferring = deferring + 1; }

DeferredInterrupts::~DeferredInterrupts() {
  deferring = deferring - 1;
  alarm(0);
}

void enforce_wall_time(Time limit) {
  alarm(static_cast<unsigned>(divide_up(limit, kSecond)) + kPatienceSeconds);
}

void print_on_abrupt_end(std::string text) {
  // A handler must never see a text that is half changed.
  const std::string* older = finished_work;
  finished_work = new std::string(std::move(text));
  delete older;
}

bool was_interrupted() { return noted->signal != 0; }

void end_if_interrupted() {
  if (noted->signal == 0) return;
  std::fflush(nullptr);
  end_by(noted->signal);
}

}  // namespace inflight
