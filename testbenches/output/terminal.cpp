#include "testbenches/output/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace inflight {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{250};
constexpr int kWidth = 30;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string time_left(double elapsed, double done) {
  if (done < 1e-6) return "";
  const auto seconds = static_cast<std::int64_t>(std::ceil(elapsed * (1 - done) / done));
  if (seconds < 100) return fmt::format("{} s left", seconds);
  if (seconds < 6000) return fmt::format("{} min left", (seconds + 30) / 60);
  return fmt::format("{:.1f} h left", static_cast<double>(seconds) / 3600);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe(text);
  std::replace_if(
      safe.begin(), safe.end(),
      [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7f; }, '?');
  return safe;
}

void print_warning(const std::string& warning) {
  fmt::print(stderr, "warning: {}\n", printable(warning));
}

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      terminal_(isatty(STDERR_FILENO) == 1 ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1) {}

ProgressBar::~ProgressBar() {
  clear();
  if (terminal_ >= 0) close(terminal_);
}

void ProgressBar::update(double done) {
  if (terminal_ < 0) return;
  const WallClock::time_point now = WallClock::now();
  if (now - drawn_ < kRedrawInterval) return;
  drawn_ = now;
  done = std::clamp(done, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(done * kWidth), '=');
  const std::string line = fmt::format(
      "{}{} [{:<{}}] {:3.0f}%  {}", kEraseLine, label_, filled, kWidth, std::floor(100 * done),
      time_left(std::chrono::duration<double>(now - start_).count(), done));
  dprintf(terminal_, "%s", line.c_str());
}

void ProgressBar::clear() {
  // A forked copy of the process may have drawn it, so only the time tells whether it is there.
  if (terminal_ >= 0 && WallClock::now() - start_ >= kRedrawInterval)
    dprintf(terminal_, "%s", kEraseLine);
}

}  // namespace inflight
