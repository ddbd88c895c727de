// A verdict for each sort of call in a step, weighed by its time on the critical path.

#include <algorithm>
#include <iterator>
#include <map>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/diagnosis.h"

namespace inflight {
namespace {

/// The time that one diagnosis stands for.
struct Stretch {
  const std::vector<Limit>* limits;
  Time time;
};

/// Adds up the limits of several stretches of time.
class WeighedSum {
 public:
  void add(const Stretch& stretch, const std::string& prefix) {
    const auto weight = static_cast<double>(stretch.time);
    weight_ += weight;
    for (const Limit& limit : *stretch.limits) {
      Entry& entry = entries_.try_emplace(limit.part, Entry{limit}).first->second;
      entry.rank += weight * limit.rank;
      entry.share += weight * limit.finding.share;
      if (weight * limit.rank <= entry.most) continue;
      entry.most = weight * limit.rank;
      entry.words = limit;
      entry.words.finding.text.insert(0, prefix);
    }
  }

  std::vector<Limit> limits() const {
    std::vector<Limit> all;
    for (const auto& [part, entry] : entries_) {
      Limit& limit = all.emplace_back(entry.words);
      limit.rank = entry.rank / weight_;
      limit.finding.share = entry.share / weight_;
    }
    sort_limits(all);
    return all;
  }

 private:
  struct Entry {
    Limit words;  ///< Of the stretch that adds most.
    double most = 0;
    double rank = 0;
    double share = 0;
  };

  std::map<std::string_view, Entry> entries_;
  double weight_ = 0;
};

/// Diagnoses the watches as they are asked for.
class Diagnoses {
 public:
  Diagnoses(const ReplayResult& job, const Evidence& whole) : whole_(whole) {
    for (const CallWatch& watch : job.watches) {
      watches_[{watch.sort, watch.communicator}] = &watch;
      first_of_sort_.try_emplace(watch.sort, &watch);
    }
  }

  /// Uses the watch of the call's own communicator if that is wanted and exists, or else the first
  /// of its sort. A call that took far longer than the watched ones met something that they did
  /// not, so it goes by the whole run.
  const std::vector<Limit>& of(const CallRecord& call, bool wants_own) {
    const auto own = watches_.find({call.sort, call.communicator});
    const CallWatch* watch =
        wants_own && own != watches_.end() ? own->second : first_of_sort_[call.sort];
    if (watch != nullptr && (call.end - call.start) / kUnlike * watch->calls > watch->time)
      watch = nullptr;
    if (watch == nullptr) return of_the_run();
    const auto [entry, is_new] = known_.try_emplace(watch);
    if (!is_new) return entry->second;
    const Activity activity{watch->time, watch->time, 1,
                            watch->gpus, &call,       whole_.activity.planned_rate};
    return entry->second = diagnose(
               {whole_.plan, watch->fabric, activity, whole_.gpu, whole_.adviser, whole_.drops});
  }

  const std::vector<Limit>& of_the_run() {
    const auto [entry, is_new] = known_.try_emplace(nullptr);
    if (is_new) entry->second = diagnose(whole_);
    return entry->second;
  }

 private:
  /// Calls of one sort differ up to four times in size.
  static constexpr Time kUnlike = 5;

  const Evidence& whole_;
  std::map<std::pair<int, int>, const CallWatch*> watches_;  ///< By sort and communicator.
  std::map<int, const CallWatch*> first_of_sort_;
  std::map<const CallWatch*, std::vector<Limit>> known_;
};

/// By the name of their calls.
class Stretches {
 public:
  void add(const CallRecord& call, const std::vector<Limit>& limits, Time time) {
    std::string& name = names_[call.sort];
    if (name.empty()) name = call.name();
    std::vector<Stretch>& own = by_name[name];
    const auto found = find_if(own, [&](const Stretch& each) { return each.limits == &limits; });
    (found != own.end() ? *found : own.emplace_back(Stretch{&limits, 0})).time += time;
  }

  std::map<std::string, std::vector<Stretch>> by_name;

 private:
  std::map<int, std::string> names_;  ///< By sort.
};

/// Losses are too rare for a few calls to show them in proportion, and RTL is not counted by call.
void take_from_the_run(const Evidence& whole, Diagnoses& diagnoses, std::vector<Limit>& limits) {
  if (whole.statistics.total(metric::kRetransmitted) == 0 &&
      whole.statistics[kRtlNode].children().empty())
    return;
  const auto is_of_the_run = [](const Limit& limit) {
    return limit.finding.kind == "loss" || limit.finding.kind == "rtl";
  };
  const std::vector<Limit>& all = diagnoses.of_the_run();
  erase_if(limits, is_of_the_run);
  std::copy_if(all.begin(), all.end(), std::back_inserter(limits), is_of_the_run);
  sort_limits(limits);
}

}  // namespace

WeighedLimits diagnose_calls(const ReplayResult& job, Time start, const Evidence& whole) {
  Diagnoses diagnoses(job, whole);
  Stretches critical;
  for (const CriticalPath::Segment& segment : job.critical_path.segments) {
    if (const CallRecord* call = job.call_of(segment); call != nullptr && call->ranks > 1)
      critical.add(*call, diagnoses.of(*call, true), segment.end - segment.start);
  }
  // Calls that are all off the critical path go by their transfer times.
  Stretches transfers;
  for (const std::vector<CallRecord>* calls : {&job.collectives, &job.messages}) {
    for (const CallRecord& call : *calls) {
      if (call.ranks > 1) transfers.add(call, diagnoses.of(call, false), call.end - call.start + 1);
    }
  }

  WeighedSum all;
  WeighedLimits weighed;
  for (const auto& [name, any] : transfers.by_name) {
    const bool is_critical = critical.by_name.count(name) > 0;
    WeighedSum own;
    Time time = 0;
    for (const Stretch& stretch : is_critical ? critical.by_name.at(name) : any) {
      own.add(stretch, "");
      if (is_critical || critical.by_name.empty())
        all.add(stretch, transfers.by_name.size() > 1 ? "in " + name + ", " : "");
      if (is_critical) time += stretch.time;
    }
    weighed.calls.push_back(
        {name, share_of(time, job.end - start), findings_of(own.limits()).front()});
  }
  weighed.limits = all.limits();
  take_from_the_run(whole, diagnoses, weighed.limits);
  if (weighed.calls.size() == 1) weighed.calls.clear();
  stable_sort_by(weighed.calls, [](const CallVerdict& each) { return -each.weight; });
  return weighed;
}

}  // namespace inflight
