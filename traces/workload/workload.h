#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/collective_kind.h"
#include "models/base/reduce_op.h"
#include "models/base/units.h"

namespace inflight {

/// The ranks that take part in a collective. Each rank runs a group's collectives one at a time,
/// in the order in which they stand in its program.
struct Group {
  std::string name;
  std::vector<int> ranks;  ///< A rank's position here is its member index.
};

/// One collective, shared by the operations of all its members.
struct Collective {
  CollectiveKind kind = CollectiveKind::AllReduce;
  int group = 0;  ///< Index into Workload::groups.
  DataType type = DataType::Fp32;
  /// A member's input, in whole elements: the shard of an all-gather, otherwise the whole buffer.
  /// For an uneven all-to-all, the largest member's.
  Bytes bytes = 0;
  /// Only for an all-to-all whose parts are not all equal: parts[from][to], by member index.
  std::vector<std::vector<Bytes>> parts;
  int root = 0;  ///< Member index, for broadcast and reduce.
  /// The shortest captured duration over the members. It is reported, never replayed.
  std::optional<Time> captured;
  ReduceOp op = ReduceOp::Sum;
};

/// One point-to-point transfer.
struct Message {
  enum class Mode : std::uint8_t {
    /// As NCCL sends it, once both ranks have reached it. Such messages from one rank to another go
    /// in the order in which they stand in Workload::messages.
    Library,
    /// A plain RDMA write, beside any others, as soon as the sender has reached it. The send ends
    /// with its acknowledgement, and the receive when it has been reached and the data is there.
    Eager,
    Rendezvous,  ///< The same, but the write waits for the receiver too.
  };

  int from = 0;
  int to = 0;
  Bytes bytes = 0;
  Mode mode = Mode::Library;
  /// Index into Workload::groups of the communicator that it is sent in, if that is known.
  std::optional<int> group = {};
};

/// A node of a rank's graph. It starts when everything in `after` has finished.
struct Operation {
  enum class Kind : std::uint8_t {
    Compute,     ///< The GPU works for `duration`.
    Gap,         ///< `duration` passes on the host, or between kernels.
    Collective,  ///< `index` is into Workload::collectives.
    Send,        ///< `index` is into Workload::messages.
    Receive,     ///< `index` is into Workload::messages.
    /// Communication of unknown size, which keeps its captured `duration`. `index` is into
    /// Workload::unsimulated.
    Unsimulated,
  };

  Kind kind = Kind::Compute;
  int index = 0;
  Time duration = 0;
  std::vector<int> after;  ///< Indices into the same rank's program.
  /// Compute of one rank on the same unit runs one at a time, as it becomes ready. -1 is none.
  int unit = -1;

  /// Whether the simulated network decides when it ends. Any other operation takes `duration`.
  bool communicates() const {
    return kind == Kind::Collective || kind == Kind::Send || kind == Kind::Receive;
  }
};

using Program = std::vector<Operation>;

struct OperationId {
  int rank = 0;
  int operation = 0;
};

/// A dependency between ranks, which takes no time: `target` also waits until `needed` of `sources`
/// have finished.
struct Trigger {
  std::vector<OperationId> sources;
  int needed = 1;
  OperationId target;
};

/// What a job does, free of any trace format. Every rank starts at time zero.
struct Workload {
  std::vector<Program> programs;  ///< One for each rank.
  std::vector<Group> groups;
  std::vector<Collective> collectives;
  std::vector<Message> messages;
  std::vector<Trigger> triggers = {};
  std::vector<std::string> unsimulated = {};  ///< The names of communication that is not simulated.
};

}  // namespace inflight
