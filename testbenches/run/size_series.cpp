#include "testbenches/run/size_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "models/base/containers.h"
#include "models/base/file_drafts.h"
#include "models/base/text.h"
#include "testbenches/cosim/cosimulation.h"
#include "testbenches/run/simulation.h"
#include "testbenches/system/archive.h"
#include "testbenches/system/process.h"

namespace inflight {

void archive_fields(Archive& archive, Tally& tally) {
  archive(tally.block, tally.rtl, tally.mode, tally.instances, tally.compared, tally.mismatches,
          tally.cycles, tally.cycle_errors, tally.cover, tally.tolerated, tally.reached,
          tally.coverage);
}

namespace {

/// How a size went in a copy of the process.
struct SizeOutcome {
  enum class Kind : std::uint8_t { Finished, Stopped, Failed };

  Kind kind = Kind::Finished;
  std::string statistics;
  Skipped skipped;
  std::string message;  ///< Why it stopped.
  RunProgress progress;
};

void archive_fields(Archive& archive, SizeOutcome& outcome) {
  RunProgress& progress = outcome.progress;
  archive(outcome.kind, outcome.statistics, outcome.skipped, outcome.message, progress.reason,
          progress.reached, progress.share_done, progress.unfinished);
}

/// Roughly in proportion to the time that it takes to simulate.
double work_of_size(Bytes size) { return static_cast<double>(size + 4 * kKiB); }

template <class Value>
Value& entry_named(std::vector<std::pair<std::string, Value>>& entries, const std::string& name) {
  const auto found = find_if(entries, [&](const auto& entry) { return entry.first == name; });
  return found != entries.end() ? found->second : entries.emplace_back(name, Value{}).second;
}

/// A peak becomes the highest, and not a sum. An unused instance may be missing from either.
void add_counters(const Counters& part, Counters& whole) {
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < whole.size(); ++place) places[whole[place].instance] = place;
  for (const CounterSet& set : part) {
    const auto place = places.find(set.instance);
    if (place == places.end()) {
      whole.push_back(set);
      continue;
    }
    for (const auto& [name, value] : set.values) {
      std::int64_t& total = entry_named(whole[place->second].values, name);
      total = contains(name, "peak") ? std::max(total, value) : total + value;
    }
    for (const auto& [name, bins] : set.histograms) {
      std::vector<std::int64_t>& totals = entry_named(whole[place->second].histograms, name);
      totals.resize(std::max(totals.size(), bins.size()));
      for (std::size_t bin = 0; bin < bins.size(); ++bin) totals[bin] += bins[bin];
    }
  }
}

}  // namespace

SizeSeries::SizeSeries(RunContext& context, WorkloadDriver& driver, Cosimulation& cosimulation)
    : context_(context), driver_(driver), cosimulation_(cosimulation), sizes_(driver.sizes()) {
  if (sizes_.size() == 1 || !context.scenario.rtl.record_folder) return;
  context.warn({fmt::format(
      "--record: the RTL is reset for each size, so the vectors are those of only the last, {}; "
      "run another alone to record it",
      readable_bytes(sizes_.back()))});
}

void SizeSeries::measure_all(Simulation& simulation) {
  if (sizes_.size() > 1) check_last_size(simulation);
  while (finished_ + 1 < sizes_.size() && measure_in_copy(simulation)) {
    // The rows so far must survive an end that leaves no time to give them out.
    context_.result.ending =
        partial_ending(ExitCode::Stall, "it is still running, or was killed", {"unfinished"});
    try {
      if (context_.control.on_partial_result) context_.control.on_partial_result(context_.result);
    } catch (const InputError& failure) {
      context_.warn({failure.what()});
    }
  }
  // If a copy has failed, this process now fails likewise, and so can record why.
  measure_next(simulation);
  if (finished_ + 1 < sizes_.size())
    throw InternalError("it failed in a copy of the process, and then not when it was repeated");
  context_.result.time = finished_time_ + last_time_;
  context_.result.ending = {};
}

void SizeSeries::repeat(Simulation& simulation, std::size_t finished) {
  finished_ = finished;
  measure_next(simulation);
}

void SizeSeries::measure_next(Simulation& simulation) {
  if (const Time limit = context_.scenario.limits.simulated_time; limit > 0)
    simulation.limits().simulated_time = std::max<Time>(limit - finished_time_, 1);
  last_time_ = driver_.measure(simulation, sizes_.at(finished_));
  append(fabric_warnings_, simulation.fabric().warnings());
}

void SizeSeries::check_last_size(Simulation& simulation) {
  const std::optional<std::string> refusal = Process::answer_of_copy([&]() -> std::string {
    FileDrafts::discard_all();
    // With no wall time, it is planned and checked, and stops before its first event.
    simulation.limits().wall_time = 1;
    try {
      driver_.measure(simulation, sizes_.back());
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  });
  if (refusal && !refusal->empty()) throw InputError(*refusal);
}

bool SizeSeries::measure_in_copy(Simulation& simulation) {
  const RunControl& control = context_.control;
  std::optional<std::string> bytes =
      Process::answer_of_copy([&] { return answer_as_copy(simulation); });
  if (!bytes && control.is_interrupted && control.is_interrupted())
    throw UnfinishedRun("the run was interrupted", {"interrupt"});
  if (!bytes) throw InternalError("the process that ran it was ended, perhaps for want of memory");
  Archive answer(std::move(*bytes));
  SizeOutcome outcome;
  answer(outcome);
  if (outcome.kind == SizeOutcome::Kind::Failed) {
    for (Observer* observer : control.observers) observer->repeat_size();
    return false;
  }
  add_statistics(Statistics::deserialize(outcome.statistics));
  context_.result.skipped += outcome.skipped;
  if (outcome.kind == SizeOutcome::Kind::Stopped)
    throw UnfinishedRun(outcome.message, outcome.progress);
  transfer_finished_sizes(answer);
  ++finished_;
  finished_time_ += std::exchange(last_time_, 0);
  return true;
}

std::string SizeSeries::answer_as_copy(Simulation& simulation) {
  FileDrafts::discard_all();
  // If the reader of a packet capture has gone, that is for the original process to find.
  std::signal(SIGPIPE, SIG_IGN);
  for (Observer* observer : context_.control.observers) observer->begin_copy();
  SizeOutcome outcome;
  try {
    measure_next(simulation);
  } catch (const UnfinishedRun& run) {
    outcome = {run.progress.was_stopped() ? SizeOutcome::Kind::Stopped : SizeOutcome::Kind::Failed,
               "",
               {},
               run.what(),
               run.progress};
  } catch (const std::exception&) {
    outcome.kind = SizeOutcome::Kind::Failed;
  }
  for (Observer* observer : context_.control.observers) observer->end_copy();
  if (outcome.kind != SizeOutcome::Kind::Failed)
    outcome.statistics = statistics_of(simulation).serialize();
  outcome.skipped = simulation.skipped();
  Archive answer;
  answer(outcome);
  if (outcome.kind == SizeOutcome::Kind::Finished) {
    cosimulation_.finish();
    context_.result.in_copies = host_usage(context_.result.in_copies);
    transfer_finished_sizes(answer);
  }
  return answer.bytes();
}

void SizeSeries::transfer_finished_sizes(Archive& archive) {
  Result& result = context_.result;
  std::vector<Tally> tallies = cosimulation_.tallies();
  archive(last_time_, fabric_warnings_, result.payload, result.in_copies, tallies, drawn_chances);
  cosimulation_.continue_from(std::move(tallies));
  driver_.transfer(archive);
  for (Observer* observer : context_.control.observers) observer->transfer(archive);
}

Statistics SizeSeries::statistics_of(const Simulation& simulation) const {
  Statistics tree = simulation.statistics();
  cosimulation_.report(tree);
  return tree;
}

void SizeSeries::add_statistics(const Statistics& of_one_size) {
  Result& result = context_.result;
  result.statistics += of_one_size;
  // Listing the counters is slow, so it is done only where they are likely to be shown.
  if (result.scenario.recording.counters || result.scenario.recording.occupancies)
    add_counters(list_counters(result.plan, of_one_size), result.summed_counters);
}

void SizeSeries::collect_statistics(Simulation& simulation) {
  Result& result = context_.result;
  Statistics own = statistics_of(simulation);
  result.skipped += simulation.skipped();
  if (sizes_.size() == 1) {
    result.statistics = std::move(own);
  } else {
    add_statistics(own);
    result.last_size = {last_time_, std::move(own)};
  }
}

double SizeSeries::share_of_all(double share_done) const {
  if (sizes_.size() == 1) return share_done;
  double done = share_done * work_of_size(sizes_[finished_]);
  double all = 0;
  for (std::size_t index = 0; index < sizes_.size(); ++index) {
    all += work_of_size(sizes_[index]);
    if (index < finished_) done += work_of_size(sizes_[index]);
  }
  return done / all;
}

std::string SizeSeries::with_size(const std::string& message) const {
  if (finished_ == 0) return message;
  return fmt::format("in the size {}, after {} that took {}: {}", readable_bytes(sizes_[finished_]),
                     counted(finished_, "other"), readable_time(finished_time_), message);
}

Ending SizeSeries::partial_ending(ExitCode code, const std::string& message,
                                  RunProgress progress) const {
  progress.reached += finished_time_;
  progress.share_done = share_of_all(progress.share_done);
  return {Ending::Kind::Partial, code, with_size(message), std::move(progress)};
}

}  // namespace inflight
