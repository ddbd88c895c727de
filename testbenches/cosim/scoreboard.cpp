#include "testbenches/cosim/scoreboard.h"

#include <fmt/core.h>

#include <cstdio>

#include "models/base/text.h"
#include "testbenches/cosim/contracts/alu_terms.h"
#include "testbenches/cosim/contracts/ports.h"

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

CompareMode declared_compare_mode(const std::string& text, const std::optional<std::string>& kind) {
  const std::vector<std::string> terms = split(text, ",");
  CompareMode mode = parse_compare_mode(kind.value_or(terms.at(0)));
  for (std::size_t term = 1; term < terms.size(); ++term) {
    // inflight_rtl() has checked them.
    const std::vector<std::string> words = split(terms[term], "=+");
    const std::string& name = words.at(0);
    choose("declaration", name, {"rate", "tolerance", "operations", "types"});
    if (name == "rate") mode.rate = {std::stoi(words.at(1)), std::stoi(words.at(2)), true};
    if (name == "tolerance") mode.tolerance = std::stoi(words.at(1));
    for (std::size_t word = 1; word < words.size(); ++word) {
      if (name == "operations")
        mode.operations |= 1U << static_cast<int>(parse_reduce_op(words[word]));
      if (name == "types") mode.types |= 1U << static_cast<int>(parse_data_type(words[word]));
    }
  }
  return mode;
}

Scoreboard::Scoreboard(const Contract& contract, const Words& statics,
                       const CompareMode& compare_mode, Tally& tally, std::optional<int> latency)
    : contract_(contract),
      statics_(statics),
      tally_(tally),
      compare_mode_(compare_mode),
      model_(contract.model(statics)),
      legality_(compare_mode.kind == CompareMode::Kind::Legal
                    ? make_legality_checker(contract, statics)
                    : nullptr),
      latency_(latency.value_or(model_->latency())),
      cover_(make_stimulus_cover(contract, statics, tally.cover)) {}

const Transaction& Scoreboard::accept(Transaction transaction) {
  quiet_cycles_ = 0;
  if (transaction.expected.empty()) transaction.expected = model_->step(transaction.request);
  cover_->sample(transaction.request, transaction.expected,
                 last_accepted_ && transaction.offered <= *last_accepted_ + 1);
  last_accepted_ = transaction.accepted;
  in_flight_.push(std::move(transaction));
  return in_flight_.back();
}

std::int64_t Scoreboard::compare(const Words& actual, std::int64_t cycle, bool was_held) {
  if (in_flight_.empty()) fail(cycle, "it gave a result without a request", &actual);
  const Transaction& oldest = in_flight_.front();
  check_values(oldest, actual, cycle);
  const std::int64_t error = cycle - oldest.offered - latency_;
  // A block that declares a lower rate may keep a request waiting.
  const std::int64_t began = compare_mode_.rate.is_full() ? oldest.offered : oldest.accepted;
  if (compare_mode_.kind == CompareMode::Kind::Exact && oldest.unloaded && !was_held &&
      cycle - began != latency_) {
    fail(cycle,
         fmt::format("unloaded, it took {} cycles where the model takes {}", cycle - began,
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

void Scoreboard::check_values(const Transaction& oldest, const Words& actual, std::int64_t cycle) {
  if (legality_) {
    const std::string fault = legality_->judge(oldest.request, oldest.expected, actual);
    if (!fault.empty()) fail(cycle, "its choice is " + fault, &actual);
    return;
  }
  if (actual == oldest.expected) return;
  const Shape& shape = contract_.shape;
  const std::string fault = compare_mode_.tolerance == 0
                                ? describe_difference(contract_.result, actual, oldest.expected)
                                : beyond_tolerance(unpack<AluBlock::Request>(shape, oldest.request),
                                                   unpack<AluBlock::Config>(shape, statics_).rules,
                                                   compare_mode_.tolerance,
                                                   unpack<AluBlock::Result>(shape, oldest.expected),
                                                   unpack<AluBlock::Result>(shape, actual));
  if (!fault.empty()) fail(cycle, "its result is wrong in " + fault, &actual);
  ++tally_.tolerated;
}

void Scoreboard::check_rate(std::int64_t cycle, bool takes, const Transaction& offer) {
  const CompareMode::Rate& rate = compare_mode_.rate;
  const bool has_paused = std::exchange(last_offered_, cycle) + 1 < cycle;
  while (!refusals_.empty() && (has_paused || refusals_.front() + rate.cycles <= cycle))
    refusals_.pop();
  if (takes) return;
  refusals_.push(cycle);
  if (static_cast<int>(refusals_.size()) <= rate.cycles - rate.requests) return;
  const std::string cause =
      rate.is_full()
          ? "it refused a request while its output was ready, but must take one in every cycle; "
            "if it is meant to be slower, declare its RATE in inflight_rtl()"
          : fmt::format(
                "it refused a request in {} of {} cycles while its output was ready, but "
                "its RATE is {} in {}",
                refusals_.size(), cycle - refusals_.front() + 1, rate.requests, rate.cycles);
  throw RtlMismatch(fmt::format("{}\n  stimulus:   {} (offered in cycle {})", cause,
                                describe(contract_.request, offer.request), offer.offered),
                    cycle, offer.about);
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
