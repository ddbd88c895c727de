#include "testbenches/cosim/scoreboard.h"

#include <fmt/core.h>

#include <cstdio>

namespace inflight {
namespace {

/// RTL that is busy this long without accepting or answering has hung.
constexpr int kTimeoutCycles = 20000;

}  // namespace

CompareMode parse_compare_mode(const std::string& text) {
  if (text == "exact") return {};
  if (text == "legal") return {CompareMode::Kind::Legal};
  const std::size_t colon = std::min(text.find(':'), text.size());
  const std::string kind = text.substr(0, colon);
  int min_cycles = 0;
  int max_cycles = 0;
  int length = 0;
  if ((kind == "window" || kind == "legal") &&
      // Six digits always fit.
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
      std::sscanf(text.c_str() + colon, ":%6d..%6d%n", &min_cycles, &max_cycles, &length) == 2 &&
      colon + length == text.size() && min_cycles >= 1 && min_cycles <= max_cycles) {
    return {kind == "window" ? CompareMode::Kind::Window : CompareMode::Kind::Legal, min_cycles,
            max_cycles};
  }
  throw InputError(fmt::format(
      "'{}' is not a scoreboard; write exact, legal, or with a range of latencies from 1 cycle up, "
      "window:2..6 or legal:2..6",
      text));
}

Scoreboard::Scoreboard(const Contract& contract, const Words& statics,
                       const CompareMode& compare_mode, std::optional<int> latency)
    : contract_(contract),
      compare_mode_(compare_mode),
      model_(contract.model(statics)),
      legality_(compare_mode.kind == CompareMode::Kind::Legal
                    ? make_legality_checker(contract, statics)
                    : nullptr),
      latency_(latency.value_or(model_->latency())) {}

const Transaction& Scoreboard::accept(Transaction transaction) {
  quiet_cycles_ = 0;
  if (transaction.expected.empty()) transaction.expected = model_->step(transaction.request);
  in_flight_.push(std::move(transaction));
  return in_flight_.back();
}

std::int64_t Scoreboard::compare(const Words& actual, std::int64_t cycle, bool was_held) {
  if (in_flight_.empty()) fail(cycle, "it gave a result without a request", &actual);
  const Transaction& oldest = in_flight_.front();
  if (legality_) {
    const std::string fault = legality_->judge(oldest.request, oldest.expected, actual);
    if (!fault.empty()) fail(cycle, "its choice is " + fault, &actual);
  } else if (actual != oldest.expected) {
    fail(cycle,
         "its result is wrong in " + describe_difference(contract_.result, actual, oldest.expected),
         &actual);
  }
  const std::int64_t error = cycle - oldest.offered - latency_;
  if (compare_mode_.kind == CompareMode::Kind::Exact && oldest.unloaded && !was_held &&
      error != 0) {
    fail(cycle,
         fmt::format("unloaded, it took {} cycles where the model takes {}", latency_ + error,
                     latency_),
         &actual);
  }
  if (const std::int64_t taken = cycle - oldest.accepted;
      taken < compare_mode_.min_cycles || (taken > compare_mode_.max_cycles && !was_held)) {
    fail(cycle,
         fmt::format("it took {} cycles, outside its window of {} to {}", taken,
                     compare_mode_.min_cycles, compare_mode_.max_cycles),
         &actual);
  }
  in_flight_.pop();
  quiet_cycles_ = 0;
  return error;
}

void Scoreboard::check_progress(std::int64_t cycle, bool is_idle) {
  if (is_idle && !in_flight_.empty()) fail(cycle, "it went idle without giving its result");
  if (++quiet_cycles_ > kTimeoutCycles) {
    fail(cycle, fmt::format("it has been busy for {} cycles and done nothing", kTimeoutCycles));
  }
}

void Scoreboard::fail(std::int64_t cycle, const std::string& cause, const Words* actual,
                      const Transaction* waiting) const {
  const Transaction* const blamed = in_flight_.empty() ? waiting : &in_flight_.front();
  std::string message = cause;
  if (blamed != nullptr) {
    message += fmt::format("\n  stimulus:   {} (offered in cycle {})",
                           describe(contract_.request, blamed->request), blamed->offered);
  }
  if (!in_flight_.empty()) {
    message += fmt::format("\n  {} {}", legality_ ? "ours:      " : "expected:  ",
                           describe(contract_.result, blamed->expected));
  }
  if (actual != nullptr) message += "\n  actual:     " + describe(contract_.result, *actual);
  throw RtlMismatch(message, cycle, blamed != nullptr ? blamed->about : PacketLabel());
}

}  // namespace inflight
