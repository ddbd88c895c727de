#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/base/input_file.h"
#include "traces/formats/kineto/arguments.h"
#include "traces/formats/pytorch/gloo.h"
#include "traces/formats/pytorch/rank_reader.h"

namespace inflight::kineto {

/// What all events have. Times count from the file's first event.
struct Interval {
  Time start = 0;
  Time end = 0;
};

struct DeviceEvent : Interval {
  enum class Kind : std::uint8_t {
    Kernel,
    NcclKernel,  ///< Or other work that carries out a recorded call.
    /// A communication kernel of another library, or a copy between GPUs.
    OtherCommunication,
    Copy,
    CopyToPageable,
    Fill,
  };

  Kind kind = Kind::Kernel;
  int stream = 0;  ///< Numbered from zero.
  std::int64_t correlation = kNone;
  int record = kNone;  ///< Index into Events::records.
  int launch = kNone;  ///< Index into Events::runtime_calls.
  int name = kNone;    ///< Only for communication: an index into Events::names.
  /// It was launched before the capture began.
  bool early = false;
  bool is_copy = false;
  bool before_chosen_steps = false;
  /// For a call: the part of its work that is the transfer itself.
  Interval transfer;
};

/// A call of the CUDA or HIP runtime or driver.
struct RuntimeCall : Interval {
  enum class Kind : std::uint8_t {
    Launch,
    GraphLaunch,
    BeginGraphCapture,
    EndGraphCapture,
    BlockingCopy,
    StreamWait,
    StreamSync,
    DeviceSync,
    EventSync,
    Query,
    Other,  ///< Kept only if slow enough to have waited for something.
  };

  Kind kind = Kind::Other;
  int thread = 0;  ///< Numbered from zero.
  std::int64_t correlation = kNone;
};

/// A host call that takes longer than this may have been blocked.
constexpr Time kSlowCall = 50 * kMicrosecond;

/// An nccl:<op> annotation or a record_param_comms operator.
struct HostSpan : Interval {
  int thread = 0;
  int record = 0;  ///< Index into Events::records.
};

/// Any operator on the host. They are kept only for a job without NCCL.
struct HostOperator : Interval {
  enum class Kind : std::uint8_t {
    Tensor,    ///< One of aten's, which never waits for a call.
    Call,      ///< One of c10d's.
    Consumer,  ///< It needs the results of the calls before it.
    Other,
  };

  Kind kind = Kind::Other;
  bool is_annotation = false;  ///< It only marks a stretch of time.
  int thread = 0;
};

/// The part of a profiler file that a replay needs. Each list of events is sorted by start.
struct Events {
  std::vector<DeviceEvent> device;
  std::vector<RuntimeCall> runtime_calls;
  std::vector<HostSpan> annotations;
  std::vector<HostSpan> operators;
  std::deque<CallRecord> records;
  std::vector<std::string> names;
  int streams = 0;
  int threads = 0;
  std::set<std::int64_t> nccl_devices;  ///< The GPUs that ran NCCL kernels.
  std::vector<pytorch::Step> steps;
  /// The host's time in the steps that are replayed, if any are marked.
  std::optional<Interval> step_span;
  /// Whether some steps were chosen. The events before them are kept, for what they leave behind.
  bool has_chosen_steps = false;

  bool is_host_job = false;  ///< It communicates over gloo alone.
  std::vector<HostOperator> host_operators;
  std::vector<pytorch::GlooEvent> gloo_operators;
  std::vector<pytorch::GlooEvent> gloo_annotations;

  int rank = kNone;
  int world_size = 0;
  std::string gpu;
  int visible_gpus = 0;
  std::string host;
  std::vector<pytorch::ConfiguredGroup> groups;

  bool is_before_chosen_steps(Time time) const {
    return has_chosen_steps && time < step_span->start;
  }
};

inline bool is_in_graph(const DeviceEvent& event, const Events& events) {
  return event.launch != kNone &&
         events.runtime_calls[event.launch].kind == RuntimeCall::Kind::GraphLaunch;
}

/// Throws InputError, or ForeignFile for JSON of another kind.
Events read_events(InputFile& file);

}  // namespace inflight::kineto
