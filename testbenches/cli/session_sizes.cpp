// A series of sizes, each on a fabric that nothing has used. SystemC elaborates once in a process,
// so the process is forked, with its fabric built, for every size but the last.

#include <fmt/core.h>

#include <csignal>

#include "models/base/file_drafts.h"
#include "models/base/random.h"
#include "models/base/text.h"
#include "testbenches/cli/archive.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/cli/recorders.h"
#include "testbenches/cli/second_run.h"
#include "testbenches/cli/session.h"
#include "testbenches/run/simulation.h"
#include "testbenches/system/interrupts.h"

namespace inflight {
namespace {

enum class SizeEnding : std::uint8_t { Finished, Stopped, Failed };

/// Roughly in proportion to the time that it takes to simulate.
double work_of_size(Bytes size) { return static_cast<double>(size + 4 * kKiB); }

/// How far a size got that did not finish.
struct Stop {
  std::string message;
  UnfinishedRun::Progress progress = {};
  std::int64_t hops = 0;
};

void archive_fields(Archive& archive, Stop& stop) {
  UnfinishedRun::Progress& progress = stop.progress;
  archive(stop.message, progress.reason, progress.reached, progress.share_done, progress.unfinished,
          stop.hops);
}

}  // namespace

void archive_fields(Archive& archive, PayloadScore& score) {
  archive(score.checked, score.wrong, score.first_wrong);
}

void archive_fields(Archive& archive, Tally& tally) {
  archive(tally.block, tally.rtl, tally.mode, tally.instances, tally.compared, tally.mismatches,
          tally.cycles, tally.cycle_errors, tally.cover);
}

ExitCode Session::simulate(std::optional<int> ranks, const SizeSeries& series) {
  series_ = &series;
  const bool has_several = series.sizes.size() > 1;
  if (has_several && arguments_.record) {
    warn({fmt::format(
        "--record: the RTL is reset for each size, so the vectors are those of only the last, {}; "
        "run another alone to record it",
        readable_bytes(series.sizes.back()))});
  }
  return simulate(ranks, [&](Simulation& simulation) {
    measure_next_size(simulation);
    if (earlier_.count + 1 < series.sizes.size())
      throw InternalError("it failed in a copy of the process, and then not when it was repeated");
    Outcome outcome = series.describe_rows();
    const Time own = outcome.end - earlier_.time;
    outcome.activity = Activity{own, own};
    if (series.complete) series.complete(simulation, outcome);
    if (has_several) {
      // The row may have rounded the size down to whole elements.
      const Bytes bytes = outcome.fields.at("rows").as_array().back().at("bytes").as_int64();
      outcome.fields["details_of_bytes"] = bytes;
      outcome.text +=
          fmt::format("# Counts are of all sizes. Use, latencies and the limit are those of {}.\n",
                      readable_bytes(bytes));
    }
    return outcome;
  });
}

void Session::measure_next_size(Simulation& simulation) {
  if (const Time limit = scenario_.limits.simulated_time; limit > 0)
    simulation.limits().simulated_time = std::max<Time>(limit - earlier_.time, 1);
  series_->measure(simulation, series_->sizes.at(earlier_.count));
}

void Session::archive_sizes(Archive& archive, Recorders& recorders) {
  std::vector<Tally> tallies = cosimulation_.tallies();
  archive(earlier_.totals, earlier_.warnings, earlier_.cpu_seconds, earlier_.peak_memory, tallies,
          drawn_chances);
  cosimulation_.continue_from(std::move(tallies));
  series_->archive_rows(archive);
  recorders.archive_sizes(archive);
}

std::string Session::measure_in_this_copy(Simulation& simulation, Recorders& recorders) {
  FileDrafts::discard_all();
  // If the capture's reader has gone, that is for the original process to find.
  std::signal(SIGPIPE, SIG_IGN);
  recorders.begin_size();
  SizeEnding ending = SizeEnding::Finished;
  Stop stop;
  try {
    measure_next_size(simulation);
  } catch (UnfinishedRun& run) {
    ending = run.was_stopped() ? SizeEnding::Stopped : SizeEnding::Failed;
    stop = {run.what(), run.progress,
            simulation.fabric().statistics().total(metric::kDataPacketsSent)};
  } catch (const std::exception&) {
    ending = SizeEnding::Failed;
  }
  recorders.end_size();
  Archive answer;
  answer(ending, stop);
  if (ending != SizeEnding::Finished) return answer.bytes();

  cosimulation_.finish();
  earlier_.totals = totals_with(simulation);
  for (std::string& warning : simulation.fabric().warnings())
    earlier_.warnings.push_back(std::move(warning));
  const json::object used = host();
  earlier_.cpu_seconds = used.at("cpu_s").as_double();
  earlier_.peak_memory = used.at("peak_rss_bytes").as_int64();
  archive_sizes(answer, recorders);
  return answer.bytes();
}

void Session::check_last_size(Simulation& simulation) const {
  const auto refusal_of_last = [&](const std::string&) -> std::optional<std::string> {
    FileDrafts::discard_all();
    // With no wall time, it is planned and checked, and stops before its first event.
    simulation.limits().wall_time = 1;
    try {
      series_->measure(simulation, series_->sizes.back());
    } catch (const InputError& refusal) {
      return refusal.what();
    }
    return {};
  };
  if (const std::optional<std::string> refusal = SecondRun(refusal_of_last).ask("check"))
    throw InputError(*refusal);
}

void Session::measure_in_copies(Simulation& simulation, Recorders& recorders, ProgressBar& bar) {
  if (series_->sizes.size() > 1) check_last_size(simulation);
  while (earlier_.count + 1 < series_->sizes.size()) {
    std::optional<std::string> bytes = SecondRun([&](const std::string&) {
                                         return measure_in_this_copy(simulation, recorders);
                                       }).ask("size");
    bar.note_drawn_by_copy();
    if (!bytes && was_interrupted())
      throw UnfinishedRun("the run was interrupted", {"interrupt", 0, 0, {}});
    if (!bytes)
      throw InternalError("the process that ran it was ended, perhaps for want of memory");
    Archive answer(std::move(*bytes));
    SizeEnding ending{};
    Stop stop;
    answer(ending, stop);
    // This process fails likewise when it repeats the size, and then records why.
    if (ending == SizeEnding::Failed) return recorders.stop_capture();
    if (ending == SizeEnding::Stopped) {
      earlier_.totals.data_packet_hops += stop.hops;
      throw UnfinishedRun(stop.message, stop.progress);
    }
    archive_sizes(answer, recorders);
    ++earlier_.count;
    finished_work_ = series_->describe_rows();
    finished_work_.text += fmt::format("# Partial: only {} of {} sizes finished\n", earlier_.count,
                                       series_->sizes.size());
    earlier_.time = finished_work_.end;

    // The rows so far must survive an end that leaves no time to give them out.
    const auto [result, text] = partial_result(
        {with_size("it is still running, or was killed"), {"unfinished", 0, 0, {}}}, simulation);
    print_on_abrupt_end(text);
    try {
      save_partial(result);
    } catch (const InputError& failure) {
      warn({failure.what()});
    }
  }
}

double Session::share_of_all(double share_done) const {
  if (series_ == nullptr || series_->sizes.size() == 1) return share_done;
  double done = share_done * work_of_size(series_->sizes[earlier_.count]);
  double all = 0;
  for (std::size_t index = 0; index < series_->sizes.size(); ++index) {
    all += work_of_size(series_->sizes[index]);
    if (index < earlier_.count) done += work_of_size(series_->sizes[index]);
  }
  return done / all;
}

std::string Session::with_size(const std::string& message) const {
  if (earlier_.count == 0) return message;
  return fmt::format("in the size {}, after {} that took {}: {}",
                     readable_bytes(series_->sizes[earlier_.count]),
                     counted(static_cast<std::int64_t>(earlier_.count), "other"),
                     readable_time(earlier_.time), message);
}

}  // namespace inflight
