#include "testbenches/output/recorders/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <map>

#include "models/base/text.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

std::string quoted(const std::string& text) {
  return boost::json::serialize(boost::json::string_view(valid_utf8(text)));
}

/// Perfetto counts whole nanoseconds, so slices that touch must be rounded alike.
Time whole_nanoseconds(Time time) { return (time + kNanosecond / 2) / kNanosecond; }

std::string microseconds(Time nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

/// Slices of one track must not overlap, so each takes the first of its kind that is free.
class Tracks {
 public:
  /// Returns the track, and whether it is new.
  std::pair<int, bool> take(const std::string& kind, Time start, Time end) {
    for (auto& [track, free] : tracks_[kind]) {
      if (free > start) continue;
      free = end;
      return {track, false};
    }
    tracks_[kind].emplace_back(++count_, end);
    return {count_, true};
  }

 private:
  std::map<std::string, std::vector<std::pair<int, Time>>> tracks_;
  int count_ = 0;
};

}  // namespace

void Timeline::add_event(const std::string& fields) {
  events_ += fmt::format("{}\n{{\"pid\": {}, {}}}", events_.empty() ? "" : ",", process_, fields);
}

void Timeline::use_process(const std::string& name) {
  const auto [process, is_new] =
      processes_.try_emplace(name, static_cast<int>(processes_.size()) + 1);
  process_ = process->second;
  if (!is_new) return;
  add_event(
      fmt::format(R"("ph": "M", "name": "process_name", "args": {{"name": {}}})", quoted(name)));
}

void Timeline::add_track(int track, const std::string& name) {
  add_event(fmt::format(R"("ph": "M", "tid": {}, "name": "thread_name", "args": {{"name": {}}})",
                        track, quoted(name)));
}

void Timeline::add_slice(int track, const std::string& name, Time start, Time end,
                         const std::string& arguments) {
  start += origin_;
  end += origin_;
  add_event(fmt::format(R"("ph": "X", "tid": {}, "name": {}, "ts": {}, "dur": {}, "args": {{{}}})",
                        track, quoted(name), microseconds(whole_nanoseconds(start)),
                        microseconds(whole_nanoseconds(end) - whole_nanoseconds(start)),
                        arguments));
}

void Timeline::add_ranks(const std::string& job, const Workload& workload,
                         const ReplayResult& result) {
  for (std::size_t rank = 0; rank < workload.programs.size(); ++rank) {
    use_process(fmt::format("{}rank {}", job.empty() ? "" : job + " ", rank));
    const std::vector<OperationRecord>& records = result.history[rank];
    std::vector<std::pair<Time, std::size_t>> by_start;
    for (std::size_t index = 0; index < records.size(); ++index) {
      if (records[index].end > records[index].reached)
        by_start.emplace_back(records[index].reached, index);
    }
    std::sort(by_start.begin(), by_start.end());
    Tracks tracks;
    for (const auto& [reached, index] : by_start) {
      const Operation& operation = workload.programs[rank][index];
      const OperationRecord& record = records[index];
      const bool is_unsimulated = operation.kind == Kind::Unsimulated;
      const std::string kind = operation.communicates() || is_unsimulated ? "communication"
                               : operation.kind == Kind::Gap              ? "host"
                                                                          : "compute";
      const auto [track, is_new] = tracks.take(kind, reached, record.end);
      if (is_new) add_track(track, kind);
      const Time start = std::max(record.start, reached);
      if (start > reached)
        add_slice(track, fmt::format("waits for rank {}", record.last_rank), reached, start);
      if (is_unsimulated) {
        add_slice(track, workload.unsimulated[operation.index] + " (not simulated)", start,
                  record.end);
      } else if (operation.kind == Kind::Collective) {
        const Collective& collective = workload.collectives[operation.index];
        add_slice(track, std::string(name_of(collective.kind)), start, record.end,
                  fmt::format(R"("bytes": {}, "group": {}, "algorithm": {})", collective.bytes,
                              quoted(workload.groups[collective.group].name),
                              quoted(result.collectives[operation.index].algorithm)));
      } else if (operation.communicates()) {
        const Message& message = workload.messages[operation.index];
        add_slice(track,
                  operation.kind == Kind::Send ? fmt::format("send to {}", message.to)
                                               : fmt::format("receive from {}", message.from),
                  start, record.end, fmt::format(R"("bytes": {})", message.bytes));
      } else {
        add_slice(track, kind, start, record.end);
      }
    }
  }
}

void Timeline::add_counters(const FabricHistory& history, std::optional<Time> end) {
  use_process("fabric");
  for (const FabricHistory::Series* series : history.notable()) {
    const std::string name = quoted(series->instance + " " + series->counter);
    const auto add_value = [&](Time at, float value) {
      add_event(fmt::format(R"("ph": "C", "name": {}, "ts": {}, "args": {{"value": {}}})", name,
                            microseconds(whole_nanoseconds(origin_ + at)), value));
    };
    for (std::size_t index = 0; index < series->values.size(); ++index)
      add_value(history.interval() * static_cast<Time>(index), series->values[index]);
    if (end) add_value(*end, 0);
  }
}

void Timeline::add_packet(const PacketLife& life) {
  use_process(life.description());
  for (const PacketStage& stage : life.stages())
    add_slice(1, stage.place + " " + stage.name, stage.start, stage.end);
}

}  // namespace inflight
