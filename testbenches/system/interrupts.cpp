#include "testbenches/system/interrupts.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "models/base/file_drafts.h"

namespace inflight {
namespace {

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

void on_interrupt(int signal) {
  if (deferring > 0 && noted == 0) {
    noted = signal;
    noted_at = seconds_now();
  }
  // timeout(1), for one, sends its signal twice.
  if (noted != 0 && seconds_now() < noted_at + 1) return;
  FileDrafts::remove_all();
  constexpr std::string_view kMessage =
      "\nerror: interrupted before there was a result; no file is left half written\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  end_by(signal);
}

}  // namespace

void handle_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  // A file that outgrows its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

DeferredInterrupts::DeferredInterrupts() { deferring = deferring + 1; }

DeferredInterrupts::~DeferredInterrupts() { deferring = deferring - 1; }

bool was_interrupted() { return noted != 0; }

void end_if_interrupted() {
  if (noted == 0) return;
  std::fflush(nullptr);
  end_by(noted);
}

}  // namespace inflight
