#pragma once

#include <map>
#include <optional>
#include <string>

#include "testbenches/output/recorders/packet_life.h"
#include "testbenches/output/sampling/fabric_history.h"
#include "testbenches/run/replay_result.h"

namespace inflight {

/// A run in the trace event format, which Perfetto opens.
class Timeline {
 public:
  /// A process for each rank. `result` must have its history.
  void add_ranks(const std::string& job, const Workload& workload, const ReplayResult& result);
  /// If another run will follow, the counters go back to zero at `end`.
  void add_counters(const FabricHistory& history, std::optional<Time> end = {});
  void add_packet(const PacketLife& life);

  /// What is added to every time from now on.
  void set_origin(Time origin) { origin_ = origin; }
  template <class Archive>
  void carry(Archive& archive) {
    archive(events_, processes_);
  }

  std::string text() const {
    return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [" + events_ + "\n]}\n";
  }

 private:
  void add_event(const std::string& fields);
  /// Adds it unless it is there.
  void use_process(const std::string& name);
  void add_track(int track, const std::string& name);
  void add_slice(int track, const std::string& name, Time start, Time end,
                 const std::string& arguments = "");

  std::string events_;
  std::map<std::string, int> processes_;
  int process_ = 0;  ///< The one in use.
  Time origin_ = 0;
};

}  // namespace inflight
